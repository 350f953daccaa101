"""Exports of kept checkpoints. Each is a task of its own, so that it can run beside its job."""

from collections.abc import Sequence

from sqlalchemy import Connection

from voxtune.errors import InvalidInput, NotFound, WrongState
from voxtune.internal.v1.stored_pb2 import StoredCheckpoint
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_BEST, ExportCheckpointRequest, Job
from voxtune.v1.settings_pb2 import Plan, StagePlan
from voxtune_common import stage_kinds
from voxtune_common.storage.checkpoint_manifest import folder_of
from voxtune_orchestrator.state.jobs import ADD_AGAIN, queue_work, throw_away_unpublished
from voxtune_orchestrator.state.resources import EXPORT, JOB
from voxtune_orchestrator.state.stand_ins import use_stand_ins
from voxtune_orchestrator.state.tasks import Task, delete_task, editing, find_task, kept_checkpoints

MOST_NAME_CHARACTERS = 200


def queue_export(connection: Connection, project: str, request: ExportCheckpointRequest) -> Job:
    # Under the job's lock no checkpoint is pruned, and from then on the sweeper spares those that the export uses.
    source = Task(connection, JOB.find(connection, project, request.job_id, lock=True))
    job, kept = source.job, kept_checkpoints(connection, source.id)
    best = _best_so_far(job, kept)
    named = (
        best if best and request.formats and not request.checkpoint_ids else _named(job, kept, request.checkpoint_ids)
    )
    chosen = best | named
    stages = [stage for stage in job.plan.stages if stage.name in chosen]
    record = TaskRecord(
        demand=source.record.demand,
        training=source.record.training,
        evaluation=source.record.evaluation,
        source_job_id=job.id,
        source_stages=stages,
        checkpoints=[chosen[stage.name] for stage in stages],
    )
    record.source_stages[-1].settings.common.export_formats.extend(request.formats)
    stage = StagePlan(name="export", kind=stage_kinds.EXPORT.number, service=job.plan.trainer, device_count=1)
    plan = Plan(trainer=job.plan.trainer, base=job.plan.base, base_license=job.plan.base_license, stages=[stage])
    suffix = " at step " + " and ".join(str(each.checkpoint.step) for each in named.values())
    name = request.name or (job.name or job.id)[: MOST_NAME_CHARACTERS - len(suffix)] + suffix
    # A failed export leaves no trace, so it may be damage that made the user add something again.
    use_stand_ins(connection, project, record, doubted=True)
    try:
        export = queue_work(connection, EXPORT, project, Job(name=name, labels=job.labels, plan=plan), record)
    except NotFound as error:
        raise WrongState(f"An export needs the base and the datasets of {job.id}. {error} {ADD_AGAIN}") from error
    folders = list(map(folder_of, record.checkpoints))
    Task(connection, EXPORT.find(connection, project, export.id)).use([job.id, *folders])
    with editing(source):
        source.record.made_model_ids.append(record.model_id)
    return export


def drop_export(connection: Connection, export_id: str) -> None:
    if task := find_task(connection, export_id, lock=True):
        throw_away_unpublished(task)
        delete_task(connection, export_id)


def _named(job: Job, kept: Sequence[StoredCheckpoint], ids: Sequence[str]) -> dict[str, StoredCheckpoint]:
    """By stage."""
    by_id, named = {each.checkpoint.id: each for each in kept}, dict[str, StoredCheckpoint]()
    listing = f"`voxtune jobs checkpoints {job.id}` lists those that it has."
    if not ids:
        raise InvalidInput(f"No checkpoint of {job.id} was named. {listing}")
    for checkpoint_id in ids:
        if (stored := by_id.get(checkpoint_id)) is None:
            raise NotFound(f"{job.id} has no checkpoint {checkpoint_id!r}; a running job prunes its own. {listing}")
        if (other := named.setdefault(stored.checkpoint.stage, stored)) is not stored:
            raise InvalidInput(f"{other.checkpoint.id} and {checkpoint_id} are of one stage. Export them one by one.")
    return named


def _best_so_far(job: Job, kept: Sequence[StoredCheckpoint]) -> dict[str, StoredCheckpoint]:
    """A new best is stored just before it is reported, so the newest stands in for one that has been pruned."""
    steps = {report.name: report.best.step for report in job.reports}
    best = [each for each in kept if each.checkpoint.kind == CHECKPOINT_KIND_BEST]
    best.sort(key=lambda each: each.checkpoint.step == steps.get(each.checkpoint.stage))
    return {each.checkpoint.stage: each for each in best}
