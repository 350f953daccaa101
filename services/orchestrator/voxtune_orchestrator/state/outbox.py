"""Webhooks wait here, from the transaction that caused them until their targets have accepted them."""

import json
import secrets
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from voxtune.v1.datasets_pb2 import Dataset
from voxtune.v1.jobs_pb2 import Job, JobState
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.database import now, webhook_targets
from voxtune_orchestrator.state.resources import timestamp
from voxtune_orchestrator.state.tables import outbox


def announce_job(connection: Connection, project: str, job: Job) -> None:
    ending = JobState.Name(job.state).removeprefix("JOB_STATE_").lower()
    facts = {"trainer": job.spec.trainer, "model_id": job.model_id, "failure": job.failure.message}
    _announce(connection, project, f"job.{ending}", job, facts)


def announce_dataset(connection: Connection, dataset_id: str, failure: str | None = None) -> None:
    table = tables.datasets.c
    if row := connection.execute(select(table.project, table.message).where(table.id == dataset_id)).first():
        dataset, kind = Dataset.FromString(row.message), "dataset.ready" if failure is None else "dataset.failed"
        facts = {"parent_id": dataset.parent_id or dataset.transcribed_from, "failure": failure or ""}
        _announce(connection, row.project, kind, dataset, facts)


def _announce(connection: Connection, project: str, kind: str, about: Job | Dataset, facts: Mapping[str, str]) -> None:
    if targets := webhook_targets(connection, project):
        data = {"id": about.id, "project": project, "name": about.name, "labels": dict(about.labels), **facts}
        payload = json.dumps({"type": kind, "timestamp": timestamp(now(connection)).ToJsonString(), "data": data})
        row = {"message_id": f"msg_{secrets.token_hex(12)}", "payload": payload, "tries": 0}
        row |= {"made_at": now(connection), "due_at": now(connection)}
        connection.execute(insert(outbox), [row | {"target": target} for target in targets])


def due_targets(connection: Connection) -> list[str]:
    return list(connection.scalars(select(outbox.c.target).where(outbox.c.due_at <= now(connection)).distinct()))


def claim(connection: Connection, target: str, count: int, seconds: float) -> list[Row[Any]]:
    """No other replica sends these for so long. If this one dies, they are due again after that."""
    due = select(outbox).where(outbox.c.target == target, outbox.c.due_at <= now(connection)).order_by(outbox.c.number)
    rows = connection.execute(due.limit(count).with_for_update(skip_locked=True)).all()
    these = outbox.c.number.in_([row.number for row in rows])
    connection.execute(update(outbox).where(these).values(due_at=now(connection) + seconds, tries=outbox.c.tries + 1))
    return list(rows)


def settle(connection: Connection, number: int, again_in: float | None) -> None:
    this = outbox.c.number == number
    if again_in is None:
        connection.execute(delete(outbox).where(this))
    else:
        connection.execute(update(outbox).where(this).values(due_at=now(connection) + again_in))
