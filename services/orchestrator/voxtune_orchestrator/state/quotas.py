"""The quotas that SQL can count. Each is checked under its project's lock, so it holds over all replicas."""

import secrets

from sqlalchemy import Connection, delete, func, insert, select, text, update

from voxtune.errors import OverQuota
from voxtune.v1.jobs_pb2 import JOB_STATE_QUEUED
from voxtune_orchestrator.state.database import now
from voxtune_orchestrator.state.resources import JOB
from voxtune_orchestrator.state.tables import inference_calls, tasks
from voxtune_orchestrator.state.usage import devices_held


def require_room_in_queue(connection: Connection, project: str, most: int | None) -> None:
    if most is not None:
        _lock(connection, project)
        queued = (tasks.c.state == JOB_STATE_QUEUED) & (tasks.c.project == project) & (tasks.c.kind == JOB.noun)
        if (connection.scalar(select(func.count()).where(queued)) or 0) >= most:
            raise OverQuota(f"The project's quota max_queued_jobs is {most:,}. Wait for a job to start, or cancel one.")


def may_take_devices(connection: Connection, project: str, count: int, most: int | None) -> bool:
    if most is None:
        return True
    _lock(connection, project)
    return devices_held(connection)[project] + count <= most


def open_call(connection: Connection, project: str, most: int, seconds: float) -> str:
    """It counts for so long unless it is renewed, so a replica that dies keeps no place."""
    _lock(connection, project)
    own = inference_calls.c.project == project
    connection.execute(delete(inference_calls).where(own, inference_calls.c.held_until < now(connection)))
    if (connection.scalar(select(func.count()).where(own)) or 0) >= most:
        raise OverQuota(f"The project's quota max_inference_calls is {most:,} at once. Try again when one has ended.")
    call_id = secrets.token_hex(8)
    connection.execute(
        insert(inference_calls).values(id=call_id, project=project, held_until=now(connection) + seconds)
    )
    return call_id


def renew_call(connection: Connection, call_id: str, seconds: float) -> None:
    this = inference_calls.c.id == call_id
    connection.execute(update(inference_calls).where(this).values(held_until=now(connection) + seconds))


def close_call(connection: Connection, call_id: str) -> None:
    connection.execute(delete(inference_calls).where(inference_calls.c.id == call_id))


def _lock(connection: Connection, project: str) -> None:
    """SQLite has one writer anyway."""
    if connection.dialect.name == "postgresql":
        connection.execute(text("SELECT pg_advisory_xact_lock(1, hashtext(:project))"), {"project": project})
