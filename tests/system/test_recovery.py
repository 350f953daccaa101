"""Runs that are killed, stopped or starved, in real processes."""

import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from harness.programs import VOXTUNE
from tests.real_stack import TOY_TRAINER, RealStack, has_ended, installation_with, wait_until
from tests.system.toy_jobs import hashes_of, notices_of, run_pid, toy_job, wait_for_checkpoint
from voxtune import Client
from voxtune.errors import NotFound
from voxtune.local.record import RunFolder
from voxtune.v1.common_pb2 import WAIT_REASON_DEVICES_BUSY, Wait
from voxtune.v1.jobs_pb2 import (
    JOB_STATE_CANCELLED,
    JOB_STATE_FAILED,
    JOB_STATE_RUNNING,
    JOB_STATE_SUCCEEDED,
    QUEUE_REASON_CREATED,
    QUEUE_REASON_WAITING,
)

SLOW = {"steps": 80, "checkpoint_every_steps": 10, "evaluate_every_steps": 25, "ema_decay": 0.9}


@pytest.fixture(scope="module")
def unbroken(stack, babble):
    return hashes_of(stack.client, stack.finished(toy_job(stack.client, babble, "slow", **SLOW).id))


def test_a_run_killed_with_sigkill_ends_with_the_same_weights(stack, babble, unbroken):
    job = toy_job(stack.client, babble, "slow", **SLOW)
    wait_for_checkpoint(stack.client, job.id)
    os.kill(run_pid(stack.client, job.id), signal.SIGKILL)

    job = stack.finished(job.id)
    assert (job.state, job.attempt) == (JOB_STATE_SUCCEEDED, 2)
    assert "Attempt 1 was cut short. Its process was killed by SIGKILL." in notices_of(stack.client, job)
    assert hashes_of(stack.client, job) == unbroken


def test_ctrl_c_saves_a_checkpoint_and_prints_the_command_that_resumes(stack, babble, unbroken, tmp_path):
    job = toy_job(stack.client, babble, "slow", **SLOW)
    command = [*VOXTUNE, "jobs", "resume", job.id, "--out", str(tmp_path / "my voice")]
    with subprocess.Popen(command, env=stack.environment, stderr=subprocess.PIPE, text=True) as following:
        following.stderr.readline()
        wait_for_checkpoint(stack.client, job.id)
        following.send_signal(signal.SIGINT)
        said = following.stderr.read()

    job = stack.client.get_job(job.id)
    assert (following.returncode, job.state) == (130, JOB_STATE_CANCELLED)
    assert job.step in [checkpoint.step for checkpoint in stack.client.list_checkpoints(job.id)]
    assert said.splitlines()[-1] == f"  voxtune jobs resume {job.id} --out '{tmp_path}/my voice'"
    stack.run("jobs", "resume", job.id, "--out", tmp_path / "my voice")
    assert hashes_of(stack.client, stack.client.get_job(job.id)) == unbroken
    assert (tmp_path / "my voice/regressor.toy").exists()


def test_a_run_that_is_out_of_memory_splits_its_batch_and_says_so(stack, babble):
    job = stack.finished(toy_job(stack.client, babble, "greedy", batch_size=2, steps=3).id)

    common = job.plan.stages[0].settings.common
    assert (job.state, common.micro_batch_size, common.batch_size) == (JOB_STATE_SUCCEEDED, 1, 2)
    assert any("ran out of memory" in notice for notice in notices_of(stack.client, job))


@pytest.mark.slow
def test_a_job_outlives_its_worker_its_orchestrator_and_its_whole_stack(tmp_path, babble_folder, unbroken):
    variables = {"PYTHONPATH": str(TOY_TRAINER), "VOXTUNE_LEASE_SECONDS": "8"}
    with RealStack(tmp_path, only=(), **variables) as stack:
        client = stack.client
        job = toy_job(client, client.dataset_for(babble_folder).id, "slow", **SLOW)
        watcher = client.watch_job(job.id)
        seen = [next(watcher)]
        wait_for_checkpoint(client, job.id)
        pid, services = run_pid(client, job.id), stack.services()
        descendants = [each.pid for each in services["toy"].children(recursive=True)]
        assert pid in descendants
        for name in ("toy", "orchestrator", "hardware"):
            services[name].kill()
        wait_until(lambda: all(map(has_ended, descendants)))
        while not (seen[-1].attempt == 2 and seen[-1].HasField("step")):
            seen.append(next(watcher))
        assert [event.sequence for event in seen] == list(range(1, len(seen) + 1))

    with RealStack(tmp_path, only=(), **variables) as stack:
        job = stack.finished(job.id)
        reasons = [event.state.detail for event in stack.client.watch_job(job.id)]
        assert (job.state, job.attempt) == (JOB_STATE_SUCCEEDED, 3)
        assert "its worker is shutting down" in reasons
        assert hashes_of(stack.client, job) == unbroken


@pytest.mark.slow
def test_a_hung_run_is_ended_and_a_crashing_job_is_not_retried_for_ever(tmp_path, babble_folder):
    variables = {"PYTHONPATH": str(TOY_TRAINER), "VOXTUNE_MAX_SETBACKS": "2", "VOXTUNE_STALL_SECONDS": "20"}
    with RealStack(tmp_path, only=(), **variables) as stack:
        client = stack.client
        dataset_id = client.dataset_for(babble_folder).id
        crashed = stack.finished(toy_job(client, dataset_id, "crashing").id)
        assert (crashed.state, crashed.attempt) == (JOB_STATE_FAILED, 2)
        assert "exited with status 3" in crashed.failure.message

        job = toy_job(client, dataset_id, "slow", **SLOW)
        wait_for_checkpoint(client, job.id)
        os.kill(pid := run_pid(client, job.id), signal.SIGSTOP)
        job = stack.finished(job.id)
        assert (job.state, has_ended(pid)) == (JOB_STATE_SUCCEEDED, True)
        assert any("made no progress for 20 s" in notice for notice in notices_of(client, job))


def test_a_higher_priority_goes_first_and_a_queued_job_says_why(stack, babble):
    client = stack.client
    holding = toy_job(client, babble, "slow", steps=9999)
    wait_until(lambda: client.get_job(holding.id).state == JOB_STATE_RUNNING)
    ordinary, urgent = (toy_job(client, babble, "slow", steps=9999, priority=priority) for priority in (0, 5))
    assert wait_until(lambda: client.get_job(ordinary.id).waiting_for) == "CPU, in use by another job"
    busy = Wait(reason=WAIT_REASON_DEVICES_BUSY, devices=["CPU"], worker_count=1)
    assert client.get_job(ordinary.id).wait == busy
    assert [device.holder for device in client.list_devices().devices][-1] == holding.id

    client.cancel_job(holding.id)
    wait_until(lambda: client.get_job(urgent.id).state == JOB_STATE_RUNNING)
    assert client.cancel_job(ordinary.id).attempt == 0
    assert not client.get_job(ordinary.id).HasField("wait")
    created, waiting, *_ = (event.state for event in client.watch_job(ordinary.id))
    assert (created.queue_reason, waiting.queue_reason) == (QUEUE_REASON_CREATED, QUEUE_REASON_WAITING)
    assert (waiting.wait, waiting.detail) == (busy, "waiting for CPU, in use by another job")
    client.cancel_job(urgent.id)


@pytest.mark.slow
def test_a_client_holds_its_stack_up_through_a_restart_and_follows_it_to_another(tmp_path, monkeypatch):
    monkeypatch.setenv("VOXTUNE_HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(installation_with()))
    monkeypatch.setenv("VOXTUNE_EXIT_WHEN_IDLE_SECONDS", "4")
    folder = RunFolder(tmp_path)
    with Client() as client:
        first = folder.read()
        next(each for each in psutil.Process(first.pid).children() if each.cmdline()[-1] == "orchestrator").kill()
        time.sleep(15)
        assert folder.read() == first
        assert client.list_devices().devices

        os.kill(first.pid, signal.SIGTERM)
        wait_until(lambda: not folder.is_running())
        with Client(), pytest.raises(NotFound):
            client.get_job("job-0")
        assert folder.read().token != first.token
    wait_until(lambda: not folder.is_running())


def test_a_larger_budget_is_planned_anew(stack, babble):
    def intervals(job):
        common = job.plan.stages[0].settings.common
        return common.steps, common.evaluate_every_steps

    short, long = (stack.finished(toy_job(stack.client, babble, "regressor", steps=n).id) for n in (4, 200))
    assert intervals(short)[1] != intervals(long)[1]
    assert intervals(stack.finished(stack.client.resume_job(short.id, steps=200).id)) == intervals(long)


@pytest.mark.slow
def test_a_stack_whose_home_was_deleted_stops_and_takes_no_more_work(tmp_path, babble_folder):
    with RealStack(tmp_path / "home", only=(), VOXTUNE_EXIT_WHEN_IDLE_SECONDS="") as stack:
        stack.client.add_dataset(babble_folder / "0.wav")
        # Moved first, or the stack may write its reserve again while the folder is being emptied.
        shutil.rmtree(stack.home.rename(tmp_path / "deleted"))
        stack.environment["VOXTUNE_EXIT_WHEN_IDLE_SECONDS"] = "3"
        assert "There are no datasets" in stack.run("datasets", "list").stdout
        assert stack.process.wait(120) == 1
    wait_until(lambda: not RunFolder(stack.home).is_running())
