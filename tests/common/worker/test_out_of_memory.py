"""The kernel's OOM kill is a plain SIGKILL, which a worker tells from any other by the kernel's counters."""

import asyncio
import os
import re
import signal
import sys

import grpc
import pytest
from sqlalchemy import select

from harness.programs import environment_for
from tests.real_stack import TOY_TRAINER, wait_until
from voxtune.internal.v1.work_pb2_grpc import add_AttemptServiceServicer_to_server
from voxtune.v1.jobs_pb2 import JOB_STATE_QUEUED, JOB_STATE_SUCCEEDED
from voxtune_common.hardware.probe import probe
from voxtune_common.serving.peers import Peers
from voxtune_common.trainer import load_trainer
from voxtune_common.worker.imports import RUNNERS, attempt_imports
from voxtune_common.worker.launcher import Launcher
from voxtune_common.worker.run import OOM_COUNTERS, Run, out_of_memory_kills
from voxtune_orchestrator.api.attempts import Attempts
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.fleet import Fleet
from voxtune_orchestrator.quotas import Quotas
from voxtune_orchestrator.scheduler.reconciler import Reconciler
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.tasks import editing, find_task
from voxtune_orchestrator.watchers import Watchers

# As Linux writes them. Of each, only `oom_kill` counts processes that were killed.
MEMORY_EVENTS = "low 0\nhigh 0\nmax 1482\noom 9\noom_kill {}\noom_group_kill 0\n"
VMSTAT = "nr_free_pages 5211046\npgfault 91733004\ndrop_slab 0\noom_kill {}\nnuma_pte_updates 0\n"
LAUNCHER = Launcher(probe().host.system, idle_seconds=10)
FORMATS = pytest.mark.parametrize("text", [MEMORY_EVENTS, VMSTAT], ids=["memory.events", "vmstat"])


def attempt(job, counters, meanwhile):
    """A worker's run of the job, which reports to the orchestrator's servicer. `meanwhile` gets the child's pid."""
    rig, assignment = job.rig, job.begin(lambda update: False).assignment

    def started():
        query = select(tables.logs.c.text).where(tables.logs.c.task_id == job.id)
        return re.search(r"Process (\d+)", "\n".join(rig.sql(lambda connection: connection.scalars(query).all())))

    async def main():
        server = grpc.aio.server()
        address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        config, database = rig.config.model_copy(update={"orchestrator_address": address}), rig.database
        fleet = Fleet(config)
        backend = Backend(
            config,
            database,
            rig.store,
            fleet,
            Reconciler(database, fleet, config),
            Watchers(database),
            Quotas(config, database, rig.store),
        )
        add_AttemptServiceServicer_to_server(attempts := Attempts(backend, None), server)
        await server.start()
        taking = asyncio.create_task(attempts.reports.run())
        given = {"environment": environment_for(rig.home, PYTHONPATH=str(TOY_TRAINER)), "oom_counters": [counters]}
        imports = attempt_imports(load_trainer("toy"), assignment)
        run = Run(assignment, RUNNERS, "worker", probe().host, config, Peers(config), LAUNCHER, imports, **given)
        try:
            acting = asyncio.to_thread(lambda: meanwhile(int(wait_until(started)[1])))
            await asyncio.gather(run.complete(counters.with_name("scratch")), acting)
        finally:
            taking.cancel()
            await server.stop(None)

    asyncio.run(main())


@FORMATS
def test_a_child_that_is_killed_as_the_count_rises_ran_out_of_memory(rig, data, tmp_path, text):
    (counters := tmp_path / "counters").write_text(text.format(7))
    job = rig.job("toy", data, base="slow", steps=9999)

    def as_the_kernel_does(pid):
        counters.write_text(text.format(8))
        os.kill(pid, signal.SIGKILL)

    attempt(job, counters, as_the_kernel_does)

    assert (job.job.state, job.record.out_of_memory) == (JOB_STATE_QUEUED, True)
    assert not [notice for notice in job.notices if "cut short" in notice]


@FORMATS
def test_a_child_that_is_killed_while_the_count_stands_died(rig, data, tmp_path, text):
    (counters := tmp_path / "counters").write_text(text.format(7))
    job = rig.job("toy", data, base="slow", steps=9999)

    attempt(job, counters, lambda pid: os.kill(pid, signal.SIGKILL))

    assert (job.job.state, job.record.out_of_memory) == (JOB_STATE_QUEUED, False)
    assert "Attempt 1 was cut short. Its process was killed by SIGKILL." in job.notices


@pytest.mark.parametrize(("number", "falls_back"), [(signal.SIGSEGV, True), (signal.SIGKILL, False)])
def test_on_a_gpu_a_crash_costs_the_speedups_and_a_kill_does_not(rig, data, tmp_path, number, falls_back):
    job = rig.job("toy", data, base="slow", steps=9999, data_on_device=True)

    def plan_for_a_gpu(connection):
        with editing(find_task(connection, job.id, lock=True)) as task:
            task.stage.on_gpu = True

    rig.sql(plan_for_a_gpu)
    attempt(job, tmp_path / "counters", lambda pid: os.kill(pid, number))

    assert job.job.state == JOB_STATE_QUEUED
    assert job.job.plan.stages[0].settings.common.data_on_device != falls_back
    assert ("goes without data_on_device, pinned_memory" in job.notices[-1]) == falls_back


def test_a_child_that_finishes_is_not_blamed_for_the_kill_of_another_process(rig, data, tmp_path):
    (counters := tmp_path / "counters").write_text(VMSTAT.format(7))
    job = rig.job("toy", data, base="regressor", steps=1)

    attempt(job, counters, lambda pid: counters.write_text(VMSTAT.format(8)))

    assert job.job.state == JOB_STATE_SUCCEEDED


@pytest.mark.parametrize(
    ("container", "machine", "kills"),
    [
        (MEMORY_EVENTS.format(2), VMSTAT.format(5), 2),
        (MEMORY_EVENTS.format(0), VMSTAT.format(5), 0),
        (None, VMSTAT.format(5), 5),
        ("low 0\nhigh 0\nmax 3\noom 1\n", VMSTAT.format(5), 5),
        (None, None, 0),
    ],
    ids=["both", "none in the container", "no container", "an old kernel's cgroup", "not Linux"],
)
def test_the_containers_count_goes_before_the_machines(tmp_path, container, machine, kills):
    texts = {"memory.events": container, "vmstat": machine}
    for name, text in texts.items():
        if text:
            (tmp_path / name).write_text(text)

    assert out_of_memory_kills([tmp_path / path.name for path in OOM_COUNTERS]) == kills


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux counts its kills")
def test_this_kernels_own_count_is_read():
    texts = "\n".join(path.read_text() for path in OOM_COUNTERS if path.exists())

    assert out_of_memory_kills(OOM_COUNTERS) == int(re.findall(r"(?m)^oom_kill (\d+)$", texts)[0])
