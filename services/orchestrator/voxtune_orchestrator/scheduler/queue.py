"""The queue and where each of its tasks could run, as a replica remembers them between rounds.

Both are checked against their sources in every round, so a round costs little where nothing has changed.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, select

from voxtune.internal.v1.fleet_pb2 import Candidate, FindCandidatesRequest, ListWorkersResponse
from voxtune.v1.common_pb2 import WAIT_REASON_NO_WORKER, Wait
from voxtune.v1.jobs_pb2 import JOB_STATE_QUEUED
from voxtune_common.hardware.preference import names_devices
from voxtune_orchestrator.fleet import Fleet
from voxtune_orchestrator.scheduler.placement import Candidates
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.database import now
from voxtune_orchestrator.state.tasks import Task, find_tasks

TASKS_PER_READ = 500


@dataclass(frozen=True)
class Queued:
    """What a round asks of a task, taken out of its messages once."""

    task: Task
    last_sequence: int
    service: str
    wait: Wait
    out_of_memory: bool
    in_slot: bool
    has_model: bool
    names_devices: bool
    # The same for tasks that could run in the same places.
    digest: bytes

    @classmethod
    def of(cls, task: Task) -> "Queued":
        planned, job = task.planned_stage, task.job
        planned.plan.ClearField("notes")
        planned.plan.ClearField("typed_notes")
        return cls(
            task,
            job.last_sequence,
            task.stage.service,
            job.wait,
            task.record.out_of_memory,
            task.stage_kind.in_slot,
            bool(job.model_id),
            names_devices(task.record.demand.placement),
            hashlib.sha256(planned.SerializeToString(deterministic=True)).digest(),
        )


def read_queue(connection: Connection, known: Mapping[str, Queued]) -> tuple[dict[str, Queued], float]:
    """The tasks that may start, in order, and the database's time."""
    tasks = tables.tasks.c
    ready = select(tasks.id, tasks.last_sequence).where(
        tasks.state == JOB_STATE_QUEUED, tasks.due_at <= now(connection)
    )
    rows = connection.execute(ready.order_by(tasks.priority.desc(), tasks.number)).all()
    queue = {task_id: known.get(task_id) for task_id, _ in rows}
    changed = [task_id for task_id, last in rows if not (seen := queue[task_id]) or seen.last_sequence != last]
    for start in range(0, len(changed), TASKS_PER_READ):
        these = changed[start : start + TASKS_PER_READ]
        found = find_tasks(connection, these)
        for task_id in these:
            task = found.get(task_id)
            can_start = task and task.job.state == JOB_STATE_QUEUED and task.stage_kind.work
            queue[task_id] = Queued.of(task) if task and can_start else None
    return {task_id: each for task_id, each in queue.items() if each}, now(connection)


class CandidateCache:
    """An answer holds for as long as its service has the same kinds of worker, however many come and go."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._answers: dict[bytes, tuple[object, Candidates]] = {}
        self._kinds: dict[str, frozenset[str]] = {}
        self._members: dict[str, dict[str, str]] = {}
        self._pools: list[str] = []
        self._pool_slots: dict[str, list[Candidate]] = {}

    def update(self, inventory: ListWorkersResponse, queue: Mapping[str, Queued]) -> None:
        self._members = defaultdict(dict)
        for report in inventory.reports:
            self._members[report.worker.service][report.worker.id] = report.kind
        self._kinds = {service: frozenset(members.values()) for service, members in self._members.items()}
        self._pools = [pool.name for pool in inventory.pools]
        self._pool_slots = defaultdict(list)
        # A slot needs no GPU, so a pool without one is woken first.
        for pool in sorted(inventory.pools, key=lambda each: not each.cpu_only):
            if pool.most_workers and not self._pool_slots[pool.service]:
                slot = Candidate(pool=pool.name, device_count=1, device_name=f"the {pool.service} service")
                self._pool_slots[pool.service].append(slot)
        wanted = {each.digest for each in queue.values()}
        self._answers = {digest: answer for digest, answer in self._answers.items() if digest in wanted}

    def get(self, queued: Queued) -> Candidates | None:
        if queued.in_slot:
            slots = [_slot(worker_id, queued.service) for worker_id in self._members[queued.service]]
            return Candidates(
                slots or self._pool_slots[queued.service], Wait(reason=WAIT_REASON_NO_WORKER, service=queued.service)
            )
        fleet_then, found = self._answers.get(queued.digest, (None, None))
        return found if fleet_then == self._fleet_for(queued) else None

    async def ask(self, queued: Queued) -> Candidates:
        answer = await self._fleet.hardware("FindCandidates", FindCandidatesRequest(stage=queued.task.planned_stage))
        wait = answer.wait if answer.HasField("wait") else Wait(refusal=answer.waiting_for)
        found = Candidates(answer.candidates, wait, queued.task.gang_size)
        self._answers[queued.digest] = self._fleet_for(queued), found
        return found

    def _fleet_for(self, queued: Queued) -> object:
        return self._members[queued.service] if queued.names_devices else (self._kinds.get(queued.service), self._pools)


def _slot(worker_id: str, service: str) -> Candidate:
    """A worker has one slot, which has the worker's id."""
    ids = [worker_id]
    return Candidate(
        worker_id=worker_id, device_ids=ids, ready_device_ids=ids, device_count=1, device_name=f"the {service} service"
    )
