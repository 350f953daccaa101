"""Changes the name and the labels of a job, a dataset or a model."""

from sqlalchemy import Connection, update

from voxtune.errors import InvalidInput
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.v1.datasets_pb2 import Dataset, UpdateDatasetRequest
from voxtune.v1.jobs_pb2 import Job, UpdateJobRequest
from voxtune.v1.models_pb2 import Model, UpdateModelRequest
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.catalogue import get_dataset
from voxtune_orchestrator.state.listings import Resource, list_resource
from voxtune_orchestrator.state.resources import DATASET, JOB, MODEL, Kind
from voxtune_orchestrator.state.tasks import Task, editing

MOST_LABELS = 64

Request = UpdateJobRequest | UpdateDatasetRequest | UpdateModelRequest


def update_job(connection: Connection, project: str, request: UpdateJobRequest) -> Job:
    with editing(Task(connection, JOB.find(connection, project, request.id, lock=True))) as task:
        _apply(connection, JOB, project, task.job, request)
    return task.job


def update_dataset(connection: Connection, project: str, request: UpdateDatasetRequest) -> Dataset:
    dataset = Dataset.FromString(DATASET.find(connection, project, request.id, lock=True).message)
    _apply(connection, DATASET, project, dataset, request)
    this = tables.datasets.c.id == request.id
    connection.execute(update(tables.datasets).where(this).values(message=dataset.SerializeToString()))
    return get_dataset(connection, project, request.id)


def update_model(connection: Connection, project: str, request: UpdateModelRequest) -> Model:
    source = ModelSource.FromString(MODEL.find(connection, project, request.id, lock=True).source)
    _apply(connection, MODEL, project, source.model, request)
    this = tables.models.c.id == request.id
    connection.execute(update(tables.models).where(this).values(source=source.SerializeToString()))
    return source.model


def _apply(connection: Connection, kind: Kind, project: str, resource: Resource, request: Request) -> None:
    if request.HasField("name"):
        resource.name = request.name
    for key in request.remove_labels:
        resource.labels.pop(key, None)
    resource.labels.update(request.labels)
    if len(resource.labels) > MOST_LABELS:
        raise InvalidInput(
            f"That would make {len(resource.labels)} labels, and the most is {MOST_LABELS}. Remove some."
        )
    list_resource(connection, kind, project, resource)
