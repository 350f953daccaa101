"""Keeps what lists are filtered by. A filter narrows a page in SQL, and the messages themselves then decide."""

import hashlib
from collections.abc import Iterable
from typing import Any

from google.protobuf.message import DecodeError
from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select
from sqlalchemy.dialects import postgresql, sqlite

from voxtune.filters import Filter
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.v1.datasets_pb2 import DATASET_STATE_READY, Dataset, DatasetFilter
from voxtune.v1.jobs_pb2 import Job, JobFilter
from voxtune.v1.models_pb2 import Model
from voxtune_orchestrator.state.resources import DATASET, JOB, MODEL, Kind
from voxtune_orchestrator.state.tables import listings

Resource = Job | Dataset | Model
ROWS_AT_ONCE = 2000


def list_resource(connection: Connection, kind: Kind, project: str, resource: Resource) -> None:
    number = connection.scalar(select(kind.table.c.number).where(kind.table.c.id == resource.id))
    unlist_resource(connection, resource.id)
    connection.execute(insert(listings).values(_listing(kind, project, number, resource)))


def unlist_resource(connection: Connection, resource_id: str) -> None:
    connection.execute(delete(listings).where(listings.c.id == resource_id))


def list_unlisted(connection: Connection) -> bool:
    """Those that an earlier release made. Returns whether there may be more."""
    adding, more = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert, False
    for kind in (JOB, DATASET, MODEL):
        listed = select(listings.c.id).where(listings.c.id == kind.table.c.id).exists()
        ids = select(kind.table.c.id).where(~listed, kind.table.c.id.startswith(kind.id_prefix)).limit(ROWS_AT_ONCE)
        rows = connection.execute(select(kind.table).where(kind.table.c.id.in_(list(connection.scalars(ids))))).all()
        if rows:
            values = [_listing(kind, row.project, row.number, _if_readable(kind, row)) | {"id": row.id} for row in rows]
            connection.execute(adding(listings).on_conflict_do_nothing(), values)
        more |= len(rows) == ROWS_AT_ONCE
    return more


def resource_in(kind: Kind, row: Row[Any]) -> Resource:
    if kind is MODEL:
        return ModelSource.FromString(row.source).model
    return Job.FromString(row.job) if kind is JOB else Dataset.FromString(row.message)


def _if_readable(kind: Kind, row: Row[Any]) -> Resource:
    """One damaged row must not keep the server from starting."""
    try:
        return resource_in(kind, row)
    except DecodeError:
        return Dataset()


def conditions(kind: Kind, wanted: Filter) -> tuple[list[ColumnElement[bool]], list[ColumnElement[bool]]]:
    """On the kind's own table, and on the listings."""
    own, facts = list[ColumnElement[bool]](), [("label", *pair) for pair in wanted.labels.items()]
    tags: list[tuple[str, ...]] = [*facts]
    if isinstance(wanted, DatasetFilter):
        if len(ready := {state == DATASET_STATE_READY for state in wanted.states}) == 1:
            own.append(kind.table.c.stored.is_not(None) if ready.pop() else kind.table.c.stored.is_(None))
    else:
        tags.append(("trainer", wanted.trainer))
    if isinstance(wanted, JobFilter):
        own += [kind.table.c.state.in_(wanted.states)] if wanted.states else []
        tags += [("base", wanted.base.lower()), ("dataset", wanted.dataset)]
    listed = [listings.c.tags.contains(_tag(each)) for each in tags if each[-1] or each[0] == "label"]
    return own, listed + [listings.c.name.contains(wanted.name.casefold(), autoescape=True)] * bool(wanted.name)


def _listing(kind: Kind, project: str, number: int | None, resource: Resource) -> dict[str, Any]:
    tags: list[tuple[str, ...]] = [("label", *pair) for pair in resource.labels.items()]
    if isinstance(resource, Model):
        tags.append(("trainer", resource.trainer))
    elif isinstance(resource, Job):
        spec = resource.spec
        datasets = (each.dataset_id for sets in (spec.training_sets, spec.evaluation_sets) for each in sets)
        tags += [("trainer", spec.trainer), ("base", resource.plan.base.lower())]
        tags += [("dataset", each) for each in (*datasets, *resource.dataset_names.values())]
    place = {"id": resource.id, "project": project, "kind": kind.noun, "number": number}
    return place | {"name": resource.name.casefold(), "tags": " ".join(map(_tag, tags))}


def _tag(words: Iterable[str]) -> str:
    return hashlib.sha256(repr(tuple(words)).encode()).hexdigest()[:10]
