"""What takes the space, and freeing it."""

import contextlib
import os
import shutil
import subprocess

import pytest

from tests.real_stack import TOY_TRAINER, RealStack, wait_until
from tests.system.toy_jobs import hashes_of, toy_job, wait_for_checkpoint
from voxtune.errors import VoxtuneError
from voxtune.files import size_under
from voxtune.local.record import RunFolder
from voxtune.v1 import storage_pb2 as pb
from voxtune.v1.jobs_pb2 import (
    CHECKPOINT_KIND_BEST,
    CHECKPOINT_KIND_RESUME,
    CHECKPOINT_KIND_SPACED,
    JOB_STATE_SUCCEEDED,
)

pytestmark = pytest.mark.slow
SETTINGS = {"steps": 8, "checkpoint_every_steps": 2, "evaluate_every_steps": 2, "keep_checkpoints": 3}


@pytest.fixture(scope="module")
def babble(stack, babble_folder):
    return stack.client.dataset_for(babble_folder).id


@pytest.fixture
def job(stack, babble):
    return swept(stack, toy_job(stack.client, babble, "regressor", **SETTINGS))


def swept(stack, job):
    """Once it has ended, and what it pruned is gone."""
    job, folder = stack.finished(job.id), stack.home / "store/projects/default/jobs" / job.id / "checkpoints"
    kept = {each.id for each in stack.client.list_checkpoints(job.id)}
    wait_until(lambda: {path.name for path in folder.iterdir()} <= kept)
    return job


def totals(client):
    return {each.kind: each.size_bytes for each in client.storage_usage().totals}


def fill(disk):
    with (disk / "filler").open("ab", buffering=0) as file, contextlib.suppress(OSError):
        while file.write(os.urandom(2**12)):
            pass


def test_the_figures_are_those_of_the_disk(stack, babble, job):
    store, largest = stack.home / "store/projects/default", stack.client.storage_usage(largest=1000).largest
    sizes = {(each.kind, each.id): each.size_bytes for each in largest}

    assert sizes[pb.STORAGE_KIND_DATASETS, babble] == size_under(store / "datasets" / babble)[1]
    assert sizes[pb.STORAGE_KIND_MODELS, job.model_id] == size_under(store / "models" / job.model_id)[1]
    assert sizes[pb.STORAGE_KIND_CHECKPOINTS, job.id] == size_under(store / "jobs" / job.id / "checkpoints")[1]
    assert list(largest) == sorted(largest, key=lambda each: -each.size_bytes)
    assert f"datasets {babble} (babble" in stack.run("storage", "--largest", 1000).stdout


def test_an_imported_model_is_not_counted_again_as_an_upload(stack, job, tmp_path):
    stack.client.download_model(job.model_id, tmp_path)
    stack.client.free_storage(uploads=True)
    stack.client.import_model(tmp_path)

    assert pb.STORAGE_KIND_UPLOADS not in totals(stack.client)
    assert stack.client.free_storage(uploads=True).freed_bytes == 0


def test_weights_that_are_both_best_and_spaced_are_stored_once(stack, babble):
    job = swept(stack, toy_job(stack.client, babble, "regressor", **SETTINGS, average_best=4))
    kept = stack.client.list_checkpoints(job.id)
    steps = [each.step for each in kept if each.kind != CHECKPOINT_KIND_RESUME]
    folder = stack.home / "store/projects/default/jobs" / job.id / "checkpoints"

    assert len(steps) > len(set(steps)) == len(list(folder.rglob("*.safetensors")))
    stack.client.free_storage(old_checkpoints=True, job_id=job.id)
    assert not stack.client.check_storage().damage


def test_freeing_caches_and_uploads_costs_only_time(stack, babble, job):
    before = totals(stack.client)
    assert stack.run("storage", "free", "--dry-run").stdout.splitlines()[-1].startswith("Would free")
    assert totals(stack.client)[pb.STORAGE_KIND_CACHES] == before[pb.STORAGE_KIND_CACHES]

    stack.run("storage", "free")
    assert before.keys() - totals(stack.client).keys() >= {pb.STORAGE_KIND_CACHES}
    assert not list((stack.home / "store/projects/default/uploads").glob("*"))
    again = stack.finished(toy_job(stack.client, babble, "regressor", **SETTINGS).id)
    assert hashes_of(stack.client, again) == hashes_of(stack.client, job)


def test_a_job_can_still_be_resumed_and_exported_without_its_old_checkpoints(stack, job):
    client, folder = stack.client, stack.home / "store/projects/default/jobs" / job.id
    before, size = client.list_checkpoints(job.id), size_under(folder)[1]
    freed = client.free_storage(old_checkpoints=True, job_id=job.id).freed_bytes
    kept = client.list_checkpoints(job.id)

    assert CHECKPOINT_KIND_SPACED in {each.kind for each in before} - {each.kind for each in kept}
    assert [each.step for each in kept if each.kind == CHECKPOINT_KIND_RESUME] == [8]
    assert 0.9 < freed / (size - size_under(folder)[1]) <= 1
    assert client.export_checkpoint(job.id, next(each.id for each in kept if each.kind == CHECKPOINT_KIND_BEST)).files
    assert stack.finished(client.resume_job(job.id, steps=10).id).state == JOB_STATE_SUCCEEDED


def test_nothing_is_taken_from_a_running_job(stack, babble):
    client = stack.client
    job = toy_job(client, babble, "slow", steps=60, checkpoint_every_steps=5)
    wait_for_checkpoint(client, job.id)
    result = client.free_storage(caches=True, old_checkpoints=True)

    assert {each.item.kind for each in result.kept} == {pb.STORAGE_KIND_CHECKPOINTS, pb.STORAGE_KIND_CACHES}
    assert (stack.finished(job.id).state, client.get_job(job.id).attempt) == (JOB_STATE_SUCCEEDED, 1)


def test_inference_outlasts_its_cache_folder(stack, job, babble_folder):
    def converted():
        return list(stack.client.convert(job.model_id, babble_folder / "0.wav"))

    right = converted()
    shutil.rmtree(stack.home / "cache")
    assert converted() == right


def test_deleting_a_jobs_dataset_says_so_and_the_same_recordings_serve_again(stack, babble_folder, tmp_path):
    folder = shutil.copytree(babble_folder, tmp_path / "fewer", ignore=shutil.ignore_patterns("1*"))
    dataset_id = stack.client.add_dataset(folder).id
    job = stack.finished(toy_job(stack.client, dataset_id, "regressor", **SETTINGS).id)

    assert f"To resume {job.id}" in stack.run("datasets", "delete", dataset_id).stderr
    assert "was deleted" in stack.error("jobs", "resume", job.id, "--steps", 10)
    stack.client.add_dataset(folder)
    assert stack.json("jobs", "resume", job.id, "--steps", 10)["state"] == "JOB_STATE_SUCCEEDED"


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root may mount a disk that is small enough to fill")
def test_space_can_be_freed_on_a_full_disk(tmp_path, tmp_path_factory, babble_folder):
    (large := tmp_path_factory.mktemp("elsewhere") / "large.bin").write_bytes(bytes(2**23))
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", tmp_path], check=True)
    variables = {"PYTHONPATH": str(TOY_TRAINER), "VOXTUNE_EXIT_WHEN_IDLE_SECONDS": "3"}
    stack = RealStack(tmp_path / "home", only=(), **variables | {"VOXTUNE_EXIT_WHEN_IDLE_SECONDS": ""})
    try:
        with stack:
            dataset_id = stack.client.dataset_for(babble_folder).id
            jobs = [stack.finished(toy_job(stack.client, dataset_id, "regressor", **SETTINGS).id) for _ in range(2)]
            fill(tmp_path)
            with pytest.raises(VoxtuneError, match=r"disk.* is full"):
                stack.client.inspect_model(large)
            stack.client.delete_job(jobs[0].id)
            wait_until(lambda: not (stack.home / "store/projects/default/jobs" / jobs[0].id).exists())

        fill(tmp_path)
        stack = RealStack(stack.home, only=(), **variables)
        assert jobs[1].id in stack.run("storage").stdout
        fill(tmp_path)
        assert int(stack.json("storage", "free", "--caches", "--uploads", "--old-checkpoints")["freed_bytes"]) > 2**20
        assert "Nothing is damaged" in stack.run("doctor", "--store").stdout
        wait_until(lambda: not RunFolder(stack.home).is_running())
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
