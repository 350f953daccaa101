"""A real stack whose hub is on loopback, and serves the smoke Whisper under a published name."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from safetensors.torch import save

from tests.datasets.rig import wav
from tests.loopback_hub import LoopbackHub, held_after, status
from tests.real_stack import RealStack, wait_until
from voxtune import Client
from voxtune.v1.jobs_pb2 import JOB_STATE_SUCCEEDED
from voxtune_funasr.whisper import smoke

pytestmark = pytest.mark.slow

REPOSITORY = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def hub():
    with LoopbackHub() as running:
        running.commit(REPOSITORY, {**smoke.small_files(), "model.safetensors": save(smoke.weights())})
        yield running


@pytest.fixture(scope="module")
def own_stack(hub, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    variables = {"HF_ENDPOINT": hub.endpoint, "HF_HUB_CACHE": str(home / "hub"), "HF_TOKEN": hub.token}
    with RealStack(home, only=("f5", "funasr"), VOXTUNE_MODELS_DIR=str(home / "models"), **variables) as running:
        yield running


def test_a_pull_shows_progress_and_holds_up_no_other(hub, own_stack):
    hub.faults["body"].append(held_after(100, released := threading.Event()))
    record, progress = own_stack.record, []
    with Client(record.address, record.token, on_progress=progress.append) as client, ThreadPoolExecutor() as pool:
        pulling = pool.submit(client.pull_model, "whisper-tiny")
        try:
            said = own_stack.error("models", "pull", "whisper-tiny", "--check")
            wait_until(lambda: any(each.activity == "downloading" and each.total for each in progress))
            assert not pulling.done()
        finally:
            released.set()
        (pulled,) = pulling.result()
    assert f"model.safetensors in {own_stack.home}/models/{REPOSITORY}" in said
    revision, files = next(iter(hub.commits[REPOSITORY].items()))
    assert (pulled.revision, pulled.downloaded, set(pulled.paths)) == (revision, True, set(files))
    assert pulled.size_bytes == sum(map(len, files.values()))


def test_the_pull_of_a_voice_names_the_recogniser_that_it_left(own_stack):
    assert "pull whisper-small too" in own_stack.run("models", "pull", "f5/smoke").stderr
    assert "pull whisper-small too" not in own_stack.run("models", "pull", "funasr/smoke").stderr


def test_a_job_outlasts_an_outage_and_keeps_its_revision_until_it_is_deleted(hub, own_stack, tmp_path):
    for number in range(3):
        (tmp_path / f"{number}.wav").write_bytes(wav(f"clip {number}"))
        (tmp_path / f"{number}.txt").write_text("a clip")
    client, cache, (first,) = own_stack.client, own_stack.home / "hub", hub.commits[REPOSITORY]
    shutil.rmtree(cache, ignore_errors=True)
    hub.faults["list"].append(status(503, Retry_After=3600))
    frugal = ("--steps", 1, "--set", "rehearsal_clips=0", "--set", "batch_size=1", "--set", "loader_workers=0")
    job = own_stack.json("train", "funasr", tmp_path, "--base", "whisper-tiny", *frugal)
    events = list(client.watch_job(job["id"]))
    assert any("Attempt 1 was cut short" in event.notice and "503" in event.notice for event in events)
    assert any(each.progress.activity == "downloading" and each.progress.done for each in events)

    shutil.rmtree(cache)
    hub.commit(REPOSITORY, {"model.safetensors": b"Loading this would fail."})
    hub.requests.clear()
    client.resume_job(job["id"], steps=2)
    assert own_stack.finished(job["id"]).state == JOB_STATE_SUCCEEDED
    assert {request.revision for request in hub.requests} == {first}

    (record,) = own_stack.home.glob(f"store/projects/*/jobs/{job['id']}/revisions")
    client.delete_job(job["id"])
    wait_until(lambda: not record.exists())
