"""The funasr trainer as the planner sees it. Each family of recognisers drafts its own stage."""

from collections.abc import Sequence

from voxtune.v1.models_pb2 import MODEL_USE_TRANSCRIBE
from voxtune_common.trainer import PlanInput, SpeechScore, StageDraft, Trainer, Transcripts
from voxtune_funasr.bases import BASES, DEFAULT_BASE
from voxtune_funasr.toolkit import plan as toolkit
from voxtune_funasr.toolkit.bases import covers
from voxtune_funasr.whisper import plan as whisper


def draft(given: PlanInput) -> Sequence[StageDraft]:
    return [toolkit.draft(given) if covers(given.base.name, given.model) else whisper.draft(given)]


def may_own(paths: Sequence[str]) -> bool:
    return whisper.may_own(paths) or toolkit.may_own(paths)


TRAINER = Trainer(
    name="funasr",
    package="voxtune_funasr",
    bases=BASES,
    default_base=DEFAULT_BASE,
    transcripts=Transcripts.REQUIRED,
    draft=draft,
    may_own=may_own,
    checked_bases=("sensevoice-small", "paraformer-zh"),
    prefer_precision=toolkit.prefer_precision,
    use=MODEL_USE_TRANSCRIBE,
    default_transcriber="whisper-small",
    speech_score=SpeechScore("intelligibility", "transcribe"),
)
