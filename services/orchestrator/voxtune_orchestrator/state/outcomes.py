"""What becomes of a task when an attempt ends."""

from sqlalchemy import insert

from voxtune.internal.v1.work_pb2 import Outcome, StageResult
from voxtune.v1.common_pb2 import (
    ERROR_REASON_DOES_NOT_FIT,
    ERROR_REASON_INTERNAL,
    ERROR_REASON_UNAVAILABLE,
    ErrorReason,
    Failure,
)
from voxtune.v1.datasets_pb2 import Dataset
from voxtune.v1.jobs_pb2 import JOB_STATE_CANCELLED, JOB_STATE_CANCELLING, JOB_STATE_QUEUED, JOB_STATE_SUCCEEDED
from voxtune.v1.settings_pb2 import STAGE_KIND_LISTEN, STAGE_KIND_PREPARE, STAGE_KIND_TRAIN, STAGE_KIND_TRANSCRIBE
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.catalogue import add_dataset, complete_dataset, get_dataset
from voxtune_orchestrator.state.database import now
from voxtune_orchestrator.state.results import add_caveat, publish_model, record_speech_scores
from voxtune_orchestrator.state.tasks import Task

PAUSE_AFTER_OUTAGE_SECONDS = 5
CANCELLED = "The job was cancelled after its training had ended."


def end_attempt(task: Task, outcome: Outcome, max_retries: int) -> None:
    match outcome.WhichOneof("how"):
        case "finished":
            _finish_stage(task, outcome.finished)
        case _ if task.job.model_id and task.job.state == JOB_STATE_CANCELLING:
            leave_out(task, CANCELLED, the_rest_too=True)
        case "failed" if task.job.model_id:
            leave_out(task, outcome.failed.message)
        case "stopped" if task.job.model_id:
            leave_out(task, "Its worker was shut down.")
        case "out_of_memory" if task.job.model_id:
            leave_out(task, "It ran out of memory.")
        case "failed":
            _tidy_checkpoints(task)
            task.fail(outcome.failed)
        case "stopped":
            _queue_again(task, "its worker is shutting down")
        case "out_of_memory" if task.stage.kind == STAGE_KIND_TRAIN:
            task.record.out_of_memory = True
            _queue_again(task, "it ran out of memory")
        case "out_of_memory":
            message = f"The {task.stage.name} stage ran out of memory. Give it a device or a worker with more."
            task.fail(Failure(reason=ERROR_REASON_DOES_NOT_FIT, message=message))
        case "hindered":
            retry(
                task,
                outcome.hindered,
                max_retries,
                pause=PAUSE_AFTER_OUTAGE_SECONDS * 2 ** min(task.record.setbacks, 4),
            )
        case _:
            retry(task, f"Its process {outcome.died}.", max_retries, reason=ERROR_REASON_INTERNAL)


def retry(
    task: Task, cause: str, max_retries: int, reason: ErrorReason = ERROR_REASON_UNAVAILABLE, pause: float = 0
) -> None:
    """Try again, unless this keeps happening with no checkpoint in between."""
    if task.job.model_id:
        leave_out(task, cause)
        return
    task.record.setbacks += 1
    if task.record.setbacks < max_retries or task.job.state == JOB_STATE_CANCELLING:
        task.emit(notice=f"Attempt {task.job.attempt} was cut short. {cause}")
        _queue_again(task, "trying again", pause)
    else:
        _tidy_checkpoints(task)
        task.fail(Failure(reason=reason, message=f"{task.record.setbacks} attempts in a row got nowhere. {cause}"))


def _queue_again(task: Task, why: str, pause: float = 0) -> None:
    _tidy_checkpoints(task)
    if task.job.state == JOB_STATE_CANCELLING:
        task.move(JOB_STATE_CANCELLED)
    else:
        task.move(JOB_STATE_QUEUED, why, delay=pause)


def _tidy_checkpoints(task: Task) -> None:
    """An attempt that was cut short may have left objects that no row names."""
    if task.stage.kind == STAGE_KIND_TRAIN:
        values = {"prefix": f"{task.folder}/checkpoints", "task_id": task.id, "due_at": now(task.connection)}
        task.connection.execute(insert(tables.trash).values(values))


def _finish_stage(task: Task, result: StageResult) -> None:
    record, kind = task.record, task.stage.kind
    record.setbacks = 0
    if task.job.model_id:
        record_speech_scores(task, result)
    elif kind == STAGE_KIND_PREPARE:
        complete_dataset(task.connection, task.id, result.datasets[0])
    elif kind == STAGE_KIND_TRANSCRIBE:
        _adopt_transcribed(task, result)
    elif result.HasField("model"):
        publish_model(task, result)
    else:
        record.ClearField("exported")
        record.exported.extend(result.files)
    _go_on(task)


def leave_out(task: Task, cause: str, *, the_rest_too: bool = False) -> None:
    """Once a job has its model, whatever goes wrong costs only scores."""
    listening = task.stage.kind == STAGE_KIND_LISTEN
    what = f"The {task.stage.name} score was" if listening and not the_rest_too else "Scores of the model's speech were"
    add_caveat(task, f"{what} left out. {cause}")
    _go_on(task, to_the_end=the_rest_too or not listening)


def _go_on(task: Task, to_the_end: bool = False) -> None:
    if to_the_end or task.record.stage == len(task.stages) - 1:
        _tidy_checkpoints(task)
        task.move(JOB_STATE_SUCCEEDED)
    elif task.job.model_id and task.job.state == JOB_STATE_CANCELLING:
        leave_out(task, CANCELLED, the_rest_too=True)
    else:
        _tidy_checkpoints(task)  # While its stage is still the one that wrote them.
        task.record.stage += 1
        _queue_again(task, "next stage")


def _adopt_transcribed(task: Task, result: StageResult) -> None:
    """The rest of the job reads the transcribed copies, which are datasets like any other."""
    record, connection = task.record, task.connection
    for (old_id, new_id), stored in zip(sorted(record.transcribed_ids.items()), result.datasets, strict=True):
        old = get_dataset(connection, task.project, old_id)
        new = Dataset(id=new_id, name=old.name, labels=old.labels, options=old.options, transcribed_from=old_id)
        add_dataset(connection, task.project, new)
        complete_dataset(connection, new_id, stored)
        for use in (*record.training, *record.evaluation):
            if use.id == old_id:
                use.id = new_id
                use.dataset.CopyFrom(stored)
        task.emit(
            notice=f"A recogniser wrote the missing transcripts, as the dataset {new_id}. To correct them, run "
            f"`voxtune datasets export {new_id} DIR`, edit the table there, and train on DIR."
        )
    task.use(record.transcribed_ids.values())
    for summaries, uses in ((record.demand.training, record.training), (record.demand.evaluation, record.evaluation)):
        del summaries[:]
        summaries.extend(use.dataset.summary for use in uses)
