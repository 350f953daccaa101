"""What jobs, datasets and models have in common: ids, a project, pages, and a folder in the object store."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp
from sqlalchemy import ColumnElement, Connection, Row, Table, delete, insert, select

from voxtune.errors import NotFound
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.database import now

DEFAULT_PAGE_SIZE = 100
MAX_PAGE_SIZE = 1000
MAX_PAGE_BYTES = 3 * 2**20
# An attempt that was given up may write for a little while yet.
SECOND_SWEEP_SECONDS = 3600


@dataclass(frozen=True)
class Kind:
    noun: str
    id_prefix: str
    table: Table

    def new_id(self) -> str:
        return f"{self.id_prefix}{secrets.token_hex(6)}"

    def folder(self, project: str, resource_id: str) -> str:
        return f"projects/{project}/{self.noun}s/{resource_id}"

    def find(self, connection: Connection, project: str, resource_id: str, *, lock: bool = False) -> Row[Any]:
        """Another project's resource looks exactly like one that does not exist."""
        query = select(self.table).where(self._of(project), self.table.c.id == resource_id)
        if row := connection.execute(query.with_for_update() if lock else query).first():
            return row
        raise NotFound(f"There is no {self.noun} {resource_id[:80]!r}. See `voxtune {self.noun}s list`.")

    def requested_before(self, connection: Connection, project: str, request_id: str) -> Row[Any] | None:
        if not request_id:
            return None
        return connection.execute(
            select(self.table).where(self._of(project), self.table.c.request_id == request_id)
        ).first()

    def page(
        self,
        connection: Connection,
        project: str,
        size: int,
        before: int | None,
        own: Sequence[ColumnElement[bool]] = (),
        listed: Sequence[ColumnElement[bool]] = (),
    ) -> tuple[list[Row[Any]], bool]:
        """Newest first, and whether there are more. The conditions are on this table, and on the listings."""
        listings, number, size = tables.listings, self.table.c.number, page_size(size)
        query = select(*(column for column in self.table.c if column.name != "record")).where(*own)
        if listed:
            number = listings.c.number
            query = query.join_from(listings, self.table, listings.c.id == self.table.c.id)
            query = query.where(listings.c.project == project, listings.c.kind == self.noun, *listed)
        else:
            query = query.where(self._of(project))
        query = query.order_by(number.desc()).limit(size + 1)
        rows = connection.execute(query if before is None else query.where(number < before)).all()
        taken: list[Row[Any]] = []
        total = 0
        for row in rows[:size]:
            total += sum(len(value) for value in row if isinstance(value, bytes))
            if taken and total > MAX_PAGE_BYTES:
                break
            taken.append(row)
        return taken, len(taken) < len(rows)

    def _of(self, project: str) -> ColumnElement[bool]:
        in_project = self.table.c.project == project
        return in_project & (self.table.c.kind == self.noun) if self.table is tables.tasks else in_project


JOB = Kind("job", "job-", tables.tasks)
EVALUATION = Kind("evaluation", "eval-", tables.tasks)
EXPORT = Kind("export", "export-", tables.tasks)
DATASET = Kind("dataset", "ds-", tables.datasets)
MODEL = Kind("model", "model-", tables.models)


def page_size(asked: int) -> int:
    return min(asked or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)


def timestamp(seconds: float) -> Timestamp:
    stamp = Timestamp()
    stamp.FromMilliseconds(round(seconds * 1000))
    return stamp


def throw_away(connection: Connection, prefix: str, *, twice: bool = False) -> None:
    """Have a folder removed once this transaction has committed."""
    delays = (0, SECOND_SWEEP_SECONDS) if twice else (0,)
    connection.execute(insert(tables.trash), [{"prefix": prefix, "due_at": now(connection) + each} for each in delays])


def throw_away_later(connection: Connection, prefix: str, seconds: float = SECOND_SWEEP_SECONDS) -> None:
    """Have a folder removed in a while, unless `reprieve` is called first."""
    connection.execute(insert(tables.trash).values(prefix=prefix, due_at=now(connection) + seconds))


def reprieve(connection: Connection, prefix: str) -> bool:
    """False if it is too late."""
    trash = tables.trash
    waiting = delete(trash).where(trash.c.prefix == prefix, trash.c.due_at > now(connection))
    return bool(connection.execute(waiting).rowcount)
