"""The cleaner as the planner sees it: a trainer whose one stage learns nothing."""

from voxtune.v1.settings_pb2 import PRECISION_FP32
from voxtune_common.hardware.memory import MemoryModel
from voxtune_common.stage_kinds import CLEANER_SERVICE
from voxtune_common.trainer import Base, Choices, PlanInput, StageDraft, Trainer, Transcripts

# Only the separator needs much memory, and whether it runs is not known until the recordings have been measured.
UNCOUNTED = MemoryModel("voxtune_hardware", CLEANER_SERVICE)


def _draft(given: PlanInput) -> list[StageDraft]:
    choices = Choices(CLEANER_SERVICE, given.settings)
    choices.choose("batch_size", 1)
    return [StageDraft("clean", choices, 1, UNCOUNTED, given.data.longest_seconds)]


CLEANER = Trainer(
    name=CLEANER_SERVICE,
    package="voxtune_cleaner",
    bases=[Base(CLEANER_SERVICE, "", "", "", 0)],
    default_base=CLEANER_SERVICE,
    transcripts=Transcripts.UNUSED,
    draft=_draft,
    may_own=lambda _: False,
    prefer_precision=lambda *_: (PRECISION_FP32, "its networks run in fp32"),
)
