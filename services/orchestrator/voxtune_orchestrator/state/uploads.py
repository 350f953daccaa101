"""Which files a project has uploaded. They go a week after their last use, or with what was made of them."""

import re
from collections.abc import Collection, Iterator, Sequence

from google.protobuf.timestamp_pb2 import Timestamp
from sqlalchemy import ColumnElement, Connection, case, select, update
from sqlalchemy.dialects import postgresql, sqlite

from voxtune.errors import InvalidInput, NotFound
from voxtune.files import check_relative
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.v1.common_pb2 import File
from voxtune_common.storage.uploads import UPLOADS_FOLDER
from voxtune_orchestrator.state.database import now
from voxtune_orchestrator.state.resources import DATASET
from voxtune_orchestrator.state.tables import tasks, uploads
from voxtune_orchestrator.state.tasks import UNFINISHED

KEEP_SECONDS = 7 * 24 * 3600
# How long after an upload its sender may be about to name it.
NAMING_SECONDS = 3600
HASHES_PER_QUERY = 5000


def check_sha256(sha256: str) -> None:
    if not re.fullmatch("[0-9a-f]{64}", sha256):
        raise InvalidInput(f"{sha256[:80]!r} is not a SHA-256 in lower-case hex.")


def upload_key(project: str, sha256: str) -> str:
    return f"projects/{project}/{UPLOADS_FOLDER}/{sha256}"


def partial_folder(project: str) -> str:
    return f"projects/{project}/partial-uploads"


def touch_uploads(connection: Connection, project: str, hashes: Collection[str]) -> dict[str, int]:
    """The sizes of those that the project has. Asking counts as a use, so they are still there for the next call."""
    sizes: dict[str, int] = {}
    for sha256 in hashes:
        check_sha256(sha256)
    for these in _in_batches(project, hashes):
        connection.execute(update(uploads).where(these).values(used_at=now(connection)))
        sizes |= {row.sha256: row.size_bytes for row in connection.execute(select(uploads).where(these))}
    return sizes


def release_uploads(connection: Connection, project: str, hashes: Collection[str], made: Timestamp) -> None:
    """Let go of the files of something that was made at that time. Those that were used since get an hour more."""
    if is_preparing(connection, project):
        return
    used_at, shortened = uploads.c.used_at, KEEP_SECONDS - NAMING_SECONDS
    released = case((used_at <= (made.ToMilliseconds() + 1) / 1000, 0.0), else_=used_at - shortened)
    for these in _in_batches(project, hashes):
        connection.execute(update(uploads).where(these, used_at > now(connection) - shortened).values(used_at=released))


def release_all_uploads(connection: Connection, project: str) -> None:
    """A client that was about to name one is told that it is missing, and sends it again."""
    if not is_preparing(connection, project):
        connection.execute(update(uploads).where(uploads.c.project == project).values(used_at=0))


def is_preparing(connection: Connection, project: str) -> bool:
    """A dataset that is being prepared might read any upload."""
    preparing = (tasks.c.project == project) & (tasks.c.kind == DATASET.noun) & tasks.c.state.in_(UNFINISHED)
    return connection.scalar(select(tasks.c.id).where(preparing).limit(1)) is not None


def _in_batches(project: str, hashes: Collection[str]) -> Iterator[ColumnElement[bool]]:
    distinct = sorted(set(hashes))
    for start in range(0, len(distinct), HASHES_PER_QUERY):
        yield (uploads.c.project == project) & uploads.c.sha256.in_(distinct[start : start + HASHES_PER_QUERY])


def record_upload(connection: Connection, project: str, sha256: str, size_bytes: int) -> None:
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    values = {"project": project, "sha256": sha256, "size_bytes": size_bytes, "used_at": now(connection)}
    connection.execute(
        insert(uploads).values(values).on_conflict_do_update(index_elements=uploads.primary_key, set_=values)
    )


def uploaded_files(connection: Connection, project: str, files: Sequence[File]) -> list[StoredFile]:
    """With their real sizes, whatever the request said."""
    sizes = touch_uploads(connection, project, [file.sha256 for file in files])
    paths = set()
    for file in files:
        check_relative(file.path)
        if file.sha256 not in sizes:
            raise NotFound(f"{file.path} has not been uploaded. Send it with UploadFile first.")
        if file.path in paths:
            raise InvalidInput(f"Two files have the path {file.path}. Give each its own.")
        paths.add(file.path)
    return [
        StoredFile(
            file=File(path=file.path, sha256=file.sha256, size_bytes=sizes[file.sha256]),
            key=upload_key(project, file.sha256),
        )
        for file in files
    ]
