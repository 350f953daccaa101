"""Which waiting job gets which devices. The hardware service has already said where each could run."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from voxtune.internal.v1.fleet_pb2 import Candidate, ListWorkersResponse, Seat
from voxtune.v1 import common_pb2
from voxtune.v1.common_pb2 import Wait
from voxtune_common.hardware.preference import best_fit


class WorkerCandidate(NamedTuple):
    """One worker's devices that could run a job, and those of them with enough memory free now."""

    worker_id: str
    device_ids: tuple[str, ...]
    ready_ids: tuple[str, ...]


class Shape(NamedTuple):
    """What decides whether a candidate can be had: one worker's devices, or the places on every worker of a kind."""

    device_count: int
    worker: WorkerCandidate | None
    kind: str = ""
    places: tuple[int, ...] = ()
    ready_places: tuple[int, ...] = ()


@dataclass(frozen=True)
class Candidates:
    """Where a job could run. Jobs that are alike share one."""

    candidates: Sequence[Candidate]
    wait: Wait
    """Why there are no candidates."""
    gang_size: int = 1

    @cached_property
    def waits(self) -> dict["UnschedulableReason", Wait]:
        """Kept, since every round needs them again."""
        return {}

    @cached_property
    def live(self) -> list[Candidate]:
        return sorted((each for each in self.candidates if not each.pool), key=best_fit)

    @cached_property
    def declared(self) -> list[Candidate]:
        return sorted((each for each in self.candidates if each.pool), key=best_fit)

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        return tuple(
            Shape(each.device_count, None, each.worker_kind, tuple(each.device_places), tuple(each.ready_places))
            if each.worker_kind
            else Shape(
                each.device_count, WorkerCandidate(each.worker_id, tuple(each.device_ids), tuple(each.ready_device_ids))
            )
            for each in self.live
        )


class UnschedulableReason(NamedTuple):
    kept_for_another: bool
    # The indices among the candidates of those that only other jobs keep it from.
    busy: tuple[int, ...]
    too_few_workers: bool


class Router:
    """One round over the queue. Ask about each job in order of priority, and then of arrival."""

    def __init__(self, held: Collection[str], inventory: ListWorkersResponse, backed_off: Collection[str] = ()) -> None:
        self._taken, self._unavailable = set(held), set(held)
        self._pools = {pool.name: pool for pool in inventory.pools}
        self._devices: dict[str, list[str]] = {}
        self._kinds: dict[str, list[str]] = defaultdict(list)
        self._idle: dict[str, str] = {}
        # By pool, in devices: all of each busy worker's, and those that jobs wait for.
        self._wanted: Counter[str] = Counter()
        for report in (each for each in inventory.reports if each.worker.id not in backed_off):
            self._devices[worker_id := report.worker.id] = [device.id for device in report.worker.devices]
            self._kinds[report.kind].append(worker_id)
            if report.pool in self._pools:
                self._idle[worker_id] = report.pool
                if not self._taken.isdisjoint([worker_id, *self._devices[worker_id]]):
                    self._count_as_busy(worker_id)
        # Devices are only ever taken in a round, so what could not be had stays so.
        self._unschedulable: dict[tuple[tuple[Shape, ...], int], UnschedulableReason] = {}

    def decide(self, job: Candidates, may_hold_back: bool = True) -> list[Seat] | Wait:
        """Its seats, or what it waits for. That names no job, as it may be another project's."""
        key = job.shapes, job.gang_size
        if key not in self._unschedulable:
            workers = [self._workers(shape) for shape in job.shapes]
            if seats := _first_free(job, workers, self._unavailable):
                for seat in seats:
                    self._taken.update(seat.device_ids)
                    self._unavailable.update(seat.device_ids)
                    self._count_as_busy(seat.worker_id)
                return seats
            self._unschedulable[key] = self._hold_back(job, workers, may_hold_back)
        if (unschedulable := self._unschedulable[key]) not in job.waits:
            job.waits[unschedulable] = _wait(job, unschedulable)
        return self._await_pool(job) or job.waits[unschedulable]

    def workers_wanted(self) -> dict[str, int]:
        """For each pool: its busy workers, and those that the jobs asked about so far wait for."""
        return {name: -(-self._wanted[name] // pool.device_count) for name, pool in self._pools.items()}

    def _count_as_busy(self, worker_id: str) -> None:
        if pool := self._idle.pop(worker_id, None):
            self._wanted[pool] += self._pools[pool].device_count

    def _await_pool(self, job: Candidates) -> Wait | None:
        for candidate in job.declared:
            if (pool := self._pools.get(candidate.pool)) is None:
                continue
            devices = candidate.device_count if job.gang_size == 1 else job.gang_size * pool.device_count
            if self._wanted[pool.name] + devices <= pool.most_workers * pool.device_count:
                self._wanted[pool.name] += devices
                starting, names = common_pb2.WAIT_REASON_POOL_STARTING, [candidate.device_name]
                return Wait(reason=starting, pool=pool.name, devices=names, worker_count=job.gang_size)
        return None

    def _workers(self, shape: Shape) -> list[WorkerCandidate]:
        if shape.worker:
            return [shape.worker] if shape.worker.worker_id in self._devices else []
        alike = ((worker_id, self._devices[worker_id]) for worker_id in self._kinds[shape.kind])
        return [
            WorkerCandidate(worker_id, tuple(ids[n] for n in shape.places), tuple(ids[n] for n in shape.ready_places))
            for worker_id, ids in alike
        ]

    def _hold_back(
        self, job: Candidates, workers: Sequence[Sequence[WorkerCandidate]], may: bool
    ) -> UnschedulableReason:
        """Without this, a stream of one-GPU jobs would starve a job that needs several at once.

        Jobs end. Another program's memory may never come back, so nothing is kept idle for it.
        """
        kept_for_another = bool(_first_free(job, workers, self._taken))
        in_reach = [
            [worker for worker in each if self._only_jobs_are_in_the_way(worker, shape.device_count)]
            for shape, each in zip(job.shapes, workers, strict=True)
        ]
        if _machines(in_reach) < job.gang_size:
            return UnschedulableReason(kept_for_another, (), _machines(workers) < job.gang_size)
        if may:
            self._unavailable.update(
                device_id for each in in_reach for worker in each for device_id in worker.ready_ids
            )
        return UnschedulableReason(kept_for_another, tuple(index for index, each in enumerate(in_reach) if each), False)

    def _only_jobs_are_in_the_way(self, worker: WorkerCandidate, count: int) -> bool:
        return sum(each in self._taken or each in worker.ready_ids for each in worker.device_ids) >= count


def _machines(workers: Iterable[Iterable[WorkerCandidate]]) -> int:
    """Workers that share their devices count as one."""
    return len(set({worker.worker_id: worker.device_ids for each in workers for worker in each}.values()))


def _first_free(
    job: Candidates, workers: Sequence[Sequence[WorkerCandidate]], unavailable: Collection[str]
) -> list[Seat]:
    # The members of a gang have as many devices each.
    gangs: dict[int, dict[str, list[str]]] = defaultdict(dict)
    for shape, each in zip(job.shapes, workers, strict=True):
        gang = gangs[shape.device_count]
        for worker in each:
            free = [
                one for one in worker.ready_ids if one not in unavailable and not any(one in s for s in gang.values())
            ]
            if len(free) >= shape.device_count and worker.worker_id not in gang:
                gang[worker.worker_id] = free[: shape.device_count]
                if len(gang) == job.gang_size:
                    return [Seat(worker_id=worker_id, device_ids=ids) for worker_id, ids in gang.items()]
    return []


def _wait(job: Candidates, unschedulable: UnschedulableReason) -> Wait:
    def on(reason: common_pb2.WaitReason, candidates: Sequence[Candidate], memory_bytes: int = 0) -> Wait:
        names = dict.fromkeys(map(_name, candidates))
        return Wait(reason=reason, devices=list(names), worker_count=job.gang_size, memory_bytes=memory_bytes)

    if not job.candidates:
        return job.wait
    if unschedulable.kept_for_another:
        return on(common_pb2.WAIT_REASON_DEVICES_RESERVED, job.live)
    if unschedulable.busy:
        return on(common_pb2.WAIT_REASON_DEVICES_BUSY, [job.live[index] for index in unschedulable.busy])
    if unschedulable.too_few_workers:
        return on(common_pb2.WAIT_REASON_TOO_FEW_WORKERS, job.candidates)
    least = min(job.live, key=lambda candidate: candidate.least_free_bytes)
    return on(common_pb2.WAIT_REASON_MEMORY_IN_USE, [least], least.least_free_bytes)


def _name(candidate: Candidate) -> str:
    count, name = candidate.device_count, candidate.device_name
    return f"{count} × {name}" if count > 1 else name
