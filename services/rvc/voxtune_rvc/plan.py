"""RVC's settings, chosen from the data, the base and the precision."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import MODEL_USE_CONVERT, Model
from voxtune.v1.settings_pb2 import PRECISION_FP32, Plan
from voxtune_common.hardware.machine import Device
from voxtune_common.hardware.memory import MemoryModel
from voxtune_common.trainer import SMOKE, Choices, PlanInput, StageDraft, Trainer, Transcripts, is_smoke
from voxtune_rvc.architecture import HIFI_GAN, OVERLAP_SECONDS, REFINEGAN, Variant
from voxtune_rvc.bases import (
    BASES,
    CONTENTVEC,
    PRETRAINED,
    PUBLISHED_RATES,
    SCRATCH,
    UNTRAINED,
    USUAL,
    base_name,
    check_content_name,
    check_published,
    check_variant,
    find_variant,
)
from voxtune_rvc.traits import RvcTraits, traits_of
from voxtune_rvc.windows import choose_slice_seconds, choose_windows

EPOCHS = 200
FEWEST_STEPS, MOST_STEPS = 2_000, 50_000
SCRATCH_STEPS = 400_000
SMOKE_STEPS = 100
SCORINGS = 40
WINDOWS_NOTE = "Conversion windows"


def draft(job: PlanInput) -> Sequence[StageDraft]:
    choices = Choices("rvc", job.settings)
    traits = traits_of(job.model) if job.model else None
    smoke = is_smoke(job.base.name, traits)
    variant = _choose_variant(job, traits, choices)
    _choose_features(job, traits, choices, variant, smoke)
    if job.model and traits and not job.score_only:
        _check_trainable(job.model, traits, variant, choices)
    steps = _choose_training(job, choices, smoke)
    _choose_export(choices)
    choices.choose_speech_scores(smoke)
    longest = choices.settings.rvc.slice_seconds + OVERLAP_SECONDS
    return [StageDraft("train", choices, steps, _memory(variant, smoke), longest, can_recompute=True)]


def _memory(variant: Variant, smoke: bool) -> MemoryModel:
    if smoke:
        return MemoryModel("voxtune_rvc", SMOKE if variant.vocoder == HIFI_GAN else f"{SMOKE}-{variant.vocoder}")
    # RefineGAN's layers are the same at every rate, and a row holds at most that many more samples.
    recorded = replace(variant, sample_rate=min(variant.sample_rate, PUBLISHED_RATES[variant.vocoder][-1]))
    return MemoryModel("voxtune_rvc", base_name(recorded), row_factor=variant.sample_rate / recorded.sample_rate)


def _choose_variant(job: PlanInput, traits: RvcTraits | None, choices: Choices) -> Variant:
    version, rate = (
        (job.model.version, job.model.sample_rate) if job.model else (job.base.version, job.base.sample_rate)
    )
    offered_vocoder = traits.vocoder if traits else find_variant(job.base.name).vocoder
    vocoder = choices.choose("vocoder", offered_vocoder)
    pitch = traits.pitch if traits else choices.choose("pitch_guidance", True)
    rate_and_why = (rate, "that of the base") if version else _rate_for(job.data.bandwidth_hz, vocoder)
    wanted = Variant(
        choices.choose("version", version or USUAL.version),
        choices.choose("sample_rate", *rate_and_why),
        choices.choose("pitch_guidance", pitch),
        vocoder,
    )
    offered = Variant(version, rate, pitch, offered_vocoder)
    # A user's model may have a rate of its own.
    if not (traits and wanted == offered):
        check_variant(wanted)
    if version and wanted != offered:
        raise InvalidInput(
            f"The base {job.base.name} is {offered}, but the settings ask for {wanted}. "
            f"Leave version, sample_rate, pitch_guidance and vocoder unset, or use the base {PRETRAINED}."
        )
    if not traits and job.base.name not in UNTRAINED:
        check_published(wanted)
    return wanted


def _rate_for(bandwidth: float, vocoder: str) -> tuple[int, str]:
    rates = PUBLISHED_RATES[vocoder]
    if not bandwidth:
        return min(USUAL.sample_rate, rates[-1]), "the usual rate, until there are recordings to measure"
    # A band that the recordings leave empty costs time, and is blamed for losses that turn NaN.
    rate = next((rate for rate in rates if bandwidth <= 1.02 * rate / 2), rates[-1])
    if vocoder == REFINEGAN and bandwidth > 1.02 * rate / 2:
        return rate, "the highest at which RefineGAN has a published base"
    return rate, f"the recordings hold sound up to {bandwidth / 1000:.1f} kHz, and a higher rate would add nothing"


def _choose_features(job: PlanInput, traits: RvcTraits | None, choices: Choices, variant: Variant, smoke: bool) -> None:
    own = traits or RvcTraits()
    learned = own.content_model or (SMOKE if smoke else CONTENTVEC)
    content = choices.choose("content_model", learned)
    check_content_name(content)
    if content != learned and job.base.name not in UNTRAINED:
        choices.notes.append(
            f"The base is taken to have learned from {learned}. If so, it will need much longer to adapt to {content}."
        )
    if variant.pitch:
        method = own.pitch_method or ("yin" if smoke else "rmvpe")
        choices.choose("pitch_method", method, "" if method == "rmvpe" else "needs no download")
    half = job.precision != PRECISION_FP32
    choices.choose(
        "slice_seconds", choose_slice_seconds(half), f"the length for {'half precision' if half else 'fp32'}"
    )
    choices.choose("high_pass", True)
    choices.choose("normalize", True)
    choices.choose("silent_slices", 2)
    several = job.data.speaker_count > 1
    why = f"each of the data's {job.data.speaker_count} speakers gets a voice; set it to false if they are one person"
    choices.choose("multi_speaker", several, why if several else "")


def _check_trainable(model: Model, traits: RvcTraits, variant: Variant, choices: Choices) -> None:
    if traits.custom_size:
        raise InvalidInput(
            f"{model.name or model.id} has layer sizes or a rate of its own, so it can convert but cannot be trained. "
            f"Use the base {PRETRAINED}, or a pair at 32, 40 or 48 kHz."
        )
    if traits.lacking:
        if not traits.smoke:
            check_published(variant)
        origin = "random weights" if traits.smoke else "the published base"
        choices.notes.append(
            f"The base has no {traits.lacking}, so that comes from {origin}. "
            "A G and D pair, which export_pair writes, continues more smoothly."
        )


def _choose_training(job: PlanInput, choices: Choices, smoke: bool) -> int:
    stride = choices.settings.rvc.slice_seconds - OVERLAP_SECONDS
    slices = max(job.training_clips, math.ceil(job.training_seconds / stride))
    if 0 < job.training_seconds < 30 * 60:
        batch = choices.choose("batch_size", 4, "under half an hour of audio learns best from many small updates")
    else:
        batch = choices.choose("batch_size", 8, "the usual batch for half an hour of audio or more")
    per_epoch = max(1.0, slices / batch)
    if smoke:
        steps, why = SMOKE_STEPS, "enough to see the loss fall"
    elif job.base.name == SCRATCH:
        steps, why = SCRATCH_STEPS, "a generator that starts from nothing needs very many updates"
    else:
        steps = min(max(round(EPOCHS * per_epoch), FEWEST_STEPS), MOST_STEPS)
        why = f"{EPOCHS} passes over the data, kept between {FEWEST_STEPS:,} and {MOST_STEPS:,}"
    expected = choices.choose_length(steps, why, updates_per_epoch=per_epoch)
    choices.choose("learning_rate", 2e-3 if smoke else 1e-4, "for a small random network" if smoke else "RVC's own")
    choices.choose("learning_rate_decay", 0.999875)
    choices.choose("weight_decay", 0.01)
    choices.choose("max_grad_norm", 0)
    refines = choices.settings.rvc.vocoder == REFINEGAN
    choices.choose("multiscale_mel", refines, "RefineGAN trains with it" if refines else "")
    if not smoke:
        interval = max(math.ceil(expected / SCORINGS), min(expected, 50))
        choices.choose("evaluate_every_steps", interval, "often enough to follow a GAN's noisy curve")
    choices.choose("patience", 0, "a GAN's sound goes on improving after its held-out mel loss has stopped falling")
    return expected


def _choose_export(choices: Choices) -> None:
    choices.choose("export_pair", False)
    name = choices.choose("voice_name", "voice")
    if not re.fullmatch(r"\w([\w .-]*\w)?", name):
        raise InvalidInput(f"voice_name {name!r} names files, so it can hold only letters, digits, spaces and . _ -")
    if "trained" in name or name.startswith(("G_", "D_")):
        raise InvalidInput(
            f"Applio would not find a voice named {name!r}: it hides files that start with G_ or D_, and rewrites "
            "'trained' in the path of an index. Choose another voice_name."
        )


def annotate(plan: Plan, device: Device) -> None:
    windows = choose_windows(plan.precision != PRECISION_FP32, device.total_bytes)
    plan.x_pad, plan.x_query, plan.x_center, plan.x_max = windows.pad, windows.query, windows.center, windows.max
    plan.notes[:] = [note for note in plan.notes if not note.startswith(WINDOWS_NOTE)]
    plan.notes.append(
        f"{WINDOWS_NOTE} {windows.pad}/{windows.query}/{windows.center}/{windows.max} s "
        f"(x_pad, x_query, x_center, x_max): what fits {device.name} at this precision."
    )


TRAINER = Trainer(
    name="rvc",
    package="voxtune_rvc",
    bases=BASES,
    default_base=PRETRAINED,
    transcripts=Transcripts.UNUSED,
    draft=draft,
    may_own=lambda paths: any(path.lower().endswith((".pth", ".pt", ".index")) for path in paths),
    annotate=annotate,
    use=MODEL_USE_CONVERT,
)
