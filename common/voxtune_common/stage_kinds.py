"""Every kind of stage, with all that sets it apart. Other code asks a kind for these facts, and never compares it.

A new kind is a value of the `StageKind` enum, an entry here, and its runner.
"""

from dataclasses import dataclass, replace
from typing import Literal

from voxtune.v1 import settings_pb2
from voxtune.v1.settings_pb2 import StagePlan

CLEANER_SERVICE = "cleaner"
# The fields of `Assignment.work`.
WorkField = Literal["prepare", "transcribe", "train", "listen", "clean", "hear"]


@dataclass(frozen=True)
class StageKindInfo:
    number: settings_pb2.StageKind
    # What its worker is told to do. The orchestrator has one writer for each, and one reader of results.
    work: WorkField | None
    # The module of `voxtune_common.runners` whose `run` does the work. Empty if its service has a child of its own.
    runner: str = ""
    # It takes a worker's one CPU slot, and so neither waits for a device nor keeps one from a training job.
    in_slot: bool = False
    # It updates weights. So it has a budget and checkpoints, may span workers, and shrinks when memory runs out.
    trains: bool = False
    # It runs the transcriber, on that one's workers.
    transcribes: bool = False
    # It follows the finished model, so the job keeps the step that it has reached.
    follows_model: bool = False
    # Its checkpoints are another job's, which its model is then said to come from.
    exports_other_job: bool = False


PREPARE = StageKindInfo(settings_pb2.STAGE_KIND_PREPARE, "prepare", in_slot=True)
TRANSCRIBE = StageKindInfo(settings_pb2.STAGE_KIND_TRANSCRIBE, "transcribe", "transcribe", transcribes=True)
TRAIN = StageKindInfo(settings_pb2.STAGE_KIND_TRAIN, "train", "train", trains=True)
EVALUATE = StageKindInfo(settings_pb2.STAGE_KIND_SCORE, "train", "evaluate")
SCORE_SPEECH = StageKindInfo(settings_pb2.STAGE_KIND_LISTEN, "listen", "score_speech", in_slot=True, follows_model=True)
EXPORT = StageKindInfo(settings_pb2.STAGE_KIND_EXPORT, "train", "export", in_slot=True, exports_other_job=True)
CLEAN = StageKindInfo(settings_pb2.STAGE_KIND_CLEAN, "clean")
HEAR = StageKindInfo(settings_pb2.STAGE_KIND_HEAR, "hear", "hear", transcribes=True)
TRANSCRIBE_DATASET = replace(TRANSCRIBE, number=settings_pb2.STAGE_KIND_TRANSCRIBE_DATASET)

# A later release's kind, met in a rolling upgrade. Its tasks are left to the replicas of that release.
UNKNOWN = StageKindInfo(settings_pb2.STAGE_KIND_UNSPECIFIED, None)

KINDS = {
    kind.number: kind
    for kind in (PREPARE, TRANSCRIBE, TRAIN, EVALUATE, SCORE_SPEECH, EXPORT, CLEAN, HEAR, TRANSCRIBE_DATASET)
}


def kind_of(stage: StagePlan) -> StageKindInfo:
    return KINDS.get(stage.kind, UNKNOWN)


def training_stages(plan: settings_pb2.Plan) -> list[StagePlan]:
    return [stage for stage in plan.stages if kind_of(stage).trains]
