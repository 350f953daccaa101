"""A task's row while a transaction works on it, with its events."""

import contextlib
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update

from voxtune.internal.v1.fleet_pb2 import PlannedStage
from voxtune.internal.v1.stored_pb2 import StoredCheckpoint
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune.v1 import jobs_pb2
from voxtune.v1.common_pb2 import Failure, Wait
from voxtune.v1.jobs_pb2 import (
    JOB_STATE_CANCELLING,
    JOB_STATE_FAILED,
    JOB_STATE_QUEUED,
    JOB_STATE_RUNNING,
    Job,
    JobEvent,
    JobState,
    QueueReason,
    StageReport,
    StateChange,
)
from voxtune.v1.settings_pb2 import StagePlan
from voxtune_common.stage_kinds import StageKindInfo, kind_of
from voxtune_common.storage.checkpoint_manifest import folder_of
from voxtune_common.waits import waiting_for
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.database import now
from voxtune_orchestrator.state.listings import list_resource, unlist_resource
from voxtune_orchestrator.state.outbox import announce_dataset, announce_job
from voxtune_orchestrator.state.resources import DATASET, JOB, throw_away, timestamp
from voxtune_orchestrator.state.usage import close_record

LEASED = (JOB_STATE_RUNNING, JOB_STATE_CANCELLING)
UNFINISHED = (JOB_STATE_QUEUED, *LEASED)
QUEUE_DETAILS = {
    jobs_pb2.QUEUE_REASON_CREATED: "",
    jobs_pb2.QUEUE_REASON_NEXT_STAGE: "next stage",
    jobs_pb2.QUEUE_REASON_RESUMED: "resumed",
    jobs_pb2.QUEUE_REASON_RETRY: "trying again",
    jobs_pb2.QUEUE_REASON_WORKER_STOPPING: "its worker is shutting down",
    jobs_pb2.QUEUE_REASON_OUT_OF_MEMORY: "it ran out of memory",
}


class Task:
    """Change it inside `editing`, which holds the row's lock: that is what numbers the events without gaps."""

    def __init__(self, connection: Connection, row: Row[Any]) -> None:
        self.connection = connection
        self.id: str = row.id
        self.project: str = row.project
        self.kind: str = row.kind
        self.due_at: float = row.due_at
        self.updates_seen: int = row.updates_seen
        self.job, self.record = Job.FromString(row.job), TaskRecord.FromString(row.record)
        self._events: list[JobEvent] = []
        # A replica of release 0.1.0 changes only the words.
        if self.job.HasField("wait") and waiting_for(self.job.wait) != self.job.waiting_for:
            self.job.ClearField("wait")

    @property
    def stages(self) -> list[StagePlan]:
        return [*self.job.plan.stages, *self.job.plan.listening_stages]

    @property
    def stage(self) -> StagePlan:
        return self.stages[self.record.stage]

    @property
    def stage_kind(self) -> StageKindInfo:
        return kind_of(self.stage)

    @property
    def planned_stage(self) -> PlannedStage:
        return PlannedStage(demand=self.record.demand, plan=self.job.plan, stage=self.record.stage)

    @property
    def gang_size(self) -> int:
        """How many workers the current stage takes."""
        return max(1, self.record.demand.placement.worker_count) if self.stage_kind.trains else 1

    @property
    def folder(self) -> str:
        return f"projects/{self.project}/{self.kind}s/{self.id}"

    def report(self) -> StageReport:
        """The current stage's."""
        found = next((report for report in self.job.reports if report.name == self.stage.name), None)
        return self.job.reports.add(name=self.stage.name) if found is None else found

    def emit(self, **what: Any) -> None:
        self._events.append(JobEvent(attempt=self.job.attempt, stage=self.stage.name, **what))

    def move(self, state: JobState, detail: str = "", lease: float = 0) -> None:
        """To any state but QUEUED."""
        self._change(StateChange(state=state, detail=detail), lease)

    def queue(self, reason: QueueReason, pause: float = 0) -> None:
        """It may start after `pause` seconds."""
        self._change(StateChange(state=JOB_STATE_QUEUED, queue_reason=reason, detail=QUEUE_DETAILS[reason]), pause)

    def wait_for(self, wait: Wait) -> None:
        """For a task that is queued."""
        self.job.wait.CopyFrom(wait)
        self.job.waiting_for = waiting_for(wait)
        change = StateChange(state=JOB_STATE_QUEUED, queue_reason=jobs_pb2.QUEUE_REASON_WAITING, wait=wait)
        change.detail = f"waiting for {self.job.waiting_for}"
        self.emit(state=change)

    def fail(self, failure: Failure) -> None:
        self.job.failure.CopyFrom(failure)
        self.move(JOB_STATE_FAILED, failure.message)

    def use(self, resource_ids: Iterable[str]) -> None:
        if rows := [{"task_id": self.id, "resource_id": each} for each in set(resource_ids)]:
            self.connection.execute(insert(tables.uses), rows)

    def take_event_rows(self) -> list[dict[str, Any]]:
        job, rows = self.job, []
        if self._events:
            job.update_time.CopyFrom(timestamp(now(self.connection)))
        for event in self._events:
            event.sequence = job.last_sequence = job.last_sequence + 1
            event.time.CopyFrom(job.update_time)
            rows.append({"task_id": self.id, "sequence": event.sequence, "message": event.SerializeToString()})
        self._events = []
        return rows

    def _change(self, change: StateChange, due_in: float) -> None:
        if self.job.state in LEASED and change.state not in LEASED:
            self.job.device_seconds += close_record(self.connection, self.id, self.due_at)
        if change.state != JOB_STATE_CANCELLING:
            self.due_at = now(self.connection) + due_in
        if change.state not in LEASED:
            self.connection.execute(delete(tables.reservations).where(tables.reservations.c.task_id == self.id))
            self.job.ClearField("progress")
        self.job.state, self.job.stage, self.job.waiting_for = change.state, self.stage.name, ""
        self.job.ClearField("wait")
        self.emit(state=change)
        if change.state == JOB_STATE_RUNNING and self.job.attempt == 1:
            self.job.start_time.CopyFrom(timestamp(now(self.connection)))
        if change.state in UNFINISHED:
            self.job.ClearField("end_time")
        else:
            self._end()

    def _end(self) -> None:
        self.job.end_time.CopyFrom(timestamp(now(self.connection)))
        if self.kind == JOB.noun:
            announce_job(self.connection, self.project, self.job)
        elif self.kind == DATASET.noun and self.job.state == JOB_STATE_FAILED:
            announce_dataset(self.connection, self.id, self.job.failure.message)


def save_tasks(connection: Connection, tasks: Collection[Task]) -> None:
    if events := [row for task in tasks for row in task.take_event_rows()]:
        connection.execute(insert(tables.events), events)
    if rows := [
        _columns(task.job, task.record)
        | {"saved_id": task.id, "due_at": task.due_at, "updates_seen": task.updates_seen}
        for task in tasks
    ]:
        connection.execute(update(tables.tasks).where(tables.tasks.c.id == bindparam("saved_id")), rows)


def find_tasks(connection: Connection, task_ids: Collection[str], *, lock: bool = False) -> dict[str, Task]:
    # Locks are taken in one order, so that two replicas cannot each wait for the other.
    query = select(tables.tasks).where(tables.tasks.c.id.in_(task_ids)).order_by(tables.tasks.c.id)
    return {row.id: Task(connection, row) for row in connection.execute(query.with_for_update() if lock else query)}


def find_task(connection: Connection, task_id: str, *, lock: bool = False) -> Task | None:
    return find_tasks(connection, [task_id], lock=lock).get(task_id)


def unchanged(connection: Connection, seen: Task) -> Task | None:
    """The task with its lock, unless a user or another replica has got there first."""
    task = find_task(connection, seen.id, lock=True)
    return task if task and task.job.last_sequence == seen.job.last_sequence else None


@contextlib.contextmanager
def editing(task: Task) -> Iterator[Task]:
    """For a task that was read with its lock."""
    yield task
    save_tasks(task.connection, [task])


def create_task(
    connection: Connection, kind: str, project: str, job: Job, record: TaskRecord, request_id: str = ""
) -> Task:
    job.create_time.CopyFrom(timestamp(now(connection)))
    values: dict[str, Any] = {"id": job.id, "project": project, "request_id": request_id or None, "kind": kind}
    values |= _columns(job, record) | {"due_at": 0, "updates_seen": 0}
    row = connection.execute(insert(tables.tasks).values(values).returning(tables.tasks)).one()
    with editing(Task(connection, row)) as task:
        task.queue(jobs_pb2.QUEUE_REASON_CREATED)
    if kind == JOB.noun:
        list_resource(connection, JOB, project, job)
    return task


def delete_task(connection: Connection, task_id: str) -> None:
    """Its events, logs and reservations go with it, and a worker that still runs it is told to give up."""
    connection.execute(delete(tables.tasks).where(tables.tasks.c.id == task_id))
    close_record(connection, task_id)
    unlist_resource(connection, task_id)


def kept_checkpoints(connection: Connection, task_id: str) -> list[StoredCheckpoint]:
    table = tables.checkpoints
    rows = connection.scalars(select(table.c.stored).where(table.c.task_id == task_id).order_by(table.c.number))
    return [StoredCheckpoint.FromString(row) for row in rows]


def drop_checkpoints(connection: Connection, task_id: str, checkpoint_ids: Collection[str]) -> None:
    """A folder that two of them share goes with the last."""
    table, before = tables.checkpoints, kept_checkpoints(connection, task_id)
    connection.execute(delete(table).where(table.c.task_id == task_id, table.c.id.in_(checkpoint_ids)))
    needed = {folder_of(stored) for stored in before if stored.checkpoint.id not in checkpoint_ids}
    for folder in sorted(set(map(folder_of, before)) - needed):
        throw_away(connection, folder)


def _columns(job: Job, record: TaskRecord) -> dict[str, Any]:
    return {
        "state": job.state,
        "priority": job.spec.priority,
        "last_sequence": job.last_sequence,
        "job": job.SerializeToString(),
        "record": record.SerializeToString(),
    }
