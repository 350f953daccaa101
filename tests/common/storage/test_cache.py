import os
import shutil

import pytest

from voxtune_common.storage.cache import FEATURES, Cache, entries_in


def fill(folder):
    (folder / "numbers").write_bytes(bytes(range(200)))


def failing(folder):
    (folder / "half").touch()
    raise OSError


HARMS = {
    "changed": lambda folder: (folder / "numbers").write_bytes(bytes(200)),
    "cut short": lambda folder: os.truncate(folder / "numbers", 100),
    "removed": lambda folder: (folder / "numbers").unlink(),
    "its seal is cut short": lambda folder: os.truncate(folder.with_suffix(".seal"), 10),
}


def test_a_folder_is_made_once_and_only_whole(tmp_path):
    with pytest.raises(OSError):
        Cache(tmp_path).folder(FEATURES, "key", failing)
    made = Cache(tmp_path).folder(FEATURES, "key", fill)
    assert [path.name for path in Cache(tmp_path).folder(FEATURES, "key", failing).iterdir()] == ["numbers"]

    os.utime(made, (0, 0))
    Cache(tmp_path).folder(FEATURES, "another", fill)
    assert not made.exists()


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_a_damaged_folder_is_made_again_with_a_notice(tmp_path, harm):
    notices = []
    harm(Cache(tmp_path).folder(FEATURES, "key", fill))

    folder = Cache(tmp_path, notify=notices.append).folder(FEATURES, "key", fill)
    assert (folder / "numbers").read_bytes() == bytes(range(200))
    assert notices == ["The worker's cached features were damaged, so they are made again."]


def test_a_folder_that_has_no_seal_is_not_trusted(tmp_path):
    folder = Cache(tmp_path).folder(FEATURES, "key", lambda new: (new / "numbers").write_bytes(b"unchecked"))
    folder.with_suffix(".seal").unlink()

    assert (Cache(tmp_path).folder(FEATURES, "key", fill) / "numbers").read_bytes() == bytes(range(200))


def test_its_user_can_tell_that_it_was_deleted(tmp_path):
    cache = Cache(tmp_path / "cache")
    cache.folder(FEATURES, "key", fill)
    assert cache.is_unchanged()
    shutil.rmtree(tmp_path / "cache")

    assert not cache.is_unchanged()
    assert (cache.folder(FEATURES, "key", fill) / "numbers").exists()


def test_a_folder_is_not_freed_while_it_is_in_use(tmp_path):
    cache = Cache(tmp_path, "team")
    folder = cache.folder(FEATURES, "key", fill)
    (entry,) = entries_in(tmp_path / FEATURES)
    assert (entry.project, entry.remove_if_unused()) == ("team", False)

    del cache
    assert entry.remove_if_unused()
    assert not folder.exists()
