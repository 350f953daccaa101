"""A repository gains a commit."""

import pytest
from huggingface_hub import hf_hub_download

from voxtune.errors import Unavailable
from voxtune_common.published.need import Need
from voxtune_common.published.revisions import Revisions
from voxtune_common.published.watcher import Watcher
from voxtune_common.storage.store import Store

BASE, VOCODER, LATER = (Need("owner/model", (name,)) for name in ("base", "vocoder", "later"))


@pytest.fixture
def job(tmp_path):
    """Makes the record as each new attempt reads it."""
    return lambda: Revisions(Store((tmp_path / "store").as_uri()), "jobs/1/revisions")


@pytest.fixture
def begun(hub, finder, job):
    first = hub.commit("owner/model", {"base": b"old base", "vocoder": b"old vocoder"})
    finder(revisions=job()).find_all([BASE])
    hub.commit("owner/model", {"base": b"new base", "vocoder": b"new vocoder", "later": b"later"})
    return first


def read(finder, *needs, **options):
    return [(each.folder / each.need.required[0]).read_text() for each in finder.find_all(needs, **options)]


def test_a_job_keeps_its_revision_on_another_worker_which_has_the_newer_one(finder, job, begun):
    assert read(finder("other"), BASE) == ["new base"]
    assert read(finder("other", revisions=job()), BASE, VOCODER, LATER) == ["old base", "old vocoder", "later"]
    assert read(finder("other"), BASE) == ["new base"]


def test_files_on_disk_need_no_hub_after_another_tool_has_moved_main(hub, finder, begun, tmp_path):
    newest = list(hub.commits["owner/model"])[-1]
    assert read(finder(), LATER) == ["later"]
    assert newest in hf_hub_download("owner/model", "later", cache_dir=tmp_path / "cache", local_files_only=True)
    hub.requests.clear()
    assert read(finder(), LATER, BASE) == ["later", "old base"]
    assert not hub.requests


def test_an_update_is_for_later_jobs(finder, job, begun):
    assert read(finder(), BASE, update=True) == read(finder(), BASE) == ["new base"]
    assert read(finder(revisions=job()), BASE) == ["old base"]


@pytest.mark.parametrize(("updated", "for_new_jobs"), [(False, "old base"), (True, "new base")])
def test_a_damaged_file_is_mended_at_its_own_revision(finder, job, begun, updated, for_new_jobs):
    (old,) = finder().find_all([BASE])
    finder().find_all([BASE], update=updated)
    (old.folder / "base").write_text("damaged")
    with pytest.raises(Unavailable, match="is damaged"):
        finder().check_all([BASE])
    assert read(finder(), BASE, verify=True) == [for_new_jobs]
    assert (old.folder / "base").read_text() == "old base"


def test_a_revision_that_is_gone_is_named_and_the_users_own_copy_serves_with_a_word(hub, finder, job, begun, tmp_path):
    del hub.commits["owner/model"][begun]
    with pytest.raises(Unavailable, match=rf"(?s)began with is no longer there.*base \(of revision {begun}\)"):
        read(finder("other", revisions=job()), BASE)
    assert read(finder("other", revisions=job()), VOCODER) == ["new vocoder"]

    (folder := tmp_path / "models/owner/model").mkdir(parents=True)
    (folder / "base").write_text("own base")
    notices = []
    assert read(finder("other", Watcher(notice=notices.append), job()), BASE) == ["own base"]
    assert begun[:12] in notices[0]
    assert read(finder(revisions=job()), BASE) == ["old base"]
