"""Everything that the database names for a project."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from voxtune.internal.v1.stored_pb2 import ModelSource, StoredCheckpoint, StoredDataset, StoredFile
from voxtune.v1.common_pb2 import File
from voxtune.v1.datasets_pb2 import Dataset
from voxtune.v1.jobs_pb2 import Job
from voxtune.v1.models_pb2 import Model
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.resources import JOB
from voxtune_orchestrator.state.shared_audio import lenders_by_dataset
from voxtune_orchestrator.state.tasks import kept_checkpoints
from voxtune_orchestrator.state.uploads import upload_key

DELETED_LENDER = "deleted, but later datasets share its audio"


@dataclass(frozen=True)
class JobHolding:
    job: Job
    checkpoints: list[StoredCheckpoint]
    artifacts: list[StoredFile]


def datasets_of(connection: Connection, project: str) -> dict[str, StoredDataset]:
    """Those that are ready."""
    table = tables.datasets.c
    ready = select(table.id, table.stored).where(table.project == project, table.stored.is_not(None))
    return {row.id: StoredDataset.FromString(row.stored) for row in connection.execute(ready.order_by(table.number))}


def models_of(connection: Connection, project: str) -> list[ModelSource]:
    table = tables.models.c
    rows = connection.scalars(select(table.source).where(table.project == project).order_by(table.number))
    return list(map(ModelSource.FromString, rows))


def jobs_of(connection: Connection, project: str) -> list[Job]:
    table = tables.tasks.c
    jobs = select(table.job).where(table.project == project, table.kind == JOB.noun).order_by(table.number)
    return list(map(Job.FromString, connection.scalars(jobs)))


def job_holding(connection: Connection, job: Job) -> JobHolding:
    artifacts = connection.scalars(select(tables.artifacts.c.stored).where(tables.artifacts.c.task_id == job.id))
    return JobHolding(job, kept_checkpoints(connection, job.id), list(map(StoredFile.FromString, artifacts)))


def uploads_of(connection: Connection, project: str) -> list[StoredFile]:
    rows = connection.execute(select(tables.uploads).where(tables.uploads.c.project == project))
    return [
        StoredFile(key=upload_key(project, row.sha256), file=File(sha256=row.sha256, size_bytes=row.size_bytes))
        for row in rows
    ]


def names_of(connection: Connection, project: str) -> dict[str, str]:
    """Of every dataset, job and model, by id."""
    table = tables.datasets.c
    datasets = map(Dataset.FromString, connection.scalars(select(table.message).where(table.project == project)))
    models = (source.model for source in models_of(connection, project))
    resources: list[Dataset | Job | Model] = [*datasets, *jobs_of(connection, project), *models]
    lent = dict.fromkeys(set[str]().union(*lenders_by_dataset(connection, project).values()), DELETED_LENDER)
    return lent | {each.id: each.name for each in resources}
