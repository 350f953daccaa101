"""The schema. A change here needs a migration. Times are seconds since 1970 on the database's clock."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    UniqueConstraint,
)

metadata = MetaData(naming_convention={"uq": "%(table_name)s_%(column_0_N_name)s_key", "ix": "ix_%(column_0_label)s"})

# SQLite counts up only in a column of exactly this type, which there has 64 bits.
Counter = BigInteger().with_variant(Integer(), "sqlite")


def _resource(name: str, *columns: Any) -> Table:
    return Table(
        name,
        metadata,
        Column("number", Counter, primary_key=True),
        Column("id", String, nullable=False, unique=True),
        Column("project", String, nullable=False),
        Column("request_id", String),
        *columns,
        UniqueConstraint("project", "request_id"),
        Index(f"{name}_by_project", "project", "number"),
    )


def _task_id(**options: Any) -> Column[str]:
    return Column("task_id", ForeignKey("tasks.id", ondelete="CASCADE"), **options)


# Long work of any kind: a job, a dataset's preparation (under the dataset's id) or an evaluation.
tasks = _resource(
    "tasks",
    Column("kind", String, nullable=False),
    Column("state", Integer, nullable=False, index=True),
    Column("priority", Integer, nullable=False),
    Column("last_sequence", BigInteger, nullable=False),
    # While it runs, when its lease ends. While it is queued, when it may next start. Afterwards, when it ended.
    Column("due_at", Double, nullable=False),
    Column("updates_seen", BigInteger, nullable=False),
    Column("job", LargeBinary, nullable=False),
    Column("record", LargeBinary, nullable=False),
)
datasets = _resource("datasets", Column("message", LargeBinary, nullable=False), Column("stored", LargeBinary))
models = _resource("models", Column("source", LargeBinary, nullable=False))

events = Table(
    "events",
    metadata,
    _task_id(primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("message", LargeBinary, nullable=False),
)
logs = Table(
    "logs",
    metadata,
    Column("number", Counter, primary_key=True),
    _task_id(nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("text", String, nullable=False),
    Index("logs_by_task", "task_id", "number"),
)
checkpoints = Table(
    "checkpoints",
    metadata,
    Column("number", Counter, primary_key=True),
    _task_id(nullable=False, index=True),
    Column("id", String, nullable=False),
    Column("stored", LargeBinary, nullable=False),
)
artifacts = Table(
    "artifacts",
    metadata,
    _task_id(primary_key=True),
    Column("path", String, primary_key=True),
    Column("stored", LargeBinary, nullable=False),
)
# The datasets and models that a task reads.
uses = Table("uses", metadata, _task_id(primary_key=True), Column("resource_id", String, primary_key=True, index=True))

# The primary key is what keeps two services off one GPU. A row without a task is inference's.
reservations = Table(
    "reservations",
    metadata,
    Column("device_id", String, primary_key=True),
    _task_id(index=True),
    Column("worker_id", String, nullable=False),
    # When inference's claim lapses; or the lease of a worker in a gang that it does not lead.
    Column("held_until", Double),
)
uploads = Table(
    "uploads",
    metadata,
    Column("project", String, primary_key=True),
    Column("sha256", String, primary_key=True),
    Column("size_bytes", BigInteger, nullable=False),
    Column("used_at", Double, nullable=False, index=True),
)
# Folders of the object store to remove. With a task, only the checkpoints in it that the task does not keep.
trash = Table(
    "trash",
    metadata,
    Column("number", Counter, primary_key=True),
    Column("prefix", String, nullable=False),
    Column("due_at", Double, nullable=False, index=True),
    _task_id(index=True),
)
# One row for each attempt that held devices. It outlives its task.
usage = Table(
    "usage",
    metadata,
    Column("number", Counter, primary_key=True),
    *(Column(name, String, nullable=False) for name in ("project", "task_id", "name", "service", "device_name")),
    Column("device_count", Integer, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("ended_at", Double, index=True),
    Index("usage_by_project", "project", "number"),
)
# Webhooks that their targets have yet to accept.
outbox = Table(
    "outbox",
    metadata,
    Column("number", Counter, primary_key=True),
    *(Column(name, String, nullable=False) for name in ("message_id", "target", "payload")),
    Column("tries", Integer, nullable=False),
    Column("made_at", Double, nullable=False),
    Column("due_at", Double, nullable=False, index=True),
)
# What lists are filtered by, for each job, dataset and model. The rows are narrow, so a filter reads no messages.
listings = Table(
    "listings",
    metadata,
    Column("id", String, primary_key=True),
    Column("number", BigInteger, nullable=False),
    *(Column(name, String, nullable=False) for name in ("project", "kind", "name", "tags")),
    Index("listings_by_project", "project", "kind", "number"),
)
# The open calls of projects that have a quota on them.
inference_calls = Table(
    "inference_calls",
    metadata,
    Column("id", String, primary_key=True),
    Column("project", String, nullable=False),
    Column("held_until", Double, nullable=False),
)
