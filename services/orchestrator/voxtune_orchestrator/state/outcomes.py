"""What becomes of a task when an attempt ends."""

from sqlalchemy import insert

from voxtune.internal.v1.work_pb2 import FALLBACK_FP32, FALLBACK_PLAIN, Outcome, StageResult
from voxtune.v1 import jobs_pb2
from voxtune.v1.common_pb2 import (
    ERROR_REASON_DOES_NOT_FIT,
    ERROR_REASON_INTERNAL,
    ERROR_REASON_UNAVAILABLE,
    ErrorReason,
    Failure,
)
from voxtune.v1.jobs_pb2 import JOB_STATE_CANCELLED, JOB_STATE_CANCELLING, JOB_STATE_SUCCEEDED
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.database import now
from voxtune_orchestrator.state.fallbacks import fall_back
from voxtune_orchestrator.state.results import add_caveat
from voxtune_orchestrator.state.stage_work import take_result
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
            if not _try_more_safely(task, outcome):
                _tidy_checkpoints(task)
                task.fail(outcome.failed)
        case "stopped":
            _queue_again(task, jobs_pb2.QUEUE_REASON_WORKER_STOPPING)
        case "out_of_memory" if task.stage_kind.trains:
            task.record.out_of_memory = True
            _queue_again(task, jobs_pb2.QUEUE_REASON_OUT_OF_MEMORY)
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
            change = "" if task.job.model_id else fall_back(task, outcome.fallback)
            retry(task, f"Its process {outcome.died}.", max_retries, reason=ERROR_REASON_INTERNAL, change=change)


def _try_more_safely(task: Task, outcome: Outcome) -> bool:
    """With nothing left to turn off, a GPU's error still gets a new process, unless the last one got nowhere too."""
    change = fall_back(task, outcome.fallback)
    if not change and (outcome.fallback != FALLBACK_PLAIN or not task.stage.on_gpu or task.record.setbacks):
        return False
    task.record.setbacks += 1
    cause = outcome.failed.message
    if outcome.fallback == FALLBACK_FP32:
        cause = "Training stopped giving finite numbers in fp16."
    task.emit(notice=f"Attempt {task.job.attempt} was cut short. {cause} {change}".strip())
    _queue_again(task, jobs_pb2.QUEUE_REASON_RETRY)
    return True


def retry(
    task: Task,
    cause: str,
    max_retries: int,
    reason: ErrorReason = ERROR_REASON_UNAVAILABLE,
    pause: float = 0,
    change: str = "",
) -> None:
    """Try again, unless this keeps happening with no checkpoint in between."""
    if task.job.model_id:
        leave_out(task, cause)
        return
    task.record.setbacks += 1
    if task.record.setbacks < max_retries or task.job.state == JOB_STATE_CANCELLING:
        task.emit(notice=f"Attempt {task.job.attempt} was cut short. {cause} {change}".strip())
        _queue_again(task, jobs_pb2.QUEUE_REASON_RETRY, pause)
    else:
        _tidy_checkpoints(task)
        task.fail(Failure(reason=reason, message=f"{task.record.setbacks} attempts in a row got nowhere. {cause}"))


def _queue_again(task: Task, why: jobs_pb2.QueueReason, pause: float = 0) -> None:
    _tidy_checkpoints(task)
    if task.job.state == JOB_STATE_CANCELLING:
        task.move(JOB_STATE_CANCELLED)
    else:
        task.queue(why, pause)


def _tidy_checkpoints(task: Task) -> None:
    """An attempt that was cut short may have left objects that no row names."""
    if task.stage_kind.trains:
        values = {"prefix": f"{task.folder}/checkpoints", "task_id": task.id, "due_at": now(task.connection)}
        task.connection.execute(insert(tables.trash).values(values))


def _finish_stage(task: Task, result: StageResult) -> None:
    task.record.setbacks = 0
    take_result(task, result)
    _go_on(task)


def leave_out(task: Task, cause: str, *, the_rest_too: bool = False) -> None:
    """Once a job has its model, whatever goes wrong costs only scores."""
    scoring = task.stage_kind.follows_model
    what = f"The {task.stage.name} score was" if scoring and not the_rest_too else "Scores of the model's speech were"
    add_caveat(task, f"{what} left out. {cause}")
    _go_on(task, to_the_end=the_rest_too or not scoring)


def _go_on(task: Task, to_the_end: bool = False) -> None:
    if to_the_end or task.record.stage == len(task.stages) - 1:
        _tidy_checkpoints(task)
        task.move(JOB_STATE_SUCCEEDED)
    elif task.job.model_id and task.job.state == JOB_STATE_CANCELLING:
        leave_out(task, CANCELLED, the_rest_too=True)
    else:
        _tidy_checkpoints(task)  # While its stage is still the one that wrote them.
        task.record.stage += 1
        _queue_again(task, jobs_pb2.QUEUE_REASON_NEXT_STAGE)
