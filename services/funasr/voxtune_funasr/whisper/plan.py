"""Chooses how to tune a Whisper model, from the data and the kind of device."""

import math
from collections.abc import Sequence
from pathlib import PurePosixPath

from voxtune.errors import InvalidInput
from voxtune_common.corpus.languages import language_code
from voxtune_common.hardware.machine import DeviceKind
from voxtune_common.hardware.memory import MemoryModel
from voxtune_common.trainer import Choices, PlanInput, StageDraft, is_smoke
from voxtune_funasr.defaults import choose_joined_score, export_formats
from voxtune_funasr.scheduler_args import chosen_scheduler
from voxtune_funasr.traits import traits_of
from voxtune_funasr.whisper.bases import LANGUAGES, SIZES, WINDOW_SECONDS, nearest_base

# Peak rates for a long run, by the model's width.
LEARNING_RATES = {384: 3.75e-5, 512: 2.5e-5, 768: 1.25e-5, 1024: 6.25e-6, 1280: 5e-6}
# A run shorter than this gets a higher rate, up to the factor below.
LONG_RUN_STEPS = 300
MAX_RATE_FACTOR = 1.87
# Clips up to this long fill so little of the 30 s window that a CPU is spared the rest of it.
SHORT_CLIP_SECONDS = 10
# The model learns to stop from the silence after the words.
CLOSING_SILENCE_SECONDS = 0.5


def may_own(paths: Sequence[str]) -> bool:
    names = {PurePosixPath(path).name for path in paths}
    return "config.json" in names and any(name.endswith((".safetensors", ".bin")) for name in names)


def draft(given: PlanInput) -> StageDraft:
    _check(given)
    choices = Choices("funasr", given.settings)
    traits = traits_of(given.model) if given.model else None
    smoke = is_smoke(given.base.name, traits)
    architecture = nearest_base(traits.width, traits.decoder_layers) if traits else given.base.name
    train_encoder = _choose_what_trains(given, choices)
    window = _choose_window(given, choices, train_encoder)
    steps = _choose_length(given, choices, train_encoder, smoke)
    _choose_rate(choices, steps, architecture, smoke)
    if smoke:
        choices.choose("joined_windows", 0)
        choices.choose("rehearsal_clips", 0)
    else:
        why = "clips are also joined into 30 s windows, some with timestamps, so that whole recordings still work"
        choices.choose("joined_windows", max(4, min(16, 3 * choices.settings.common.batch_size // 8)), why)
        why = "synthetic sentences, on which the model is held to its first answers, keep ordinary speech from fading"
        # With one sentence an update, the pull swings from one to the next and the user's clips are learned less well.
        choices.choose("rehearsal_clips", max(2, min(4, choices.settings.common.batch_size // 8)), why)
    choose_joined_score(choices, smoke)
    return StageDraft(
        name="train",
        choices=choices,
        expected_steps=steps,
        memory=MemoryModel("voxtune_funasr", f"{architecture}/{'whole' if train_encoder else 'decoder'}"),
        longest_seconds=window,
        can_recompute=True,
        can_shard=True,
        compiles_well=True,
        export_formats=export_formats(choices.settings.funasr, whisper=True),
    )


def _check(given: PlanInput) -> None:
    if given.settings.common.HasField("batch_seconds"):
        raise InvalidInput("Whisper pads every clip to one length, so it has no use for batch_seconds. Set batch_size.")
    for name in ("spec_augment", "dropout"):
        if getattr(given.settings.funasr, name):
            raise InvalidInput(f"{name} is not a setting of Whisper. Leave it unset, or use another family's base.")
    chosen_scheduler(given.settings)
    chosen = language_code(given.settings.funasr.language)
    stated = {chosen} if chosen else {language_code(language) for language in given.data.seconds_by_language} - {""}
    if stated and stated.isdisjoint(LANGUAGES):
        raise InvalidInput(
            f"Whisper does not know the language {min(stated)!r}. To teach it a new one, set language to the closest "
            f"of: {', '.join(sorted(LANGUAGES))}."
        )


def _choose_what_trains(given: PlanInput, choices: Choices) -> bool:
    if given.device.kind is DeviceKind.CPU:
        return bool(choices.choose("train_encoder", False, "on a CPU each clip is encoded once and the decoder learns"))
    return bool(choices.choose("train_encoder", True, "the encoder is what adapts to voices, accents and noise"))


def _choose_window(given: PlanInput, choices: Choices, train_encoder: bool) -> int:
    longest = min(given.data.longest_seconds, WINDOW_SECONDS)
    if given.device.kind is DeviceKind.CPU and not train_encoder and 0 < longest <= SHORT_CLIP_SECONDS:
        why = f"no clip is longer than {longest:.1f} s; scores still use Whisper's full {WINDOW_SECONDS} s"
        window = choices.choose("window_seconds", math.ceil(longest + CLOSING_SILENCE_SECONDS), why)
    else:
        window = choices.choose("window_seconds", WINDOW_SECONDS)
    if window < longest and not given.score_only:
        raise InvalidInput(
            f"window_seconds is {window}, but clips are up to {longest:.1f} s long. Set it to {math.ceil(longest)} or "
            "more, or leave it unset."
        )
    return int(window)


def _choose_length(given: PlanInput, choices: Choices, train_encoder: bool, smoke: bool) -> int:
    clips = given.training_clips
    batch = 8 if clips < 200 else 16 if clips < 5000 else 32
    batch = choices.choose("batch_size", min(batch, clips), f"suits {clips:,} training clips")
    updates_per_epoch = clips / batch
    if smoke:
        steps, why = 20, "enough to see the loss fall"
    else:
        epochs, least = (4, 100) if train_encoder else (2, 40)
        steps = max(least, math.ceil(epochs * updates_per_epoch))
        why = f"{epochs} passes over the data, and at least {least} updates"
    steps = choices.choose_length(steps, why, updates_per_epoch=updates_per_epoch)
    # Each scoring decodes every held-out clip, which on a short run costs as much as many updates.
    choices.choose("evaluate_every_steps", min(1000, max(20, math.ceil(steps / 8))))
    return steps


def _choose_rate(choices: Choices, steps: int, architecture: str, smoke: bool) -> None:
    if smoke:
        choices.choose("learning_rate", 3e-3, "random weights have nothing to forget")
    elif choices.settings.funasr.lora_rank:
        choices.choose("learning_rate", 5e-4, "adapters start from nothing, and need a higher rate than whole weights")
    else:
        factor = min(MAX_RATE_FACTOR, max(1.0, math.sqrt(LONG_RUN_STEPS / steps)))
        rate = float(f"{LEARNING_RATES[SIZES[architecture].d_model] * factor:.2g}")
        choices.choose("learning_rate", rate, f"for a model of this size and a run of {steps:,} updates")
    choices.choose("warmup_steps", min(500, steps // 10))
    choices.choose("max_grad_norm", 1.0)
    # Decay pulls toward zero, which is away from what the base knows.
    choices.choose("weight_decay", 0.0)
