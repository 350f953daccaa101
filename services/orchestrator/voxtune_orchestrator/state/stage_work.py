"""For each sort of work in an assignment: what its worker is told, and what is done with the result."""

from collections.abc import Callable
from typing import NamedTuple

from google.protobuf.message import Message

from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.internal.v1.work_pb2 import (
    Assignment,
    CleanWork,
    ListenWork,
    PrepareWork,
    StageResult,
    TrainWork,
    TranscribeWork,
    Transcription,
)
from voxtune.v1.datasets_pb2 import Dataset
from voxtune_common.corpus.layout import WORK
from voxtune_common.reporting import REPORT_FOLDER
from voxtune_common.stage_kinds import WorkField
from voxtune_orchestrator.state.catalogue import add_dataset, complete_dataset, get_dataset
from voxtune_orchestrator.state.resources import DATASET, JOB, MODEL, throw_away
from voxtune_orchestrator.state.results import publish_model, record_speech_scores
from voxtune_orchestrator.state.tasks import Task, kept_checkpoints


class Handlers(NamedTuple):
    describe: Callable[[Task], Message]
    take_result: Callable[[Task, StageResult], None]


def describe_work(task: Task, assignment: Assignment) -> None:
    field = task.stage_kind.work
    assert field
    getattr(assignment, field).CopyFrom(HANDLERS[field].describe(task))
    # The record goes with the job's folder. An export of its checkpoints needs the weights that they were trained on.
    if job_id := task.record.source_job_id or (task.id if task.kind == JOB.noun else ""):
        assignment.revisions_key = f"{JOB.folder(task.project, job_id)}/revisions"


def take_result(task: Task, result: StageResult) -> None:
    assert task.stage_kind.work
    HANDLERS[task.stage_kind.work].take_result(task, result)


def _prepare_work(task: Task) -> PrepareWork:
    return task.record.prepare


def _take_dataset(task: Task, result: StageResult) -> None:
    complete_dataset(task.connection, task.id, result.datasets[0])


def _transcribe_work(task: Task) -> TranscribeWork:
    record = task.record
    datasets = {use.id: use.dataset for use in (*record.training, *record.evaluation)}
    transcriptions = [
        Transcription(
            dataset=datasets[old],
            prefix=DATASET.folder(task.project, new),
            language=record.language,
            share_audio=new == task.id,
        )
        for old, new in sorted(record.transcribed_ids.items())
    ]
    return TranscribeWork(transcriber=record.transcriber, transcriptions=transcriptions)


def _take_transcribed(task: Task, result: StageResult) -> None:
    """The rest of the job reads the transcribed copies, which are datasets like any other."""
    record, connection = task.record, task.connection
    if task.kind == DATASET.noun:
        _take_dataset(task, result)
        return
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
            notice=f"A recogniser wrote the missing transcripts, as the dataset {new_id}. To correct them, use "
            f"`voxtune datasets edit {new_id}`, or `voxtune datasets export {new_id} DIR` and edit the table there."
        )
    task.use(record.transcribed_ids.values())
    for summaries, uses in ((record.demand.training, record.training), (record.demand.evaluation, record.evaluation)):
        del summaries[:]
        summaries.extend(use.dataset.summary for use in uses)


def _clean_work(task: Task) -> CleanWork:
    return task.record.clean


def _take_cleaned(task: Task, result: StageResult) -> None:
    if task.record.stage < len(task.stages) - 1:
        task.record.clean.draft.CopyFrom(result.datasets[0])
    else:
        _take_dataset(task, result)
        throw_away(task.connection, f"{task.folder}/{WORK}", twice=True)


def _take_hearings(task: Task, result: StageResult) -> None:
    task.record.clean.unheard = " ".join(result.caveats)
    if result.files:
        task.record.clean.hearings.CopyFrom(result.files[0])


def _train_work(task: Task) -> TrainWork:
    record, stage = task.record, task.stage
    work = TrainWork(
        base=record.demand.base,
        training=record.training,
        evaluation=record.evaluation,
        exported=record.exported,
        last=record.stage == len(task.job.plan.stages) - 1,
        prefix=task.folder,
        model_prefix=MODEL.folder(task.project, record.model_id),
        audition_clips=stage.settings.common.speech_score_clips,
        source_stages=record.source_stages,
        checkpoints=record.checkpoints,
    )
    if not task.stage_kind.exports_other_job:
        kept = kept_checkpoints(task.connection, task.id)
        work.checkpoints.extend(each for each in kept if each.checkpoint.stage == stage.name)
        work.baseline.CopyFrom(task.report().baseline)
    return work


def _take_export(task: Task, result: StageResult) -> None:
    if task.job.model_id:  # The stage handed in its model, and went on to generate speech.
        record_speech_scores(task, result)
    elif result.HasField("model"):
        publish_model(task, result)
    else:
        task.record.ClearField("exported")
        task.record.exported.extend(result.files)


def _speech_scoring_work(task: Task) -> ListenWork:
    record, stage = task.record, task.stage
    scorer = record.transcriber if stage.settings.common.transcriber else ModelSource(trainer=stage.service)
    key = f"{task.folder}/artifacts/{task.job.attempt}/{REPORT_FOLDER}audition"
    return ListenWork(listener=scorer, audition=record.audition, key=key)


HANDLERS: dict[WorkField, Handlers] = {
    "prepare": Handlers(_prepare_work, _take_dataset),
    "transcribe": Handlers(_transcribe_work, _take_transcribed),
    "train": Handlers(_train_work, _take_export),
    "listen": Handlers(_speech_scoring_work, record_speech_scores),
    "clean": Handlers(_clean_work, _take_cleaned),
    "hear": Handlers(_clean_work, _take_hearings),
}
