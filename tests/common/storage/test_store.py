import os
import sys
from pathlib import Path

import pytest

from voxtune.errors import Damaged, InvalidInput
from voxtune_common.storage.store import Store


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.slow)])
def store(request, tmp_path):
    if request.param == "folder":
        return Store((tmp_path / "a store, 声").as_uri())
    s3 = request.getfixturevalue("s3")
    return Store(s3.new_store()["VOXTUNE_STORE_URL"], **s3.options)


def test_a_large_object_can_be_made_from_others_and_appears_only_whole(store):
    part = os.urandom(6 * 2**20)
    store.put("parts/0", part)
    with pytest.raises(Damaged, match="parts/1 is missing"):
        store.put_chunks("whole", (store.get(f"parts/{number}") for number in (0, 0, 1)))
    assert [entry.key for entry in store.entries()] == ["parts/0"]
    store.put_chunks("whole", (store.get("parts/0") for _ in range(2)))
    assert store.get("whole") == part * 2


@pytest.mark.parametrize("name", ["a b+c.wav", "声 é.wav", "50%25 #1?.wav", "[take~1]{a}.wav"])
def test_any_name_of_a_file_can_be_a_key(store, name):
    store.put(f"folder/{name}", b"content")
    store.copy(store.put(f"other/{name}", b"content"), f"folder/copy of {name}")
    assert [store.get(entry.key) for entry in store.entries("folder")] == [b"content"] * 2
    store.delete_folder("folder")
    assert not list(store.entries("folder"))


def test_a_changed_object_never_becomes_a_file(store, tmp_path):
    stored = store.put("a/b", b"right")
    store.put("a/b", b"wrong")
    with pytest.raises(Damaged, match="not what was written"):
        store.download(stored, tmp_path / "b")
    assert not list(tmp_path.glob("b*"))


@pytest.mark.parametrize("size", [0, 1, 3 * 2**20 + 1])
def test_an_object_comes_back_in_chunks_that_fit_a_message(store, size):
    data = os.urandom(size)
    store.put("a", data)
    chunks = list(store.chunks("a"))
    assert b"".join(chunks) == data
    assert all(len(chunk) <= 2**20 for chunk in chunks)


@pytest.mark.parametrize("path", ["../x", "/x", "a/../../x", "a\\..\\..\\x", "C:/x", ""])
def test_no_file_name_leads_out_of_its_folder(store, tmp_path, path):
    stored = store.put("a", b"")
    stored.file.path = path
    with pytest.raises(InvalidInput, match="not a plain relative path"):
        store.download_all([stored], tmp_path / "model")


def test_no_key_is_read_from_outside_the_store(store, tmp_path):
    (tmp_path / "outside").write_bytes(b"content")
    with pytest.raises(ValueError, match="outside"):
        store.get("../outside")


def test_a_folder_in_the_place_of_a_file_counts_as_a_missing_file(tmp_path):
    (store := Store(tmp_path.as_uri())).put("a/b", b"content")
    with pytest.raises(Damaged, match="a is missing"):
        store.get("a")


def test_a_range_may_span_chunks(store):
    store.put("a", data := os.urandom(3 * 2**20))
    assert store.get_range("a", 5, 2 * 2**20 + 1) == data[5 : 2 * 2**20 + 6]
    assert store.get_range("a", 5, 0) == b""


def test_deleting_a_folder_leaves_one_whose_name_starts_the_same(store):
    for key in ("step-1/a", "step-10/a"):
        store.put(key, b"")
    store.delete_folder("step-1")
    assert [entry.key for entry in store.entries()] == ["step-10/a"]


def test_a_range_stops_where_the_object_does(store):
    store.put("a", b"0123456789")
    assert [store.get_range("a", start, 4) for start in (0, 8, 10, 12)] == [b"0123", b"89", b"", b""]
    assert [b"".join(store.chunks("a", start)) for start in (3, 10)] == [b"3456789", b""]


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="It tells what is synced from /proc")
@pytest.mark.parametrize(
    "write",
    [
        lambda store, source: store.put("new/a", b"content"),
        lambda store, source: store.put_file("new/a", store.local_path(source.key)),
        lambda store, source: store.put_chunks("new/a", iter([b"con", b"tent"])),
        lambda store, source: store.copy(source, "new/a"),
    ],
    ids=["put", "put_file", "put_chunks", "copy"],
)
def test_a_folder_store_syncs_a_file_before_it_has_its_name_and_the_folder_after(tmp_path, write):
    store, target, synced = Store(tmp_path.as_uri()), tmp_path / "new" / "a", []
    source = store.put("source", b"content")

    def watch(frame, event, function):
        if event == "c_call" and function is os.fsync:
            path = Path(f"/proc/self/fd/{frame.f_locals['descriptor']}").resolve()
            synced.append((path if path.is_dir() else path.read_bytes(), target.exists()))

    sys.setprofile(watch)
    try:
        write(store, source)
    finally:
        sys.setprofile(None)
    assert synced == [(tmp_path, False), (b"content", False), (target.parent, True)]


def test_an_object_that_is_being_written_is_not_listed(store):
    def chunks():
        yield b"content"
        assert not list(store.entries())

    store.put_chunks("a", chunks())
    assert [entry.key for entry in store.entries()] == ["a"]
