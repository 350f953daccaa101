"""Tasks that last as long as the call that asked for them: evaluations and exports."""

from collections.abc import AsyncIterator
from typing import Any

from voxtune.errors import error_for
from voxtune.release_0_1_0 import queue_reason
from voxtune.v1.common_pb2 import ErrorReason
from voxtune.v1.jobs_pb2 import QUEUE_REASON_WAITING, Job
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state.resources import Kind


async def updates_of(backend: Backend, kind: Kind, task_id: str) -> AsyncIterator[dict[str, Any]]:
    """The `progress` or the `notice` of each response, until the task has ended."""
    backend.reconciler.wake()
    async for event in backend.watchers.follow(task_id, 0):
        if event.HasField("progress"):
            yield {"progress": event.progress}
        elif event.notice or queue_reason(event.state) == QUEUE_REASON_WAITING:
            yield {"notice": event.notice or f"The {kind.noun} is {event.state.detail}."}


async def result_of(backend: Backend, kind: Kind, task_id: str) -> Job:
    job = Job.FromString((await backend.read(kind.find, task_id)).job)
    if job.HasField("failure"):
        raise error_for(ErrorReason.Name(job.failure.reason), job.failure.message)
    return job
