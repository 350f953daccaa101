"""A job's model, and the scores of its speech, which may be left out but never cost the model."""

from voxtune.internal.v1.work_pb2 import StageResult
from voxtune.v1.jobs_pb2 import Evaluation, StageReport
from voxtune.v1.models_pb2 import Model
from voxtune_common.reporting import BASE, RECORDING, TUNED
from voxtune_orchestrator.state.catalogue import add_model
from voxtune_orchestrator.state.scores import caveats_of, refresh_headline, shortfall
from voxtune_orchestrator.state.tasks import Task


def publish_model(task: Task, result: StageResult) -> None:
    job, record, model = task.job, task.record, Model()
    model.CopyFrom(result.model)
    model.MergeFrom(Model(id=record.model_id, name=job.name, labels=job.labels, license=job.plan.base_license))
    if task.stage_kind.exports_other_job:
        model.job_id = record.source_job_id
        model.steps.update({each.checkpoint.stage: each.checkpoint.step for each in record.checkpoints})
    else:
        model.job_id = job.id
        model.steps.update({report.name: report.best.step for report in job.reports})
        record.made_model_ids.append(model.id)
        for sentence in (each for report in job.reports for each in caveats_of(job, report)):
            add_caveat(task, sentence)
    job.model_id = add_model(task.connection, task.project, model, result.files, provenance=result.provenance).id


def record_speech_scores(task: Task, result: StageResult) -> None:
    """From the last training stage, which makes the speech, or from a stage that has scored it."""
    job = task.job
    task.record.audition.CopyFrom(result.audition)
    for caveat in result.caveats:
        add_caveat(task, caveat)
    if not result.scores:
        return
    trained = next(report for report in reversed(job.reports) if report.total_steps)
    where = trained.deciding_set
    report = StageReport(name=task.stage.name, deciding_set=where, deciding_score=result.deciding_score)
    report.higher_is_better.extend(result.higher_is_better)
    for role, evaluation in ((BASE, report.baseline), (TUNED, report.best), (RECORDING, report.recordings)):
        if role in result.scores:
            evaluation.CopyFrom(Evaluation(step=trained.best.step * (role == TUNED), sets={where: result.scores[role]}))
            if role != RECORDING:
                task.emit(evaluation=evaluation)
    job.reports.append(report)
    refresh_headline(job)
    add_caveat(task, shortfall(job, report))


def add_caveat(task: Task, sentence: str) -> None:
    if sentence:
        task.job.caveats.append(sentence)
        task.emit(notice=sentence)
