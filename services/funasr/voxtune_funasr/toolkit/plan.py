"""Chooses how to tune a SenseVoice, Paraformer or Fun-ASR-Nano model, from the data."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from voxtune.errors import InvalidInput
from voxtune.v1.funasr_pb2 import FunasrSettings
from voxtune.v1.settings_pb2 import PRECISION_FP16, PRECISION_FP32, Precision
from voxtune_common.hardware.machine import Device
from voxtune_common.hardware.memory import MemoryModel
from voxtune_common.hardware.precision import choose_precision
from voxtune_common.trainer import SMOKE, Base, Choices, PlanInput, StageDraft, is_smoke
from voxtune_funasr.defaults import choose_joined_score, export_formats
from voxtune_funasr.scheduler_args import Scheduler, chosen_scheduler
from voxtune_funasr.toolkit.bases import MAX_CLIP_SECONDS, Architecture
from voxtune_funasr.traits import traits_of

WHISPER_SETTINGS = ("window_seconds", "rehearsal_clips", "joined_windows")
# FunASR's recipes take 6,000 frames of 10 ms.
BATCH_SECONDS = 60.0
# The features of this much audio take 4 GB.
SPLIT_HOURS = 30
# By the reports of FunASR's makers and users.
UNSTABLE_IN_FP16 = (Architecture.PARAFORMER, Architecture.NANO)

_NAMES = {Architecture.SENSEVOICE: "sensevoice", Architecture.PARAFORMER: "paraformer", Architecture.NANO: "nano"}
# What adapters on the usual layers add for each unit of rank, and what LoRA leaves trainable, at the published size.
LORA_PARAMETERS = {
    Architecture.SENSEVOICE: (215_088, 0),
    Architecture.PARAFORMER: (210_992, 787_457),
    Architecture.NANO: (143_360, 0),
}
# FunASR's guide tunes Fun-ASR-Nano's adaptor, and from these many hours on its encoder and its language model too.
NANO_ENCODER_HOURS, NANO_LLM_HOURS = 1_000, 10_000
NANO_LLM, NANO_LLM_PARAMETERS = "llm", 596_049_920


def may_own(paths: Sequence[str]) -> bool:
    names = {PurePosixPath(path).name for path in paths}
    return "config.yaml" in names and any(".pt" in name for name in names)


def prefer_precision(base: Base, device: Device) -> tuple[Precision, str] | None:
    if base.version in UNSTABLE_IN_FP16 and choose_precision(device).value == PRECISION_FP16:
        return PRECISION_FP32, f"{base.version} gives NaNs in fp16, and {device.name} has no native bf16"
    return None


def draft(given: PlanInput) -> StageDraft:
    architecture = Architecture(given.base.version)
    smoke = is_smoke(given.base.name, traits_of(given.model) if given.model else None)
    for name in WHISPER_SETTINGS:
        if given.settings.funasr.HasField(name):
            raise InvalidInput(
                f"{name} is a setting of Whisper alone, and this base is {architecture}. Leave it unset."
            )
    scheduler = chosen_scheduler(given.settings)
    choices = Choices("funasr", given.settings)
    longest = min(given.data.longest_seconds or MAX_CLIP_SECONDS, MAX_CLIP_SECONDS)

    steps = _choose_length(given, choices, smoke)
    _choose_rate(choices, steps, smoke, scheduler)
    if architecture is Architecture.NANO and not smoke:
        _choose_nano_parts(choices, given.training_seconds / 3600)
    trains_encoder = choices.choose("train_encoder", True)
    if not smoke:
        if trains_encoder:
            choices.choose("spec_augment", True, "hiding parts of each clip keeps the model from learning it by heart")
        choices.choose("average_best", 5, "the mean of the best checkpoints is exported if it scores no worse")
        choices.choose("patience", 5, "training stops once the held-out error rate no longer falls")
    if (splits := math.ceil(given.training_seconds / 3600 / SPLIT_HOURS)) > 1:
        choices.choose("data_splits", splits, f"only the features of {SPLIT_HOURS} hours need be in memory at a time")
    choose_joined_score(choices, smoke)
    return StageDraft(
        "train",
        choices,
        steps,
        _memory(architecture, smoke, choices),
        longest,
        can_recompute=True,
        can_shard=True,
        compiles_well=True,
        export_formats=export_formats(choices.settings.funasr, whisper=False),
    )


def _choose_nano_parts(choices: Choices, hours: float) -> None:
    """A user who names any part, or asks for LoRA, decides about the language model too."""
    settings = choices.settings.funasr
    if choices.is_set("train_encoder") or settings.freeze or settings.lora_rank:
        choices.choose("train_encoder", False, "Fun-ASR-Nano's own recipe freezes it, so each clip is encoded once")
        if not settings.lora_rank and not _freezes_llm(settings) and hours < NANO_LLM_HOURS:
            choices.notes.append(
                f"The language model is trained, which FunASR's guide advises only from {NANO_LLM_HOURS:,} hours on. "
                f"To leave it as it is, add {NANO_LLM} to freeze."
            )
        return
    why = f"FunASR's guide tunes the encoder from {NANO_ENCODER_HOURS:,} hours on, and below that only the adaptor"
    choices.choose("train_encoder", hours >= NANO_ENCODER_HOURS, why)
    if hours < NANO_LLM_HOURS:
        settings.freeze.append(NANO_LLM)
        choices.notes.append(
            f"The language model is frozen, since FunASR's guide tunes it only from {NANO_LLM_HOURS:,} hours on. "
            "To tune it, set lora_rank, or set train_encoder either way."
        )


def _freezes_llm(settings: FunasrSettings) -> bool:
    return any(name.strip(" .") == NANO_LLM for entry in settings.freeze for name in entry.split(","))


def _choose_length(given: PlanInput, choices: Choices, smoke: bool) -> int:
    common, seconds = choices.settings.common, given.training_seconds
    if not choices.is_set("batch_size"):
        usual = 10.0 if smoke else BATCH_SECONDS
        batch = max(1.0, round(min(usual, seconds / 4))) if seconds else usual
        choices.choose("batch_seconds", batch, f"{usual:g} s, or a quarter of the data if that is less")
    updates_per_epoch = max(
        seconds / common.batch_seconds if common.batch_seconds else 0,
        given.training_clips / common.batch_size if common.batch_size else 0,
    )
    if smoke:
        steps, why = 20, "enough to see the loss fall"
    else:
        steps = min(max(200, math.ceil(10 * updates_per_epoch)), 500_000)
        why = "10 passes over the data, and from 200 to 500,000 updates"
    return choices.choose_length(steps, why, updates_per_epoch=updates_per_epoch)


def _choose_rate(choices: Choices, steps: int, smoke: bool, scheduler: Scheduler | None) -> None:
    if smoke:
        rate = choices.choose("learning_rate", 3e-3, "random weights have nothing to forget")
    elif choices.settings.funasr.lora_rank:
        rate = choices.choose("learning_rate", 3e-4, "adapters start from nothing, and need more than whole weights")
    else:
        why = "FunASR's recipes name 2e-4, but their long warm-up keeps a fine-tuning run well below it"
        rate = choices.choose("learning_rate", 5e-5, why)
    choices.choose("max_grad_norm", 5.0)
    choices.choose("weight_decay", 0.0)
    if scheduler and "warmup_steps" in scheduler.arguments:
        warmup = scheduler.arguments["warmup_steps"]
    else:
        warmup = choices.choose("warmup_steps", min(1000, steps // 10), "a tenth of the run, and at most 1,000")
    if warmup > steps:
        choices.notes.append(
            f"The warm-up of {warmup:,} updates outlasts the run of {steps:,}, so the learning rate reaches only "
            f"{rate * steps / warmup:.2g} of its {rate:.2g}, and the model may hardly change. Shorten the warm-up."
        )


def _memory(architecture: Architecture, smoke: bool, choices: Choices) -> MemoryModel:
    name, settings = _NAMES[architecture], choices.settings.funasr
    if smoke:
        return MemoryModel("voxtune_funasr", f"{SMOKE}-{name}")
    if architecture is Architecture.NANO and not settings.train_encoder:
        name += "/decoder"
    if not settings.lora_rank:
        whole = MemoryModel("voxtune_funasr", name)
        if architecture is Architecture.NANO and _freezes_llm(settings) and (figures := whole.figures()):
            return replace(whole, trainable_parameters=figures.trainable_parameters - NANO_LLM_PARAMETERS)
        return whole
    # Adapters on every linear layer are under four times as many as on the usual ones.
    per_rank, others = LORA_PARAMETERS[architecture]
    trainable = per_rank * settings.lora_rank * (4 if settings.lora_targets else 1) + others
    return MemoryModel("voxtune_funasr", name, trainable_parameters=trainable)
