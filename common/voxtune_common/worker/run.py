"""Sees one attempt through: runs its child, passes on what it says, and keeps the lease."""

import asyncio
import contextlib
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import grpc
import structlog

from voxtune.internal.v1.work_pb2 import (
    DIRECTIVE_ABANDON,
    DIRECTIVE_STOP,
    FALLBACK_PLAIN,
    Assignment,
    Outcome,
    ReportAttemptRequest,
    Update,
)
from voxtune.internal.v1.work_pb2_grpc import AttemptServiceStub
from voxtune.v1.hardware_pb2 import DEVICE_KIND_CUDA
from voxtune_common.config import Config
from voxtune_common.hardware.machine import Host
from voxtune_common.serving.peers import Peers
from voxtune_common.worker import pipes
from voxtune_common.worker.attempt import ASSIGNMENT_FILE, outcome_of_error
from voxtune_common.worker.child import Child
from voxtune_common.worker.launch import child_command, child_environment
from voxtune_common.worker.launcher import Launcher
from voxtune_common.worker.metrics import StepMeter

REPORT_SECONDS = 0.25
HEARTBEAT_SECONDS = 1.0
UPDATES_PER_REPORT = 200
MAX_LOG_LINES = 20_000
# The container's own counters where it has them, and otherwise the whole machine's.
OOM_COUNTERS = (Path("/sys/fs/cgroup/memory.events"), Path("/proc/vmstat"))

log = structlog.get_logger()


class Run:
    def __init__(
        self,
        assignment: Assignment,
        module: str,
        worker_id: str,
        host: Host,
        config: Config,
        peers: Peers,
        launcher: Launcher,
        imports: Sequence[str],
        *,
        environment: Mapping[str, str] = os.environ,
        oom_counters: Sequence[Path] = OOM_COUNTERS,
    ) -> None:
        self._environment, self._oom_counters = environment, oom_counters
        self._assignment, self._module, self._host = assignment, module, host
        self.devices, self.gang = assignment.devices, assignment.team if assignment.HasField("team") else None
        self._follower = worker_id if assignment.team.place else ""
        self._steps = StepMeter(assignment.stage.service, assignment.job_id)
        self._config, self._peers, self._launcher, self._imports = config, peers, launcher, imports
        self._log = log.bind(job_id=assignment.job_id, attempt=assignment.attempt)
        self._child: Child | None = None
        self._unsent: list[Update] = []
        self._log_lines = 0
        self._stopping = False

    def stop(self) -> None:
        """Ask the child to save its work and stop."""
        if self._child and not self._stopping:
            self._child.tell(pipes.STOP_LINE)
        self._stopping = True

    async def complete(self, scratch: Path) -> None:
        working = asyncio.create_task(self._work(scratch))
        try:
            await self._report_until_done(working)
        finally:
            working.cancel()
            self._steps.close()
            if self._child:
                await self._child.end()
            await asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)

    async def _work(self, scratch: Path) -> None:
        try:
            outcome = await self._run_child(scratch)
        except Exception as error:
            outcome = outcome_of_error(error)
        if outcome.fallback == FALLBACK_PLAIN and any(each.kind == DEVICE_KIND_CUDA for each in self.devices):
            self._launcher.stop_forking_for_gpus()
        self._log.info("attempt ended", outcome=outcome.WhichOneof("how"))
        self._unsent.append(Update(outcome=outcome))

    async def _run_child(self, scratch: Path) -> Outcome:
        assignment, host = self._assignment, self._host
        await asyncio.to_thread(scratch.mkdir, parents=True)
        (scratch / ASSIGNMENT_FILE).write_bytes(assignment.SerializeToString())
        self._child = await self._start_child(scratch)
        self._log.info("attempt started", stage=assignment.stage.name, pid=self._child.pid)
        self._on_log(f"Process {self._child.pid} on {host.name} runs the stage {assignment.stage.name}.")
        if self._stopping:
            self._child.tell(pipes.STOP_LINE)
        kills_before = out_of_memory_kills(self._oom_counters)
        try:
            outcome = await self._pass_on_updates(self._child)
        except TimeoutError:
            outcome = Outcome(
                died=f"made no progress for {self._config.stall_seconds:,.0f} s and was ended", fallback=FALLBACK_PLAIN
            )
        # The outcome frees the device, so it waits until the child has let go.
        ending = await self._child.end()
        if outcome is None and self._follower and self._child.ended_well:
            return Outcome(stopped=True)
        if outcome is None and out_of_memory_kills(self._oom_counters) > kills_before:
            return Outcome(out_of_memory=True)
        return outcome or Outcome(died=ending, fallback=FALLBACK_PLAIN if self._child.crashed else None)

    async def _start_child(self, scratch: Path) -> Child:
        assignment, host = self._assignment, self._host
        ranks = assignment.stage.device_count // max(1, assignment.team.size)
        environment = child_environment(self._environment, assignment.devices, host.cpus, ranks, self.gang)
        if ranks <= 1 and not self.gang:
            return await self._launcher.start(self._module, scratch, environment, self._imports, self._on_log)
        command = child_command(self._module, scratch, ranks, host.system, self.gang)
        return await Child.start(command, environment, self._on_log)

    async def _pass_on_updates(self, child: Child) -> Outcome | None:
        clock = asyncio.get_running_loop().time
        # A follower's ranks are always silent, and its leader notices a stall.
        async with asyncio.timeout(None if self._follower else self._config.stall_seconds) as stall:
            async for line in child.lines():
                stall.reschedule(clock() + self._config.stall_seconds)
                update = pipes.decode(line, Update)
                # With several ranks, the first to fail knows the cause; the others only lose their peer.
                if update.HasField("outcome"):
                    return update.outcome
                if update.HasField("step"):
                    self._steps.note(update.step.step)
                self._unsent.append(update)
        return None

    def _on_log(self, line: str) -> None:
        self._log_lines += 1
        if self._log_lines <= MAX_LOG_LINES:
            self._unsent.append(Update(log=line))
        elif self._log_lines == MAX_LOG_LINES + 1:
            self._unsent.append(Update(log=f"An attempt's log keeps {MAX_LOG_LINES:,} lines; the rest is left out."))

    async def _report_until_done(self, working: asyncio.Task[None]) -> None:
        assignment = self._assignment
        orchestrator = self._peers.stub(AttemptServiceStub, self._config.orchestrator_address)
        heartbeat = min(HEARTBEAT_SECONDS, assignment.lease_seconds / 4)
        renewed, offset = time.monotonic(), 0
        while not working.done() or self._unsent:
            if not working.done():
                await asyncio.wait([working], timeout=REPORT_SECONDS)
            asked = time.monotonic()
            if not self._unsent and asked - renewed < heartbeat:
                continue
            updates = self._unsent[:UPDATES_PER_REPORT]
            request = ReportAttemptRequest(
                job_id=assignment.job_id,
                attempt=assignment.attempt,
                offset=offset,
                updates=updates,
                follower=self._follower,
            )
            answer = None
            with contextlib.suppress(grpc.RpcError):
                timeout = assignment.lease_seconds / 3
                answer = await orchestrator.ReportAttempt(request, metadata=self._peers.metadata(), timeout=timeout)
            if answer is None:
                if time.monotonic() - renewed > assignment.lease_seconds:
                    self._log.warning("the lease could not be renewed, so the attempt is given up")
                    return
                await asyncio.sleep(REPORT_SECONDS)
                continue
            renewed, offset = asked, offset + len(updates)
            del self._unsent[: len(updates)]
            if answer.directive == DIRECTIVE_ABANDON:
                self._log.warning("the job has moved on, so the attempt is given up")
                return
            if answer.directive == DIRECTIVE_STOP:
                self.stop()


def out_of_memory_kills(counter_files: Sequence[Path]) -> int:
    """Linux ends a process that outgrows its memory with a plain SIGKILL, and only this count tells why."""
    for counters in counter_files:
        with contextlib.suppress(OSError, KeyError):
            return int(dict(line.split() for line in counters.read_text().splitlines())["oom_kill"])
    return 0
