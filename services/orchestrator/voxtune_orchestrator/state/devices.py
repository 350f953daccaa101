"""Who holds which device."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, insert, select, update

from voxtune.internal.v1.fleet_pb2 import WorkerReport
from voxtune_orchestrator.state.database import now
from voxtune_orchestrator.state.tables import reservations, tasks

# Long enough for a worker's reports to show the process that a call has started.
CLAIM_SECONDS = 5


@dataclass(frozen=True)
class Holder:
    worker_id: str
    # Both are None for inference.
    task_id: str | None
    project: str | None
    held_until: float | None
    # False once inference's claim has lapsed. The row then only tells which worker may still have a model there.
    active: bool

    def has_model_on(self, device_id: str, report: WorkerReport) -> bool:
        """Whether this live worker is the holder, and has not let its model go."""
        return report.worker.id == self.worker_id and (self.active or device_id in report.busy_device_ids)


def pool_claim(pool: str) -> str:
    """What inference reserves in a device's place while it waits for a pool, so that every replica sees the need."""
    return f"pool/{pool}"


def holders(connection: Connection, *conditions: ColumnElement[bool]) -> dict[str, Holder]:
    time = now(connection)
    rows = connection.execute(select(reservations, tasks.c.project).outerjoin(tasks).where(*conditions))
    return {
        row.device_id: Holder(
            row.worker_id, row.task_id, row.project, row.held_until, bool(row.task_id) or row.held_until > time
        )
        for row in rows
    }


def holders_of(connection: Connection, device_ids: Collection[str]) -> tuple[dict[str, Holder], float]:
    """With the time at which they held them."""
    return holders(connection, reservations.c.device_id.in_(device_ids)), now(connection)


def reserve_for_inference(connection: Connection, worker_id: str, device_id: str, evicted: Holder | None) -> float:
    """Returns the time. Raises IntegrityError if a job has the device, or another worker has claimed it anew."""
    row, values = reservations.c, {"worker_id": worker_id, "held_until": now(connection) + CLAIM_SECONDS}
    open_to_us = row.worker_id == worker_id
    if evicted:
        open_to_us |= (row.worker_id == evicted.worker_id) & (row.held_until == evicted.held_until)
    take_over = update(reservations).where(row.device_id == device_id, row.task_id.is_(None), open_to_us)
    if not connection.execute(take_over.values(values)).rowcount:
        connection.execute(insert(reservations).values(device_id=device_id, **values))
    return now(connection)
