"""Starts an attempt on the seats that the router chose."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import structlog
from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from voxtune.errors import Unavailable, VoxtuneError
from voxtune.internal.v1.fleet_pb2 import FixStageRequest, Seat, WorkerReport
from voxtune.internal.v1.inference_pb2 import ReleaseDeviceRequest
from voxtune.internal.v1.work_pb2 import Assignment, StartAttemptRequest
from voxtune.internal.v1.work_pb2_grpc import WorkerServiceStub
from voxtune.v1.common_pb2 import Failure
from voxtune.v1.hardware_pb2 import DEVICE_KIND_CPU, Device
from voxtune.v1.settings_pb2 import Plan
from voxtune_common.config import Config
from voxtune_orchestrator.fleet import Fleet
from voxtune_orchestrator.scheduler import metrics
from voxtune_orchestrator.scheduler.eviction import evict, tenants
from voxtune_orchestrator.scheduler.queue import Queued
from voxtune_orchestrator.state.attempts import begin_attempt, give_up_start
from voxtune_orchestrator.state.database import Database, now
from voxtune_orchestrator.state.devices import Holder, holders_of
from voxtune_orchestrator.state.quotas import may_take_devices
from voxtune_orchestrator.state.tasks import Task, editing, unchanged

BACKOFF_SECONDS = 3

log = structlog.get_logger()


class Begun(NamedTuple):
    assignment: Assignment
    # Each of its GPUs, with inference's reservation if it had one.
    gpus: Mapping[str, Holder | None]
    time: float


class Dispatcher:
    def __init__(self, database: Database, fleet: Fleet, config: Config) -> None:
        self._database, self._fleet, self._config = database, fleet, config
        self._backoff_until: dict[str, float] = {}

    def backed_off_workers(self) -> set[str]:
        """The inventory lists a dead worker for a few seconds more."""
        self._backoff_until = {key: until for key, until in self._backoff_until.items() if until > time.monotonic()}
        return set(self._backoff_until)

    async def start(self, queued: Queued, seats: Sequence[Seat], reports: Mapping[str, WorkerReport]) -> None:
        """If it fails for a cause that may pass, a later round tries again."""
        task, plan = queued.task, queued.task.job.plan
        gang = {seat.worker_id: _devices(seat, reports[seat.worker_id], queued.in_slot) for seat in seats}
        try:
            await asyncio.gather(*(self._ping(reports[worker_id]) for worker_id in gang))
            if not queued.in_slot:
                plan = await self._fleet.hardware("FixStage", FixStageRequest(stage=task.planned_stage, seats=seats))
            begun = await self._database.write(_begin, task, plan, gang, self._config)
        except (Unavailable, IntegrityError) as error:
            log.info("not started", job_id=task.id, cause=str(error).split("\n")[0])
            return
        except VoxtuneError as refusal:
            await self._database.write(note_refusal, task, refusal)
            return
        if begun:
            assignment = begun.assignment
            for device_id, holder in begun.gpus.items():
                request = ReleaseDeviceRequest(device_id=device_id, reserved_until=begun.time)
                await evict(self._fleet, tenants(device_id, holder, reports.values()), request)
            log.info("attempt assigned", job_id=task.id, attempt=assignment.attempt, workers=list(gang))
            try:
                await self._hand_out(assignment, gang, reports)
            except VoxtuneError as error:
                await self._database.write(give_up_start, assignment, str(error), self._config)

    async def _ping(self, report: WorkerReport) -> None:
        try:
            await self._fleet.ping(report)
        except VoxtuneError as error:
            self._backoff_until[report.worker.id] = time.monotonic() + BACKOFF_SECONDS
            raise Unavailable(str(error)) from error

    async def _hand_out(
        self, assignment: Assignment, gang: Mapping[str, Sequence[Device]], reports: Mapping[str, WorkerReport]
    ) -> None:
        request = StartAttemptRequest(assignment=assignment)
        for place, (worker_id, devices) in enumerate(gang.items()):
            if place:
                request.assignment.team.place = place
                request.assignment.ClearField("devices")
                request.assignment.devices.extend(devices)
            started = await self._fleet.call(reports[worker_id], WorkerServiceStub, "StartAttempt", request)
            if started.rendezvous:
                request.assignment.team.rendezvous = started.rendezvous


def note_refusal(connection: Connection, seen: Task, refusal: VoxtuneError) -> None:
    if task := unchanged(connection, seen):
        with editing(task):
            task.record.out_of_memory = False
            task.fail(Failure(reason=refusal.reason, message=str(refusal)))


def _devices(seat: Seat, report: WorkerReport, in_slot: bool) -> list[Device]:
    if in_slot:
        return [Device(id=seat.worker_id, kind=DEVICE_KIND_CPU, name="CPU")]
    return [device for device in report.worker.devices if device.id in seat.device_ids]


def _begin(
    connection: Connection, seen: Task, plan: Plan, gang: Mapping[str, Sequence[Device]], config: Config
) -> Begun | None:
    if (task := unchanged(connection, seen)) is None:
        return None
    wanted = 0 if task.stage_kind.in_slot else sum(map(len, gang.values()))
    if wanted and not may_take_devices(connection, task.project, wanted, config.limits_of(task.project).max_devices):
        return None
    waited = now(connection) - task.due_at
    gpu_ids = [device.id for devices in gang.values() for device in devices if device.kind != DEVICE_KIND_CPU]
    held = holders_of(connection, gpu_ids)[0] if gpu_ids else {}
    with editing(task):
        assignment = begin_attempt(task, plan, gang, config.lease_seconds)
    metrics.WAIT_SECONDS.labels(task.stage.service).observe(waited)
    return Begun(assignment, {each: held.get(each) for each in gpu_ids}, now(connection))
