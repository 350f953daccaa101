"""A project's datasets and models."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from voxtune.errors import WrongState
from voxtune.internal.v1.stored_pb2 import ModelSource, Provenance, StoredDataset, StoredFile
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune.internal.v1.work_pb2 import PrepareWork
from voxtune.v1.datasets_pb2 import DATASET_STATE_FAILED, DATASET_STATE_PREPARING, DATASET_STATE_READY, Dataset
from voxtune.v1.jobs_pb2 import Job
from voxtune.v1.models_pb2 import Model
from voxtune.v1.settings_pb2 import Plan, StagePlan
from voxtune_common import stage_kinds
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.database import now
from voxtune_orchestrator.state.listings import list_resource
from voxtune_orchestrator.state.outbox import announce_dataset
from voxtune_orchestrator.state.resources import DATASET, MODEL, Kind, throw_away, timestamp
from voxtune_orchestrator.state.shared_audio import lenders_by_dataset, throw_away_dataset
from voxtune_orchestrator.state.tasks import UNFINISHED, create_task, delete_task, find_task

DATASETS_SERVICE = "datasets"


def add_dataset(connection: Connection, project: str, dataset: Dataset, request_id: str = "") -> None:
    dataset.create_time.CopyFrom(timestamp(now(connection)))
    dataset.update_time.CopyFrom(dataset.create_time)
    values = {"id": dataset.id, "project": project, "request_id": request_id or None}
    connection.execute(insert(tables.datasets).values(message=dataset.SerializeToString(), **values))
    list_resource(connection, DATASET, project, dataset)


def begin_dataset(connection: Connection, project: str, dataset: Dataset, work: PrepareWork, request_id: str) -> None:
    add_dataset(connection, project, dataset, request_id)
    stage = StagePlan(name="prepare", kind=stage_kinds.PREPARE.number, service=DATASETS_SERVICE, device_count=1)
    plan = Plan(stages=[stage])
    create_task(connection, DATASET.noun, project, Job(id=dataset.id, plan=plan), TaskRecord(prepare=work))


def forget_request(connection: Connection, project: str, dataset_id: str, request_id: str) -> None:
    """The request then makes a new dataset."""
    table = tables.datasets
    made_by_it = (table.c.project == project) & (table.c.id == dataset_id) & (table.c.request_id == request_id)
    connection.execute(update(table).where(made_by_it).values(request_id=None))


def complete_dataset(connection: Connection, dataset_id: str, stored: StoredDataset) -> None:
    this = tables.datasets.c.id == dataset_id
    connection.execute(update(tables.datasets).where(this).values(stored=stored.SerializeToString()))
    announce_dataset(connection, dataset_id)


def dataset_message(connection: Connection, row: Row[Any]) -> Dataset:
    dataset = Dataset.FromString(row.message)
    dataset.parent_id = dataset.parent_id or dataset.transcribed_from
    if row.stored is not None:
        stored = StoredDataset.FromString(row.stored)
        dataset.MergeFrom(
            Dataset(summary=stored.summary, problems=stored.problems, steps=stored.steps, state=DATASET_STATE_READY)
        )
        dataset.clip_count, dataset.seconds = stored.summary.clip_count, stored.summary.seconds
    if task := find_task(connection, row.id):
        job = task.job
        dataset.update_time.CopyFrom(job.update_time)
        if job.HasField("failure"):
            dataset.MergeFrom(Dataset(state=DATASET_STATE_FAILED, failure=job.failure))
        elif row.stored is None:
            wait = job.wait if job.HasField("wait") else None
            dataset.MergeFrom(
                Dataset(state=DATASET_STATE_PREPARING, progress=job.progress, wait=wait, waiting_for=job.waiting_for)
            )
    return dataset


def get_dataset(connection: Connection, project: str, dataset_id: str) -> Dataset:
    return dataset_message(connection, DATASET.find(connection, project, dataset_id))


def ready_dataset(connection: Connection, project: str, dataset_id: str) -> StoredDataset:
    row = DATASET.find(connection, project, dataset_id)
    if row.stored is not None:
        return StoredDataset.FromString(row.stored)
    if cause := dataset_message(connection, row).failure.message:
        raise WrongState(f"The dataset {dataset_id} could not be prepared. {cause}")
    raise WrongState(f"The dataset {dataset_id} is still being prepared. Try again when it is ready.")


def add_model(
    connection: Connection,
    project: str,
    model: Model,
    files: Sequence[StoredFile],
    request_id: str = "",
    provenance: Provenance | None = None,
) -> Model:
    model.create_time.CopyFrom(timestamp(now(connection)))
    model.files.extend(stored.file for stored in files)
    source = ModelSource(trainer=model.trainer, model=model, files=files, provenance=provenance)
    values = {"id": model.id, "project": project, "request_id": request_id or None}
    connection.execute(insert(tables.models).values(source=source.SerializeToString(), **values))
    list_resource(connection, MODEL, project, model)
    return model


def stored_model(connection: Connection, project: str, model_id: str) -> ModelSource:
    return ModelSource.FromString(MODEL.find(connection, project, model_id).source)


def hold(connection: Connection, project: str, resource_ids: Sequence[str]) -> None:
    """Lock what a task is about to use, so that no deletion comes between the look-up and the task's row."""
    for resource_id in sorted(set(resource_ids)):
        kind = MODEL if resource_id.startswith(MODEL.id_prefix) else DATASET
        kind.find(connection, project, resource_id, lock=True)


def require_unused(connection: Connection, kind: Kind, resource_id: str) -> None:
    tasks, uses = tables.tasks, tables.uses
    users = select(tasks.c.id).join(uses).where(uses.c.resource_id == resource_id, tasks.c.state.in_(UNFINISHED))
    if user := connection.scalar(users.limit(1)):
        way_out = "delete" if user.startswith(DATASET.id_prefix) else "cancel"
        raise WrongState(f"{user} is using the {kind.noun} {resource_id}. Wait for it to end, or {way_out} it.")


def delete_resource(connection: Connection, kind: Kind, project: str, resource_id: str) -> None:
    # The task's lock comes first, as it does when its attempt reports.
    find_task(connection, resource_id, lock=True)
    lenders = lenders_by_dataset(connection, project, lock=True) if kind is DATASET else {}
    kind.find(connection, project, resource_id, lock=True)
    require_unused(connection, kind, resource_id)
    connection.execute(delete(kind.table).where(kind.table.c.id == resource_id))
    delete_task(connection, resource_id)
    if resource_id in lenders:
        throw_away_dataset(connection, project, resource_id, lenders)
    else:
        throw_away(connection, kind.folder(project, resource_id), twice=True)
