"""Fills in an F5-TTS job's settings from the amount of speech."""

import math
from collections.abc import Sequence

from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import MODEL_USE_SYNTHESIZE
from voxtune_common.hardware.memory import MemoryModel
from voxtune_common.trainer import SMOKE, Choices, PlanInput, StageDraft, Trainer, Transcripts, is_smoke
from voxtune_f5.architecture import FRAMES_PER_SECOND, PRESETS
from voxtune_f5.bases import BASES, DEFAULT_BASE, WEIGHT_SUFFIXES, is_untrained
from voxtune_f5.traits import F5Traits, traits_of
from voxtune_f5.vocabulary import custom_vocabulary

# F5-TTS's own figures for fine-tuning, and for one GPU's share of pretraining.
TUNING_FRAMES, PRETRAINING_FRAMES = 3200, 38400
TUNING_RATE, PRETRAINING_RATE = 1e-5, 7.5e-5
MOST_CLIPS = 64

STEPS_FOR_TEN_MINUTES = 1000
FEWEST_STEPS = 200
FROM_SCRATCH_FACTOR = 20
FEWEST_HOURS_FROM_SCRATCH = 20
# The presets from before v1 take the same memory as these.
CALIBRATED = (SMOKE, "F5TTS_v1_Small", "F5TTS_v1_Base", "E2TTS_Small", "E2TTS_Base")


def draft(job: PlanInput) -> list[StageDraft]:
    choices = Choices("f5", job.settings)
    traits = traits_of(job.model) if job.model else None
    smoke = is_smoke(job.base.name, traits)
    longest = min(job.data.longest_seconds, choices.choose("max_clip_seconds", 30.0))
    _choose_tokenizer(choices, job)
    updates_per_epoch = _choose_batch(choices, job, longest)
    steps = _choose_length(choices, job, updates_per_epoch, smoke)
    _choose_optimisation(choices, job, steps, smoke)

    choices.choose_speech_scores(smoke)
    choices.choose("sample_count", 1 if smoke else 2)
    choices.choose("sample_steps", 5 if smoke else 16)
    if traits and traits.assumed:
        choices.notes.append(traits.assumed)
    memory = _memory(job, traits)
    return [
        StageDraft("train", choices, steps, memory, longest, can_recompute=True, can_shard=True, compiles_well=True)
    ]


def _from_scratch(job: PlanInput) -> bool:
    return job.model is None and is_untrained(job.base.name)


def _choose_tokenizer(choices: Choices, job: PlanInput) -> None:
    given = job.settings.f5.vocabulary
    tokenizer = choices.choose("tokenizer", "custom" if given else "pinyin")
    if tokenizer == "custom" and not given:
        raise InvalidInput('The custom tokenizer needs its tokens: --set vocabulary="$(cat vocab.txt)".')
    if given and tokenizer != "custom":
        raise InvalidInput(f"vocabulary is for the custom tokenizer, but tokenizer is {tokenizer}. Unset one of them.")
    if given:
        custom_vocabulary(given)


def _choose_batch(choices: Choices, job: PlanInput, longest: float) -> float:
    """Returns about how many updates an epoch has."""
    common, own = choices.settings.common, choices.settings.f5
    if choices.is_set("batch_frames"):
        seconds = own.batch_frames / FRAMES_PER_SECOND
        if not math.isclose(choices.choose("batch_seconds", seconds, f"{own.batch_frames} frames"), seconds):
            raise InvalidInput("batch_frames and batch_seconds are one setting in two units. Set only one of them.")
    elif choices.is_set("batch_size") and not choices.is_set("batch_seconds"):
        return job.training_clips / common.batch_size

    frames = min(PRETRAINING_FRAMES, TUNING_FRAMES * max(1.0, math.sqrt(job.training_seconds / 3600)))
    usual = max(longest, min(frames / FRAMES_PER_SECOND, job.training_seconds / 4))
    seconds = math.ceil(usual * 10) / 10
    why = f"about {usual * FRAMES_PER_SECOND:.0f} frames, for {_amount(job.training_seconds)} of speech"
    if choices.choose("batch_seconds", seconds, why) < longest and not job.score_only:
        raise InvalidInput(_too_small(choices, longest))
    choices.choose("batch_size", MOST_CLIPS)
    return max(job.training_seconds / common.batch_seconds, job.training_clips / common.batch_size)


def _too_small(choices: Choices, longest: float) -> str:
    if choices.is_set("batch_frames"):
        given = f"batch_frames counts mel frames, 93.75 to a second, and {choices.settings.f5.batch_frames}"
        needed = f"{math.ceil(longest * FRAMES_PER_SECOND)}"
    else:
        given = f"batch_seconds counts seconds of audio, and {choices.settings.common.batch_seconds:g}"
        needed = f"{math.ceil(longest * 10) / 10:g}"
    return (
        f"{given} cannot hold the longest clip ({longest:.1f} s). Set it to {needed} or more, lower "
        "max_clip_seconds, or count clips with batch_size instead."
    )


def _choose_length(choices: Choices, job: PlanInput, updates_per_epoch: float, smoke: bool) -> int:
    steps = max(FEWEST_STEPS, int(round(STEPS_FOR_TEN_MINUTES * math.sqrt(job.training_seconds / 600), -1)))
    if _from_scratch(job):
        steps *= FROM_SCRATCH_FACTOR
        if job.training_seconds < FEWEST_HOURS_FROM_SCRATCH * 3600:
            choices.notes.append(
                f"{job.base.name} starts from random weights, and {_amount(job.training_seconds)} of speech is very "
                f"little to learn speaking from. {DEFAULT_BASE} speaks already."
            )
    why = f"about {steps / max(1.0, updates_per_epoch):.0f} passes over {_amount(job.training_seconds)} of speech"
    if smoke:
        steps, why = 100, "enough to see the smoke base learn"
    return choices.choose_length(steps, why, updates_per_epoch=updates_per_epoch)


def _choose_optimisation(choices: Choices, job: PlanInput, steps: int, smoke: bool) -> None:
    if smoke:
        choices.choose("learning_rate", 2e-3, "a tiny random network takes large steps")
    elif _from_scratch(job):
        choices.choose("learning_rate", PRETRAINING_RATE, "F5-TTS's rate for training from scratch")
    else:
        choices.choose("learning_rate", TUNING_RATE, "F5-TTS's rate for fine-tuning")
    warmup = choices.choose("warmup_steps", min(steps // 20, 20_000), "a twentieth of the run, and 20,000 at most")
    if warmup >= steps:
        choices.notes.append(
            f"The run's {steps} updates end within its warm-up of {warmup}, so it never reaches its learning rate."
        )
    decay = min(0.9999, max(0.0, 1 - 10 / steps))
    choices.choose(
        "ema_decay", decay, "the exported average spans a tenth of the run at most, so the base fades from it"
    )
    choices.choose("scheduler", "linear")
    choices.choose("weight_decay", 0.01)
    choices.choose("max_grad_norm", 1.0)


def _memory(job: PlanInput, traits: F5Traits | None) -> MemoryModel:
    """A user's own size of network is scaled from the nearest calibrated one."""
    if preset := PRESETS.get(job.base.version):
        backbone, size, parameters = str(preset.backbone), preset.dim * preset.depth, None
    else:
        assert traits, "every base of the catalogue is a preset"
        backbone, size, parameters = traits.backbone, traits.dim * traits.depth, traits.parameters
    sizes = {name: PRESETS[name].dim * PRESETS[name].depth for name in CALIBRATED if PRESETS[name].backbone == backbone}
    nearest = min(sizes, key=lambda name: abs(math.log(sizes[name] / size)))
    return MemoryModel("voxtune_f5", nearest, trainable_parameters=parameters, row_factor=size / sizes[nearest])


def _amount(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"


def may_own(paths: Sequence[str]) -> bool:
    return any(path.lower().endswith(WEIGHT_SUFFIXES) for path in paths)


TRAINER = Trainer(
    name="f5",
    package="voxtune_f5",
    bases=tuple(BASES.values()),
    default_base=DEFAULT_BASE,
    transcripts=Transcripts.MACHINE_WILL_DO,
    draft=draft,
    may_own=may_own,
    use=MODEL_USE_SYNTHESIZE,
    variables={"loader_workers": "F5_NUM_WORKERS"},
)
