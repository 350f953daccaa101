from voxtune_common.hardware.memory import MemoryModel
from voxtune_common.trainer import Base, Choices, StageDraft, Trainer, Transcripts

STAGES = {
    "both": ("regressor", "gan"),
    "regressor": ("regressor",),
    "smoke": ("regressor",),
    # Its deciding score is one for which higher is better.
    "steady-closeness": ("regressor",),
    "gan": ("gan",),
    # Neither draws a random number, so how a batch is split cannot matter.
    "steady-regressor": ("regressor",),
    "steady-gan": ("gan",),
    # Each of these goes wrong in one way.
    "greedy": ("regressor",),
    "poisoned": ("regressor",),
    # Its values are too large for fp16.
    "loud": ("regressor",),
    "crashing": ("regressor",),
    "bad-export": ("regressor",),
    # It sleeps in each step, so that a test can act while it runs.
    "slow": ("regressor",),
    "steady-slow": ("regressor",),
    # Its checkpoints are large enough to be written in the background.
    "heavy": ("regressor",),
    "steady-heavy": ("regressor",),
}


def draft(given):
    return [stage_draft(name, given) for name in STAGES[given.base.version]]


def stage_draft(name, given):
    choices = Choices("toy", given.settings)
    if not choices.is_set("batch_seconds"):
        choices.choose("batch_size", 4, "a toy needs no more")
    if hasattr(choices.settings, "toy"):  # Only where a test has added its settings message.
        choices.choose("noise", 0.1, "a toy needs a little")
    choices.choose("learning_rate", 0.01, "a toy learns fast")
    steps = choices.choose_length(12, "a toy needs no more", updates_per_epoch=given.training_clips / 4)
    memory = MemoryModel("voxtune_toy", name)
    return StageDraft(
        name, choices, steps, memory, given.data.longest_seconds, can_recompute=True, can_shard=name == "regressor"
    )


TRAINER = Trainer(
    name="toy",
    package="voxtune_toy",
    bases=[Base(name, "For tests.", "MIT", name, 8000) for name in STAGES],
    default_base="both",
    transcripts=Transcripts.UNUSED,
    draft=draft,
    may_own=lambda paths: any(path.endswith(".toy") for path in paths),
)
