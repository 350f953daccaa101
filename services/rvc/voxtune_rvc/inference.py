"""Inspects and blends RVC models, and converts recordings with them."""

import math
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import psutil
import soxr
import torch

from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.models_pb2 import ConvertRequest, Model
from voxtune.v1.rvc_pb2 import RvcConversionOptions
from voxtune.v1.settings_pb2 import PRECISION_FP32
from voxtune_common.audio import Audio, AudioStream, open_mono
from voxtune_common.hardware.machine import Device, DeviceKind, Version
from voxtune_common.hardware.precision import choose_precision
from voxtune_common.trainer import SMOKE, is_smoke
from voxtune_common.training.hub import prepare
from voxtune_common.training.recipe import Source
from voxtune_common.training.weights import same_every_time
from voxtune_common.vits.convs import fold_weight_norm
from voxtune_common.vits.cpu_decoder import fuse_blocks
from voxtune_rvc.architecture import CONTENT_RATE, Variant, smoke_size
from voxtune_rvc.bases import CONTENTVEC, SCRATCH, find_variant
from voxtune_rvc.blending import blend
from voxtune_rvc.checkpoints import GeneratorFile, Metadata
from voxtune_rvc.conversion import ConversionPipeline, Options
from voxtune_rvc.disk_buffer import DiskBuffer, disk_buffer
from voxtune_rvc.frozen import content_model, pitch_tracker
from voxtune_rvc.model_folder import read_folder, read_source
from voxtune_rvc.networks.generator import Voice
from voxtune_rvc.pitch_range import automatic_shift, recording_pitch
from voxtune_rvc.published import frozen_needs
from voxtune_rvc.retrieval import read_index, summarize_index
from voxtune_rvc.sources import published_generator
from voxtune_rvc.speakers import find_speaker
from voxtune_rvc.traits import RvcTraits
from voxtune_rvc.windows import Windows, choose_windows

__all__ = ["blend", "inspect", "load"]

MAX_SECONDS = 3 * 3600


def inspect(folder: Path) -> Model | None:
    files = read_folder(folder)
    if files is None:
        return None
    voice, variant, metadata = files.voice, files.voice.size.variant, files.voice.metadata
    parts = {
        "voice": not voice.for_training,
        "training generator (G)": files.generator.for_training,
        "discriminator (D)": files.discriminator is not None,
        "index": files.index is not None,
    }
    traits = RvcTraits(
        smoke=files.generator.scale == SMOKE,
        custom_size=files.generator.scale == "custom",
        pitch=variant.pitch,
        vocoder=variant.vocoder,
        content_model=metadata.content_model,
        pitch_method=metadata.pitch_method,
        has_posterior=files.generator.for_training,
        has_discriminator=files.discriminator is not None,
    )
    details = {
        "contents": ", ".join(part for part, present in parts.items() if present),
        "lacks": traits.lacking,
        "size": files.generator.scale,
        "pitch": str(variant.pitch).lower(),
        "vocoder": variant.vocoder,
        "content_model": metadata.content_model,
        "pitch_method": metadata.pitch_method,
        "speakers": ", ".join(metadata.speakers)[:1000],
        "pitch_hz": ", ".join(f"{hz:.0f}" for hz in metadata.pitches.values())[:1000],
        "index_rows": str(summarize_index(files.index).rows) if files.index else "",
    }
    known = {name: value for name, value in details.items() if value}
    return Model(
        trainer="rvc",
        version=variant.version,
        sample_rate=variant.sample_rate,
        traits=traits.to_struct(),
        details=known,
    )


def load(source: Source, device: torch.device) -> "RvcConverter":
    if source.folder is None:
        return RvcConverter(_base_file(source.name), None, device)
    files = read_source(source.name, source.folder)
    return RvcConverter(files.voice, files.index, device)


def _base_file(name: str) -> GeneratorFile:
    if name == SCRATCH:
        raise InvalidInput(f"The base {SCRATCH} has no weights to convert with. Train it first.")
    variant = find_variant(name)
    if not is_smoke(name):
        return published_generator(variant)
    with same_every_time():
        voice = Voice(smoke_size(variant))
    return GeneratorFile(name, voice.size, voice.state_dict(), Metadata(SMOKE, "yin"))


class RvcConverter:
    """The content and pitch models are loaded by the first conversion that needs them, and kept."""

    def __init__(self, file: GeneratorFile, index: Path | None, device: torch.device) -> None:
        self._name, self._metadata, self._is_checkpoint = file.name, file.metadata, file.for_training
        self._voice = file.voice()
        fold_weight_norm(self._voice)
        fuse_blocks(self._voice.to(device))
        self._index = read_index(index) if index else None
        self._content = lru_cache(1)(partial(content_model, version=file.size.variant.version, device=device))
        self._tracker = lru_cache(1)(partial(pitch_tracker, device=device))
        self._dtype, self.windows = conversion_precision(_describe(device), file.metadata.precision)

    def convert(self, recording: Path, request: ConvertRequest) -> Iterator[Audio | str]:
        # A song's vocals must stay in key, and as loud against the music as they were.
        given = RvcConversionOptions(whole_octaves=True, volume_envelope=0) if request.song else RvcConversionOptions()
        given.MergeFrom(request.rvc)
        variant, metadata = self._voice.size.variant, self._metadata
        speaker = find_speaker(given.speaker, metadata.speakers, metadata.speaker_count or self._voice.size.speakers)
        numbers = ("pitch_shift", "index_rate", "protect", "volume_envelope")
        options = Options(speaker, **{name: getattr(given, name) for name in numbers if given.HasField(name)})
        if (options.pitch_shift or given.auto_pitch) and not variant.pitch:
            raise InvalidInput(
                f"{self._name} was trained without pitch, so it cannot shift it. "
                "Leave pitch_shift at 0 and auto_pitch off."
            )
        voice_hz = self._voice_pitch(given, speaker) if given.auto_pitch else None
        with disk_buffer() as buffer:
            with open_mono(recording, MAX_SECONDS) as stream:
                seconds = _decode_into(stream, buffer)
            yield from stream.repairs.notices()
            yield from self._notices(given)
            pipeline = self._pipeline(given, variant)
            if voice_hz and pipeline.track_pitch:
                heard_hz = recording_pitch(buffer, pipeline.track_pitch)
                shift, notice = automatic_shift(heard_hz, voice_hz, given.whole_octaves)
                options = replace(options, pitch_shift=options.pitch_shift + shift)
                yield notice
            for block in pipeline.convert(buffer, round(seconds * variant.sample_rate), options):
                yield Audio(block, variant.sample_rate)

    def set_options(self, request: ConvertRequest, clip: Clip, voice: Clip) -> None:
        request.rvc.speaker = clip.speaker if clip.speaker in self._metadata.speakers else ""

    def _voice_pitch(self, given: RvcConversionOptions, speaker: int) -> float:
        if hz := given.voice_pitch_hz or self._metadata.pitches.get(speaker):
            return hz
        raise InvalidInput(
            f"{self._name} does not say how high its voice is, which automatic pitch needs. Set voice_pitch_hz "
            "(in speech, about 120 for a man and 210 for a woman), or give the shift in semitones."
        )

    def _notices(self, given: RvcConversionOptions) -> Iterator[str]:
        if self._is_checkpoint:
            yield f"{self._name} is a training checkpoint (a G file), not an exported voice. It converts all the same."
        if self._index is None and given.index_rate > 0:
            yield "This model has no index, so index_rate does nothing. Import the voice together with its .index file."
        if given.voice_pitch_hz and not given.auto_pitch:
            yield "voice_pitch_hz does nothing without auto_pitch."

    def _pipeline(self, given: RvcConversionOptions, variant: Variant) -> ConversionPipeline:
        content = given.content_model or self._metadata.content_model or CONTENTVEC
        method = given.pitch_method or self._metadata.pitch_method or "rmvpe"
        prepare(frozen_needs(content, method if variant.pitch else ""))
        # A fixed seed makes a conversion repeatable.
        noise = partial(self._voice.draw_noise, 1, draws=torch.Generator().manual_seed(0))
        tracker = self._tracker(method) if variant.pitch else None
        return ConversionPipeline(
            self._voice, self._content(content), tracker, self._index, self.windows, noise, self._dtype
        )


def conversion_precision(device: Device, trained_in: str) -> tuple[torch.dtype, Windows]:
    """Half precision where the device has it, unless the voice's job or the service chose fp32.

    Half here is always fp16: the 8 bits of bf16 would be heard as noise in the output.
    """
    default = os.environ.get("VOXTUNE_RVC_PRECISION", "").strip().lower()
    half = "fp32" not in (trained_in, default) and choose_precision(device).value != PRECISION_FP32
    return torch.float16 if half else torch.float32, choose_windows(half, device.total_bytes)


def _describe(device: torch.device) -> Device:
    if device.type != "cuda":
        memory = psutil.virtual_memory()
        return Device(device.type, DeviceKind(device.type), device.type, memory.total, memory.available)
    card = torch.cuda.get_device_properties(device)
    capability = Version(card.major, card.minor)
    return Device(str(device), DeviceKind.CUDA, card.name, card.total_memory, card.total_memory, capability)


def _decode_into(stream: AudioStream, buffer: DiskBuffer) -> float:
    """Put the recording in the buffer at 16 kHz, and return its length in seconds."""
    frames = 0
    resampler = soxr.ResampleStream(stream.rate, CONTENT_RATE, 1, quality="VHQ")
    for block in stream.blocks:
        frames += len(block)
        buffer.append(resampler.resample_chunk(block))
    buffer.append(resampler.resample_chunk(np.zeros(0, np.float32), last=True))
    if not len(buffer):
        raise InvalidInput("The recording is too short to convert.")
    # Applio rounds the length up. One sample more shifts the mirrored padding, which every frame's features attend to.
    buffer.append(np.zeros(max(0, math.ceil(frames * (CONTENT_RATE / stream.rate)) - len(buffer)), np.float32))
    return frames / stream.rate
