"""A worker: it reports its devices, and runs the attempts that the orchestrator gives it."""

import asyncio
import contextlib
import shutil
import socket
import time
import uuid
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any

import grpc
import structlog
from filelock import FileLock, Timeout

from voxtune.errors import Unavailable
from voxtune.internal.v1.caches_pb2_grpc import add_CacheServiceServicer_to_server
from voxtune.internal.v1.fleet_pb2 import ReportWorkerRequest, WorkerReport
from voxtune.internal.v1.fleet_pb2_grpc import FleetServiceStub
from voxtune.internal.v1.work_pb2 import Assignment, StartAttemptRequest, StartAttemptResponse
from voxtune.internal.v1.work_pb2_grpc import WorkerServiceServicer, add_WorkerServiceServicer_to_server
from voxtune.v1.hardware_pb2 import Device
from voxtune_common.hardware.check_report import measured_peaks
from voxtune_common.hardware.machine import DeviceKind, Machine
from voxtune_common.hardware.messages import worker_message
from voxtune_common.hardware.probe import probe
from voxtune_common.serving.interceptor import Context
from voxtune_common.serving.peers import Peers
from voxtune_common.serving.server import Server
from voxtune_common.storage.cache import SCRATCH
from voxtune_common.worker.caches import Caches
from voxtune_common.worker.launcher import Launcher
from voxtune_common.worker.metrics import note_devices
from voxtune_common.worker.run import Run

REPORT_SECONDS = 2.0
# An idle worker with no news reports only this often. The hardware service forgets it after 15 s.
IDLE_REPORT_SECONDS = 10.0
RETRY_SECONDS = 0.2

log = structlog.get_logger()


class WorkerServer(WorkerServiceServicer):
    """`child_module` is what `python -m` runs for an attempt, and `imports` names what can be imported before it."""

    def __init__(
        self,
        server: Server,
        service: str,
        child_module: str,
        imports: Callable[[Assignment], Sequence[str]] = lambda _: (),
    ) -> None:
        self._server, self._service, self._module, self._imports = server, service, child_module, imports
        self._peers = Peers(server.config)
        self._runs: dict[tuple[str, int], tuple[Run, asyncio.Task[None]]] = {}
        self.id = f"{service}-{uuid.uuid4().hex[:12]}"
        self.machine = probe()
        self.launcher = Launcher(self.machine.host.system, server.config.inference_idle_seconds)
        # What the hardware service last heard, and when. None if that was of a busy worker, or did not arrive.
        self._idle_report: tuple[Machine, float] | None = None
        self.inference_devices: set[str] = set()
        self.inferring, self.inferred_at = False, 0.0
        self.scratch = server.config.cache / SCRATCH / self.id
        server.add(self, add_WorkerServiceServicer_to_server, "voxtune.internal.v1.WorkerService")
        caches = Caches(server.config.cache, self.machine.host.name)
        server.add(caches, add_CacheServiceServicer_to_server, "voxtune.internal.v1.CacheService")

    @property
    def devices(self) -> Sequence[Device]:
        return worker_message(self.id, self._service, self.machine).devices

    async def StartAttempt(self, request: StartAttemptRequest, context: Context) -> StartAttemptResponse:
        if self._server.stopping.is_set():
            raise Unavailable("This worker is stopping.")
        assignment = request.assignment
        key = (assignment.job_id, assignment.attempt)
        if key not in self._runs:
            if assignment.team.size and not assignment.team.rendezvous:
                assignment.team.rendezvous = f"{self._server.address.rpartition(':')[0]}:{_free_port()}"
            host, config, imports = self.machine.host, self._server.config, self._imports(assignment)
            run = Run(assignment, self._module, self.id, host, config, self._peers, self.launcher, imports)
            task = asyncio.create_task(run.complete(self.scratch / f"{assignment.job_id}-{assignment.attempt}"))
            task.add_done_callback(lambda _: self._runs.pop(key))
            self._runs[key] = (run, task)
        gang = self._runs[key][0].gang
        return StartAttemptResponse(rendezvous=gang.rendezvous if gang else "")

    async def serve(self, *background: Coroutine[Any, Any, None]) -> None:
        self.scratch.mkdir(parents=True)
        with FileLock(f"{self.scratch}.lock"):
            await asyncio.to_thread(_clear_abandoned, self.scratch.parent)
            async with self._server.serving(*background):
                await self._report_until_stopping()
                await self._report(leaving=True)
                await self._stop_runs()
        await asyncio.to_thread(_clear_abandoned, self.scratch.parent)

    async def _report_until_stopping(self) -> None:
        idle_limit, idle_since = self._server.config.worker_idle_seconds, time.monotonic()
        while not self._server.stopping.is_set():
            pause = REPORT_SECONDS if await self._has_no_news() or await self._report() else RETRY_SECONDS
            if self._runs or self.inferring:
                idle_since = time.monotonic()
            elif idle_limit and time.monotonic() - max(idle_since, self.inferred_at) > idle_limit:
                log.info("leaving, as there is no work")
                self._server.stopping.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._server.stopping.wait(), pause)

    async def _has_no_news(self) -> bool:
        # A lost connection may be a restart of the hardware service, which then knows no worker.
        connected = self._peers.is_connected(self._server.config.hardware_address)
        if not (self._idle_report and connected) or self._runs or self.inference_devices:
            return False
        reported, at = self._idle_report
        if time.monotonic() - at >= IDLE_REPORT_SECONDS:
            return False
        # Another program may free a GPU at any moment, and a job may be waiting for that.
        return not _gpus(reported) or _gpus(await asyncio.to_thread(probe)) == _gpus(reported)

    async def _report(self, leaving: bool = False) -> bool:
        self._idle_report, began = None, time.monotonic()
        busy = {device.id for run, _ in self._runs.values() for device in run.devices} | self.inference_devices
        self.machine, measured = await asyncio.to_thread(
            lambda: (probe(), measured_peaks(self._server.config.home, self._service))
        )
        worker, pool = worker_message(self.id, self._service, self.machine), self._server.config.pool
        report = WorkerReport(worker=worker, address=self._server.address, busy_device_ids=busy, pool=pool)
        report.measured.CopyFrom(measured)
        note_devices(self.machine)
        fleet = self._peers.stub(FleetServiceStub, self._server.config.hardware_address)
        try:
            request = ReportWorkerRequest(report=report, leaving=leaving)
            await fleet.ReportWorker(request, metadata=self._peers.metadata(), timeout=REPORT_SECONDS)
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.UNAUTHENTICATED:
                log.error("the hardware service refuses this worker", message=error.details())
            return error.code() is grpc.StatusCode.UNAUTHENTICATED
        self._idle_report = None if busy else (self.machine, began)
        return True

    async def _stop_runs(self) -> None:
        """Each run saves a checkpoint within the grace period, and the orchestrator queues its job again."""
        if not (runs := list(self._runs.values())):
            return
        for run, _ in runs:
            run.stop()
        _, late = await asyncio.wait([task for _, task in runs], timeout=self._server.config.stop_grace_seconds)
        for task in late:
            task.cancel()
        await asyncio.gather(*late, return_exceptions=True)


def _gpus(machine: Machine) -> list[tuple[str, int]]:
    return [(each.id, each.free_bytes) for each in machine.devices if each.kind is not DeviceKind.CPU]


def _free_port() -> int:
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        return int(holder.getsockname()[1])


def _clear_abandoned(scratch_root: Path) -> None:
    """Remove the scratch folders of workers that no longer hold their lock."""
    for lock in scratch_root.glob("*.lock"):
        with contextlib.suppress(Timeout), FileLock(lock, blocking=False):
            shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
        if not lock.with_suffix("").exists():
            lock.unlink(missing_ok=True)
