"""Datasets and models that can stand in for a job's own, which were deleted or damaged and then added again."""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from voxtune.cards import DOCUMENTS
from voxtune.internal.v1.stored_pb2 import ModelSource, StoredDataset
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune_orchestrator.state import tables


def use_stand_ins(connection: Connection, project: str, record: TaskRecord, *, doubted: bool) -> dict[str, str]:
    """Point the record at the newest copy of each input that is gone or, if `doubted`, of every input.

    Returns the new ids by the old.
    """
    changes = {}
    for use in (*record.training, *record.evaluation):
        copies = dict(_datasets_like(connection, project, use.dataset))
        if new_id := _choice(use.id, list(copies), doubted):
            changes[use.id], use.id = new_id, new_id
            use.dataset.CopyFrom(copies[new_id])
    for source in (each for each in (record.demand.base, record.transcriber) if each.files):
        alike = dict(_models_like(connection, project, source))
        if new_id := _choice(source.model.id, list(alike), doubted):
            changes[source.model.id] = new_id
            source.CopyFrom(alike[new_id])
    for old_id in changes.keys() & record.transcribed_ids.keys():
        record.transcribed_ids[changes[old_id]] = record.transcribed_ids.pop(old_id)
    return changes


def _choice(own_id: str, newest_first: list[str], doubted: bool) -> str | None:
    wanted = newest_first and (doubted or own_id not in newest_first)
    return newest_first[0] if wanted and newest_first[0] != own_id else None


def _datasets_like(connection: Connection, project: str, own: StoredDataset) -> Iterator[tuple[str, StoredDataset]]:
    table = tables.datasets.c
    ready = select(table.id, table.stored).where(table.project == project, table.stored.is_not(None))
    for dataset_id, data in connection.execute(ready.order_by(table.number.desc())):
        if (stored := StoredDataset.FromString(data)).manifest.file.sha256 == own.manifest.file.sha256:
            yield dataset_id, stored


def _models_like(connection: Connection, project: str, own: ModelSource) -> Iterator[tuple[str, ModelSource]]:
    """A model that was downloaded and imported again has its card and report among its files."""
    table, files = tables.models.c, {(each.file.path, each.file.sha256) for each in own.files}
    for data in connection.scalars(select(table.source).where(table.project == project).order_by(table.number.desc())):
        source = ModelSource.FromString(data)
        extra = {(each.file.path, each.file.sha256) for each in source.files} ^ files
        if source.trainer == own.trainer and all(path in DOCUMENTS for path, _ in extra):
            yield source.model.id, source
