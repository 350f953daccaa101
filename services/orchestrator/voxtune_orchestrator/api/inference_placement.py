"""Which worker and device run an inference call."""

import contextlib
import hashlib
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy.exc import IntegrityError

from voxtune.errors import Unavailable, VoxtuneError, WrongState
from voxtune.internal.v1.fleet_pb2 import WorkerReport
from voxtune.internal.v1.inference_pb2 import ReleaseDeviceRequest
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.v1.hardware_pb2 import DEVICE_KIND_CPU, Device
from voxtune_common.hardware.machine import DeviceKind
from voxtune_common.hardware.messages import machine_from
from voxtune_common.hardware.pins import pinned_devices, usable_devices
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.scheduler.eviction import evict_if_idle, tenants
from voxtune_orchestrator.state.devices import Holder, holders_of, reserve_for_inference

# A reservation fails if another call has just changed it, which may be a call to the same worker.
RESERVING_TRIES = 3


class Place(NamedTuple):
    report: WorkerReport
    device: Device
    reserved_at: float = 0
    notice: str = ""


@contextlib.asynccontextmanager
async def place_for(backend: Backend, source: ModelSource, pin: str) -> AsyncIterator[Place]:
    """One of the devices that `pin` names. Without one, a GPU that nothing is using, or else a CPU."""
    reports = least_busy_first(backend, await backend.fleet.workers_needed(source.trainer), source)
    allowed, finder = _allowed(reports, source.trainer, pin), _Finder(backend, has_spare_workers=len(reports) > 1)
    gpus, refusals = [each for each in allowed if each.device.kind != DEVICE_KIND_CPU], []
    for gpu in await finder.best_first(gpus) if gpus else ():
        with _counted(backend.gpu_calls, gpu.device.id):
            try:
                reserved_at = await finder.take(gpu)
            except (WrongState, _Silent) as refusal:
                refusals.append(refusal)
                continue
            yield gpu._replace(reserved_at=reserved_at)
            return
    if gpus and pin:
        raise type(refusals[0])(f"{refusals[0]} Try again later, or leave --device out to let the CPU do it.")
    notice = "Every GPU is in use, so this runs on the CPU." if gpus else ""
    yield await finder.first_up(allowed if pin else [Place(each, cpu_of(each), notice=notice) for each in reports])


def least_busy_first(backend: Backend, reports: Sequence[WorkerReport], source: ModelSource) -> list[WorkerReport]:
    """Among idle workers each model has its own favourite, which is then likely to have it loaded."""

    def rank(report: WorkerReport) -> tuple[int, bytes]:
        pair = f"{report.worker.id} {source.model.id or source.base}"
        return backend.fleet.open_streams[report.worker.id], hashlib.sha256(pair.encode()).digest()

    return sorted(reports, key=rank)


def cpu_of(report: WorkerReport) -> Device:
    return next(device for device in report.worker.devices if device.kind == DEVICE_KIND_CPU)


class _Silent(Unavailable):
    """A worker is listed, but does not answer."""


class _Finder:
    def __init__(self, backend: Backend, has_spare_workers: bool) -> None:
        self._backend, self._has_spare_workers = backend, has_spare_workers
        self._live: list[WorkerReport] = []
        self._silent: set[str] = set()

    async def best_first(self, gpus: Sequence[Place]) -> list[Place]:
        self._live = await self._backend.fleet.workers()
        held, _ = await self._backend.database.read(holders_of, {gpu.device.id for gpu in gpus})
        return sorted(gpus, key=lambda gpu: (self._backend.gpu_calls[gpu.device.id], *self._rank(gpu, held)))

    async def take(self, gpu: Place) -> float:
        """Reserve it, evicting an idle model, and return when that was."""
        backend, worker, device = self._backend, gpu.report.worker, gpu.device
        if not await self._is_up(gpu.report):
            raise _Silent(f"The {worker.service} worker that has {device.name} is not answering.")
        for _ in range(RESERVING_TRIES):
            held, time = await backend.database.read(holders_of, [device.id])
            if (holder := held.get(device.id)) and holder.task_id:
                raise WrongState(f"{device.name} is in use by a job.")
            others = [each for each in tenants(device.id, holder, self._live) if each.worker.id != worker.id]
            request = ReleaseDeviceRequest(device_id=device.id, reserved_until=time)
            if not await evict_if_idle(backend.fleet, others, request):
                break
            with contextlib.suppress(IntegrityError):
                return await backend.database.write(reserve_for_inference, worker.id, device.id, holder)
        raise WrongState(f"{device.name} is in use by another model.")

    async def first_up(self, places: Sequence[Place]) -> Place:
        for place in places[:-1]:
            if await self._is_up(place.report):
                return place
        return places[-1]

    def _rank(self, gpu: Place, held: Mapping[str, Holder]) -> tuple[int, float]:
        """Where the model may be loaded; then the roomiest free GPU; then the one whose last call is longest ago."""
        holder = held.get(gpu.device.id)
        if holder and holder.task_id:
            return 3, 0
        if not holder or not any(holder.has_model_on(gpu.device.id, report) for report in self._live):
            return 1, -gpu.device.free_bytes
        return (0, 0) if holder.worker_id == gpu.report.worker.id else (2, holder.held_until or 0)

    async def _is_up(self, report: WorkerReport) -> bool:
        """The inventory lists a dead worker for a few seconds more, beside the one that has replaced it."""
        if self._has_spare_workers and report.worker.id not in self._silent:
            try:
                await self._backend.fleet.ping(report)
            except VoxtuneError:
                self._silent.add(report.worker.id)
        return report.worker.id not in self._silent


def _allowed(reports: Sequence[WorkerReport], trainer: str, pin: str) -> list[Place]:
    machines = [machine_from(report.worker) for report in reports]
    found = pinned_devices(pin, trainer, machines) if pin else usable_devices(machines, DeviceKind.CUDA, DeviceKind.MPS)
    return [
        Place(report, device)
        for report, devices in zip(reports, found, strict=True)
        for device in report.worker.devices
        if any(device.id == each.id for each in devices)
    ]


@contextlib.contextmanager
def _counted(calls: Counter[str], device_id: str) -> Iterator[None]:
    calls[device_id] += 1
    try:
        yield
    finally:
        calls -= Counter([device_id])
