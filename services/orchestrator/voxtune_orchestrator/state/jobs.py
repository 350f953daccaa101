"""What a user can do to a job."""

from sqlalchemy import Connection, delete, select

from voxtune.errors import InvalidInput, NotFound, WrongState
from voxtune.internal.v1.fleet_pb2 import ReplanRequest
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune.plan_notes import notes_of, set_notes
from voxtune.v1.common_pb2 import ERROR_REASON_DAMAGED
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
from voxtune.v1.settings_pb2 import Plan
from voxtune_common.stage_kinds import kind_of
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.catalogue import get_dataset, hold, require_unused
from voxtune_orchestrator.state.outcomes import CANCELLED, leave_out
from voxtune_orchestrator.state.quotas import require_room_in_queue
from voxtune_orchestrator.state.resources import DATASET, JOB, MODEL, Kind, throw_away
from voxtune_orchestrator.state.scores import refresh_headline
from voxtune_orchestrator.state.shared_audio import lenders_by_dataset
from voxtune_orchestrator.state.stand_ins import use_stand_ins
from voxtune_orchestrator.state.tasks import UNFINISHED, Task, create_task, delete_task, editing

MOST_DEPENDENTS = 100
ADD_AGAIN = "Add the same recordings with the same options, or import the same model, and it will serve."


def queue_work(
    connection: Connection,
    kind: Kind,
    project: str,
    job: Job,
    record: TaskRecord,
    request_id: str = "",
    most_queued: int | None = None,
) -> Job:
    require_room_in_queue(connection, project, most_queued)
    inputs = _inputs(record)
    hold(connection, project, inputs)
    for use in (*record.training, *record.evaluation):
        if name := get_dataset(connection, project, use.id).name:
            job.dataset_names[use.id] = name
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


def resume_job(
    connection: Connection,
    project: str,
    request: ResumeJobRequest,
    replanned: Plan | None = None,
    most_queued: int | None = None,
) -> Job:
    """`replanned` is the plan for a larger budget."""
    with editing(_locked(connection, project, request.id)) as task:
        job, budget = task.job, request.WhichOneof("budget")
        if job.state in (JOB_STATE_QUEUED, JOB_STATE_RUNNING) and not budget:
            return job
        require_resumable(job)
        if job.state == JOB_STATE_SUCCEEDED and not budget:
            raise WrongState(f"{job.id} has finished. To train it for longer, resume it with more --steps or --epochs.")
        require_room_in_queue(connection, project, most_queued)
        _hold_inputs(task)
        if replanned:
            job.plan.CopyFrom(replanned)
        if budget:
            _raise_budget(task, budget, getattr(request, budget))
        job.ClearField("failure")
        task.record.setbacks = 0
        task.queue(QUEUE_REASON_RESUMED)
    return task.job


def to_replan(connection: Connection, project: str, request: ResumeJobRequest) -> ReplanRequest:
    task, unit = Task(connection, JOB.find(connection, project, request.id)), request.WhichOneof("budget")
    assert unit
    require_resumable(task.job)
    _require_larger(task.job, unit, getattr(request, unit))
    return ReplanRequest(demand=task.record.demand, plan=task.job.plan, **{unit: getattr(request, unit)})


def dependent_jobs(connection: Connection, project: str, resource_id: str) -> list[str]:
    """Newest first."""
    tasks, uses, checkpoints = tables.tasks.c, tables.uses.c, tables.checkpoints.c
    users = select(tasks.id, tasks.record).join(tables.uses).where(uses.resource_id == resource_id)
    with_checkpoints = users.where(tasks.project == project, tasks.id.in_(select(checkpoints.task_id)))
    rows = connection.execute(with_checkpoints.order_by(tasks.number.desc()).limit(MOST_DEPENDENTS))
    return [row.id for row in rows if resource_id in _inputs(TaskRecord.FromString(row.record))]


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
    if transcribed := set(task.record.transcribed_ids.values()):
        lenders = lenders_by_dataset(connection, project)
        for dataset_id in transcribed.difference(lenders, *lenders.values()):
            throw_away(connection, DATASET.folder(project, dataset_id))


def _locked(connection: Connection, project: str, job_id: str) -> Task:
    return Task(connection, JOB.find(connection, project, job_id, lock=True))


def _hold_inputs(task: Task) -> None:
    connection, doubted = task.connection, task.job.failure.reason == ERROR_REASON_DAMAGED
    for old_id, new_id in use_stand_ins(connection, task.project, task.record, doubted=doubted).items():
        uses = tables.uses
        connection.execute(delete(uses).where(uses.c.task_id == task.id, uses.c.resource_id.in_((old_id, new_id))))
        task.use([new_id])
        task.emit(notice=f"The job now reads {new_id}, which has the same content as {old_id}.")
    try:
        hold(connection, task.project, _inputs(task.record))
    except NotFound as error:
        raise WrongState(
            f"{task.id} cannot go on, since something that it reads was deleted. {error} {ADD_AGAIN}"
        ) from error


def _inputs(record: TaskRecord) -> list[str]:
    models = (record.demand.base.model.id, record.transcriber.model.id)
    return [*(use.id for use in (*record.training, *record.evaluation)), *filter(None, models)]


def _require_larger(job: Job, unit: str, amount: int) -> None:
    so_far = max(getattr(stage.settings.common, unit) for stage in job.plan.stages if kind_of(stage).trains)
    if unit == "steps":
        so_far = max(so_far, *(report.total_steps for report in job.reports), 0)
    elif not so_far:
        raise InvalidInput(f"{job.id} is measured in steps. Give its new total with --steps.")
    if amount <= so_far:
        raise InvalidInput(f"{job.id} already has a budget of {so_far} {unit}. Give a larger total.")


def _raise_budget(task: Task, unit: str, amount: int) -> None:
    job, record = task.job, task.record
    _require_larger(job, unit, amount)
    trained = [(index, stage) for index, stage in enumerate(job.plan.stages) if kind_of(stage).trains]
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
