"""The live workers. This is soft state: after a restart, their reports rebuild it in seconds."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from voxtune.internal.v1.fleet_pb2 import WorkerReport
from voxtune.internal.v1.selfcheck_pb2 import MeasuredPeaks
from voxtune_common.hardware.machine import MIB, DeviceKind, Machine
from voxtune_common.hardware.messages import machine_from

EXPIRY_SECONDS = 15.0
# A kind of worker has its free memory rounded down to this, so that its candidates outlast small changes.
FREE_MEMORY_STEP = 64 * MIB


@dataclass(frozen=True)
class WorkerInfo:
    id: str
    service: str
    machine: Machine
    variables: Mapping[str, str] = field(default_factory=dict)
    kind: str = ""
    """Shared by workers that can run the same stages. Empty if that is not known."""
    declared_pool: str = ""
    """Set if it is no live worker, but what this pool's would be."""
    measured: MeasuredPeaks = field(default_factory=MeasuredPeaks)

    def steadied(self) -> "WorkerInfo":
        """Without the flutter of free memory, so that what is found for it holds for all its kind, and lasts."""
        devices = tuple(
            replace(each, free_bytes=each.free_bytes // FREE_MEMORY_STEP * FREE_MEMORY_STEP)
            if each.kind is DeviceKind.CUDA
            else replace(each, free_bytes=each.total_bytes)
            for each in self.machine.devices
        )
        return replace(self, machine=replace(self.machine, devices=devices))


@dataclass(frozen=True)
class _Entry:
    report: WorkerReport
    worker: WorkerInfo
    heard_at: float
    free_bytes: Mapping[str, int]
    """By device. Where the worker has a child, what was free before the child started."""


class Inventory:
    def __init__(self, expiry_seconds: float = EXPIRY_SECONDS) -> None:
        self._expiry_seconds = expiry_seconds
        self._entries: dict[str, _Entry] = {}

    def record(self, report: WorkerReport, now: float) -> None:
        told = report.worker
        worker = WorkerInfo(told.id, told.service, machine_from(told), told.variables, measured=report.measured)
        free = {device.id: device.free_bytes for device in worker.machine.devices}
        sharers = {each.worker.id: each for each in self._live(now) if not free.keys().isdisjoint(each.free_bytes)}
        for device_id in free.keys() & report.busy_device_ids:
            free[device_id] = max(free[device_id], _most_free(device_id, sharers.values()))
        sharers[worker.id] = _Entry(report, worker, now, free)
        # All who share a card learn at once that it is free, or a job could overtake another service's.
        for worker_id, entry in sharers.items():
            machine = entry.worker.machine
            devices = tuple(replace(each, free_bytes=_most_free(each.id, sharers.values())) for each in machine.devices)
            worker = replace(entry.worker, machine=replace(machine, devices=devices))
            entry.report.kind = _kind(worker)
            self._entries[worker_id] = replace(entry, worker=replace(worker, kind=entry.report.kind))

    def remove(self, worker_id: str) -> None:
        self._entries.pop(worker_id, None)

    def reports(self, now: float) -> list[WorkerReport]:
        return [entry.report for entry in self._live(now)]

    def workers(self, now: float) -> list[WorkerInfo]:
        """As the next job will find them: what Voxtune's own children hold counts as free, since they will be gone."""
        return [entry.worker for entry in self._live(now)]

    def _live(self, now: float) -> list[_Entry]:
        for worker_id in [key for key, each in self._entries.items() if now - each.heard_at > self._expiry_seconds]:
            del self._entries[worker_id]
        return [self._entries[key] for key in sorted(self._entries)]


def _most_free(device_id: str, entries: Iterable[_Entry]) -> int:
    return max((each.free_bytes.get(device_id, 0) for each in entries), default=0)


def _kind(worker: WorkerInfo) -> str:
    machine = worker.steadied().machine
    host = replace(machine.host, name="", free_memory_bytes=0)
    devices = [replace(device, id="", utilization=None) for device in machine.devices]
    measured = machine.torch_version, worker.measured.SerializeToString(deterministic=True)
    facts = worker.service, host, devices, machine.notes, sorted(worker.variables.items()), measured
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
