"""Datasets that are made of others: cleaned, transcribed or edited."""

from sqlalchemy import Connection

from voxtune.errors import NotFound, Unavailable
from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune.v1.datasets_pb2 import Dataset
from voxtune.v1.jobs_pb2 import Job
from voxtune.v1.settings_pb2 import Plan
from voxtune_orchestrator.state.catalogue import add_dataset, complete_dataset, get_dataset, hold, ready_dataset
from voxtune_orchestrator.state.resources import DATASET, reprieve
from voxtune_orchestrator.state.tasks import create_task


def begin_derived(
    connection: Connection, project: str, dataset: Dataset, plan: Plan, record: TaskRecord, request_id: str
) -> None:
    inputs = list(filter(None, [dataset.parent_id, record.transcriber.model.id]))
    hold(connection, project, inputs)
    add_dataset(connection, project, dataset, request_id)
    create_task(connection, DATASET.noun, project, Job(id=dataset.id, plan=plan), record).use(inputs)


def add_edited(connection: Connection, project: str, dataset: Dataset, stored: StoredDataset, request_id: str) -> None:
    hold(connection, project, [dataset.parent_id])
    if not reprieve(connection, DATASET.folder(project, dataset.id)):
        raise Unavailable("The edits waited too long for their turn. Send them again.")
    add_dataset(connection, project, dataset, request_id)
    complete_dataset(connection, dataset.id, stored)


def before_cleaning(connection: Connection, project: str, dataset_id: str) -> StoredDataset:
    """The ancestor that was added from files."""
    dataset = get_dataset(connection, project, dataset_id)
    while dataset.parent_id:
        try:
            dataset = get_dataset(connection, project, dataset.parent_id)
        except NotFound:
            message = f"{dataset.parent_id} was deleted, so the sound from before cleaning can no longer be found."
            raise NotFound(message) from None
    return ready_dataset(connection, project, dataset.id)
