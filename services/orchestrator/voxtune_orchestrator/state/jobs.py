"""What a user can do to a job."""

from sqlalchemy import Connection, select

from voxtune.errors import InvalidInput, NotFound, WrongState
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune.plan_notes import notes_of, set_notes
from voxtune.v1.jobs_pb2 import (
    JOB_STATE_CANCELLED,
    JOB_STATE_CANCELLING,
    JOB_STATE_QUEUED,
    JOB_STATE_RUNNING,
    JOB_STATE_SUCCEEDED,
    QUEUE_REASON_RESUMED,
    Job,
    ResumeJobRequest,
)
from voxtune_common.stage_kinds import kind_of
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.catalogue import hold, require_unused
from voxtune_orchestrator.state.outcomes import CANCELLED, leave_out
from voxtune_orchestrator.state.resources import DATASET, JOB, MODEL, Kind, throw_away
from voxtune_orchestrator.state.scores import refresh_headline
from voxtune_orchestrator.state.tasks import UNFINISHED, Task, create_task, delete_task, editing


def queue_work(
    connection: Connection, kind: Kind, project: str, job: Job, record: TaskRecord, request_id: str = ""
) -> Job:
    inputs = _inputs(record)
    hold(connection, project, inputs)
    job.id, record.model_id = kind.new_id(), MODEL.new_id()
    task = create_task(connection, kind.noun, project, job, record, request_id)
    task.use(inputs)
    return task.job


def get_job(connection: Connection, project: str, job_id: str) -> Job:
    return Job.FromString(JOB.find(connection, project, job_id).job)


def cancel_job(connection: Connection, project: str, job_id: str) -> Job:
    with editing(_locked(connection, project, job_id)) as task:
        if task.job.state == JOB_STATE_QUEUED and task.job.model_id:
            leave_out(task, CANCELLED, the_rest_too=True)
        elif task.job.state == JOB_STATE_QUEUED:
            task.move(JOB_STATE_CANCELLED)
        elif task.job.state == JOB_STATE_RUNNING:
            task.move(JOB_STATE_CANCELLING, "" if task.job.model_id else "saving a checkpoint")
    return task.job


def resume_job(connection: Connection, project: str, request: ResumeJobRequest) -> Job:
    with editing(_locked(connection, project, request.id)) as task:
        job, budget = task.job, request.WhichOneof("budget")
        if job.state in (JOB_STATE_QUEUED, JOB_STATE_RUNNING) and not budget:
            return job
        require_resumable(job)
        if job.state == JOB_STATE_SUCCEEDED and not budget:
            raise WrongState(f"{job.id} has finished. To train it for longer, resume it with more --steps or --epochs.")
        try:
            hold(connection, project, _inputs(task.record))
        except NotFound as error:
            raise WrongState(f"{job.id} cannot go on, since something that it reads was deleted. {error}") from error
        if budget:
            _raise_budget(task, budget, getattr(request, budget))
        job.ClearField("failure")
        task.record.setbacks = 0
        task.queue(QUEUE_REASON_RESUMED)
    return task.job


def require_resumable(job: Job) -> None:
    if job.state == JOB_STATE_CANCELLING:
        raise WrongState(f"{job.id} is still saving its checkpoint. Resume it once it has stopped.")
    if job.state in UNFINISHED:
        raise WrongState(f"{job.id} has not ended. Cancel it first, then resume it with the larger budget.")


def require_deletable(connection: Connection, project: str, job_id: str) -> None:
    if JOB.find(connection, project, job_id).state in UNFINISHED:
        raise WrongState(f"{job_id} has not ended. Run `voxtune jobs cancel {job_id}` first.")
    require_unused(connection, JOB, job_id)


def delete_job(connection: Connection, project: str, job_id: str) -> None:
    task = _locked(connection, project, job_id)
    require_deletable(connection, project, job_id)
    delete_task(connection, job_id)
    throw_away(connection, task.folder, twice=True)
    throw_away_unpublished(task)
    for dataset_id in task.record.transcribed_ids.values():
        if not connection.scalar(select(tables.datasets.c.id).where(tables.datasets.c.id == dataset_id)):
            throw_away(connection, DATASET.folder(project, dataset_id))


def _locked(connection: Connection, project: str, job_id: str) -> Task:
    return Task(connection, JOB.find(connection, project, job_id, lock=True))


def _inputs(record: TaskRecord) -> list[str]:
    models = (record.demand.base.model.id, record.transcriber.model.id)
    return [*(use.id for use in (*record.training, *record.evaluation)), *filter(None, models)]


def _raise_budget(task: Task, unit: str, amount: int) -> None:
    job, record = task.job, task.record
    trained = [(index, stage) for index, stage in enumerate(job.plan.stages) if kind_of(stage).trains]
    so_far = max(getattr(stage.settings.common, unit) for _, stage in trained)
    if unit == "steps":
        so_far = max(so_far, *(report.total_steps for report in job.reports), 0)
    elif not so_far:
        raise InvalidInput(f"{job.id} is measured in steps. Give its new total with --steps.")
    if amount <= so_far:
        raise InvalidInput(f"{job.id} already has a budget of {so_far} {unit}. Give a larger total.")
    for settings in (job.spec.settings, record.demand.settings, *(stage.settings for _, stage in trained)):
        settings.common.ClearField("steps")
        settings.common.ClearField("epochs")
        setattr(settings.common, unit, amount)
    set_notes(job.plan, [note for note in notes_of(job.plan) if note.setting not in ("steps", "epochs")])
    # Every training stage goes on from its own last checkpoint, and the result is a new model.
    throw_away_unpublished(task)
    record.stage, record.model_id, job.model_id = min(record.stage, trained[0][0]), MODEL.new_id(), ""
    record.ClearField("exported")
    record.ClearField("audition")
    job.ClearField("caveats")
    del job.reports[len(trained) :]
    refresh_headline(job)


def throw_away_unpublished(task: Task) -> None:
    if not task.job.model_id:
        throw_away(task.connection, MODEL.folder(task.project, task.record.model_id))
