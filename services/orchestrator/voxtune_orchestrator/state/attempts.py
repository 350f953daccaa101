"""An attempt's life: its start under a reservation, its reports, and the loss of its lease."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, func, insert, select, update

from voxtune.internal.v1.work_pb2 import (
    DIRECTIVE_ABANDON,
    DIRECTIVE_CONTINUE,
    DIRECTIVE_STOP,
    Assignment,
    CheckpointSaved,
    Directive,
    ReportAttemptRequest,
    Scored,
    Update,
)
from voxtune.v1.common_pb2 import Progress
from voxtune.v1.hardware_pb2 import Device
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME, JOB_STATE_CANCELLING, JOB_STATE_RUNNING
from voxtune.v1.settings_pb2 import Plan
from voxtune_common.config import Config
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.database import now
from voxtune_orchestrator.state.outcomes import end_attempt, retry
from voxtune_orchestrator.state.results import publish_model
from voxtune_orchestrator.state.scores import refresh_headline
from voxtune_orchestrator.state.stage_work import describe_work
from voxtune_orchestrator.state.tasks import LEASED, Task, drop_checkpoints, editing, find_task, find_tasks, save_tasks
from voxtune_orchestrator.state.usage import close_record, open_record


def begin_attempt(task: Task, plan: Plan, gang: Mapping[str, Sequence[Device]], lease: float) -> Assignment:
    """Reserve each worker's devices, all or none, and return the first worker's assignment.

    Raises IntegrityError if another orchestrator has just taken one of them.
    """
    reservations, leader = tables.reservations, next(iter(gang))
    owners = {device.id: worker_id for worker_id, devices in gang.items() for device in devices}
    for_inference = reservations.c.device_id.in_(owners) & reservations.c.task_id.is_(None)
    task.connection.execute(delete(reservations).where(for_inference))
    until = now(task.connection) + lease
    rows = [
        {
            "device_id": device_id,
            "task_id": task.id,
            "worker_id": owner,
            "held_until": None if owner == leader else until,
        }
        for device_id, owner in sorted(owners.items())
    ]
    task.connection.execute(insert(reservations), rows)

    devices = gang[leader]
    task.job.plan.CopyFrom(plan)
    task.job.attempt += 1
    task.record.overflowed = False
    task.updates_seen = 0
    if not task.stage_kind.follows_model:
        task.job.step = next((report.step for report in task.job.reports if report.name == task.stage.name), 0)
    where = devices[0].name if len(owners) == 1 else f"{len(owners)} × {devices[0].name}"
    task.move(JOB_STATE_RUNNING, f"on {where}" + f" of {len(gang)} workers" * (len(gang) > 1), lease=lease)
    if not task.stage_kind.in_slot:
        close_record(task.connection, task.id)
        held = {"service": task.stage.service, "device_name": devices[0].name, "name": task.job.name}
        open_record(task.connection, task.project, task.id, device_count=len(owners), **held)
    assignment = Assignment(
        job_id=task.id,
        project=task.project,
        attempt=task.job.attempt,
        stage=task.stage,
        devices=devices,
        lease_seconds=lease,
    )
    if len(gang) > 1:
        assignment.team.size = len(gang)
    describe_work(task, assignment)
    return assignment


def take_reports(connection: Connection, reports: Sequence[ReportAttemptRequest], config: Config) -> list[Directive]:
    """Only the current attempt can change anything."""
    tasks = find_tasks(connection, {report.job_id for report in reports}, lock=True)
    until = now(connection) + config.lease_seconds
    directives, changed, only_renewed = [], set[str](), set[str]()
    for report in reports:
        task = tasks.get(report.job_id)
        if task is None or task.job.attempt != report.attempt or task.job.state not in LEASED:
            directives.append(DIRECTIVE_ABANDON)
            continue
        if report.follower:
            _take_followers(task, report, until, config)
        else:
            _take_leaders(task, report, until, config)
        (changed if report.updates or task.gang_size > 1 else only_renewed).add(task.id)
        directives.append(DIRECTIVE_STOP if task.job.state == JOB_STATE_CANCELLING else DIRECTIVE_CONTINUE)
    if only_renewed:
        connection.execute(update(tables.tasks).where(tables.tasks.c.id.in_(only_renewed)).values(due_at=until))
    save_tasks(connection, [tasks[task_id] for task_id in changed])
    return directives


def take_report(connection: Connection, report: ReportAttemptRequest, config: Config) -> Directive:
    return take_reports(connection, [report], config)[0]


def _take_leaders(task: Task, report: ReportAttemptRequest, until: float, config: Config) -> None:
    task.due_at = until
    if task.gang_size > 1:
        # A gang's lease is that of its most silent member.
        held = tables.reservations.c
        task.due_at = task.connection.scalar(select(func.min(held.held_until)).where(held.task_id == task.id)) or until
    new = report.updates[max(0, task.updates_seen - report.offset) :]
    task.updates_seen += len(new)
    _keep_log(task, new)
    for each in new:
        _apply(task, each, config)


def _take_followers(task: Task, report: ReportAttemptRequest, until: float, config: Config) -> None:
    reservations = tables.reservations
    its_own = (reservations.c.task_id == task.id) & (reservations.c.worker_id == report.follower)
    task.connection.execute(update(reservations).where(its_own).values(held_until=until))
    _keep_log(task, report.updates)
    for outcome in (each.outcome for each in report.updates if each.HasField("outcome")):
        if outcome.stopped:
            # Its part is done, while the leader may yet take minutes to export.
            task.connection.execute(delete(reservations).where(its_own))
        else:
            end_attempt(task, outcome, config.max_setbacks)


def _keep_log(task: Task, updates: Sequence[Update]) -> None:
    if rows := [{"task_id": task.id, "attempt": task.job.attempt, "text": u.log} for u in updates if u.HasField("log")]:
        task.connection.execute(insert(tables.logs), rows)


def give_up_start(connection: Connection, assignment: Assignment, cause: str, config: Config) -> None:
    """If a worker did start after all, its first report tells it to give up."""
    task = find_task(connection, assignment.job_id, lock=True)
    if task and task.job.attempt == assignment.attempt and task.job.state in LEASED:
        with editing(task):
            retry(task, cause, config.max_setbacks, pause=1)


def expire_leases(connection: Connection, config: Config) -> list[str]:
    tasks = tables.tasks
    expired = select(tasks).where(tasks.c.state.in_(LEASED), tasks.c.due_at < now(connection))
    rows = connection.execute(expired.with_for_update(skip_locked=True)).all()
    for row in rows:
        with editing(Task(connection, row)) as task:
            retry(task, "Its worker stopped answering.", config.max_setbacks)
    return [row.id for row in rows]


def _apply(task: Task, news: Update, config: Config) -> None:
    job = task.job
    match news.WhichOneof("what"):
        case "progress":
            job.progress.CopyFrom(news.progress)
            task.emit(progress=news.progress)
        case "step":
            report, step = task.report(), news.step
            job.step, report.step, report.total_steps = step.step, step.step, step.total_steps
            job.progress.CopyFrom(Progress(activity="training", done=step.step, total=step.total_steps))
            task.emit(step=step)
        case "scored":
            _note_scores(task, news.scored)
        case "checkpoint":
            _note_checkpoint(task, news.checkpoint)
        case "artifact":
            artifacts, path = tables.artifacts, news.artifact.file.path
            task.connection.execute(delete(artifacts).where(artifacts.c.task_id == task.id, artifacts.c.path == path))
            stored = news.artifact.SerializeToString()
            task.connection.execute(insert(artifacts).values(task_id=task.id, path=path, stored=stored))
        case "notice":
            task.emit(notice=news.notice)
        case "exported":
            publish_model(task, news.exported)
        case "outcome":
            end_attempt(task, news.outcome, config.max_setbacks)


def _note_scores(task: Task, scored: Scored) -> None:
    report, evaluation = task.report(), scored.evaluation
    # The choice for the export repeats the best scores, unless averaging has improved on them.
    if not (scored.best and evaluation == report.best):
        task.emit(evaluation=evaluation)
    if evaluation.step and not scored.best:
        return
    (report.best if scored.best else report.baseline).CopyFrom(evaluation)
    report.deciding_set, report.deciding_score = scored.deciding_set, scored.deciding_score
    report.higher_is_better[:] = scored.higher_is_better
    refresh_headline(task.job)


def _note_checkpoint(task: Task, news: CheckpointSaved) -> None:
    table, connection = tables.checkpoints, task.connection
    if news.HasField("saved"):
        checkpoint = news.saved.checkpoint
        stored = news.saved.SerializeToString()
        connection.execute(insert(table).values(task_id=task.id, id=checkpoint.id, stored=stored))
        task.emit(checkpoint=checkpoint)
        if checkpoint.kind == CHECKPOINT_KIND_RESUME:
            task.record.setbacks = 0
    if news.superseded:
        drop_checkpoints(connection, task.id, news.superseded)
