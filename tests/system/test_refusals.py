"""Small mistakes, which get a clear answer at once."""

import asyncio
import os

import pytest

from tests.datasets.rig import attempt_at, wav
from tests.real_stack import run_voxtune
from voxtune.errors import InvalidInput
from voxtune.internal.v1.fleet_pb2 import Seat
from voxtune.internal.v1.work_pb2 import PrepareWork
from voxtune.v1.datasets_pb2 import ListClipsRequest, ListDatasetsRequest
from voxtune.v1.jobs_pb2 import JOB_STATE_FAILED
from voxtune_common.config import Config
from voxtune_common.storage.store import Store
from voxtune_datasets.prepare import prepare
from voxtune_orchestrator.fleet import Fleet
from voxtune_orchestrator.scheduler.dispatch import Dispatcher
from voxtune_orchestrator.scheduler.queue import Queued
from voxtune_orchestrator.state.tasks import find_task


@pytest.mark.parametrize("token", ["0" * 5000 + "1", "-1", "\N{ARABIC-INDIC DIGIT ONE}", "f" * 32], ids=repr)
def test_a_page_token_that_was_not_given_out(api, babble, token):
    for method, request in [
        (api.datasets.ListDatasets, ListDatasetsRequest(page_token=token)),
        (api.datasets.ListClips, ListClipsRequest(dataset_id=babble, page_token=token)),
    ]:
        with pytest.raises(InvalidInput, match="page_token"):
            api.call(method, request)


def test_bytes_that_are_no_message(api):
    with pytest.raises(InvalidInput, match="not a valid message"):
        api.call(api.channel.unary_unary("/voxtune.v1.JobService/GetJob"), b"\xff\xff\xff")


def test_a_folder_whose_name_is_not_utf8_with_one_path_that_is_too_long(stack, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    (deep := folder.joinpath(*["long" * 60] * 6)).mkdir(parents=True)
    for path in (folder / "a.wav", deep / "b.wav"):
        path.write_bytes(wav(path.name))

    done = stack.run("datasets", "add", folder)
    assert "1 clip" in done.stdout
    assert "was left out: its path is longer" in done.stderr


def test_a_home_that_is_a_loop_of_links(stack, tmp_path):
    (home := tmp_path / "home").symlink_to("home")
    done = run_voxtune(["jobs", "list"], stack.environment | {"VOXTUNE_HOME": str(home)}, check=False)
    assert (done.returncode, str(home) in done.stderr) == (1, True)


def test_a_url_as_data(stack):
    assert "Download it" in stack.error("datasets", "add", f"https://{stack.record.address}/voice.zip")


def test_a_name_cannot_pose_as_another_line(stack, babble_folder):
    dataset = stack.client.add_dataset(babble_folder / "0.wav", name="one\nError: two \u202eeerht")
    assert "one Error: two \ufffdeerht" in stack.run("datasets", "show", dataset.id).stdout


def test_a_mistyped_folder_of_a_source(tmp_path):
    work = PrepareWork(source_url=(tmp_path / "mistyped").as_uri(), prefix="datasets/d")
    with pytest.raises(InvalidInput, match="The source has no such folder"):
        prepare(attempt_at(tmp_path, Store((tmp_path / "store").as_uri()), work))


def test_out_with_detach(stack, babble, tmp_path):
    done = stack.run("train", "funasr", babble, "--base", "smoke", "--detach", "--out", tmp_path)
    stack.client.cancel_job(job_id := done.stdout.strip())
    assert f"voxtune jobs watch {job_id} --out {tmp_path}" in done.stderr


def test_a_start_that_the_planner_refuses_fails_the_job(stack, rig, data):
    job = rig.job("toy", data, base="regressor")
    task = rig.sql(find_task, job.id)
    task.record.demand.base.base = "withdrawn"
    hardware = stack.services()["hardware"].environ()["VOXTUNE_LISTEN"]
    config = Config(hardware_address=hardware, service_key=stack.record.service_key)

    async def start():
        (report,) = await (fleet := Fleet(config)).workers("toy")
        seat = Seat(worker_id=report.worker.id, device_ids=[report.worker.devices[-1].id])
        await Dispatcher(rig.database, fleet, config).start(Queued.of(task), [seat], {seat.worker_id: report})

    asyncio.run(start())
    assert (job.job.state, "withdrawn" in job.job.failure.message) == (JOB_STATE_FAILED, True)
