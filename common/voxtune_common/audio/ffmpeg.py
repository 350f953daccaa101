"""Compressed audio and the sound of videos, through FFmpeg's libraries."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from voxtune_common.audio.clock import LONGEST_GAP_SECONDS, Clock, Piece, Timeline
from voxtune_common.audio.repairs import Repairs
from voxtune_common.audio.signal import Samples
from voxtune_common.audio.stream import BLOCK_FRAMES, AudioStream, BadAudio, damaged

# Tags in the middle or at the end of an MP3 reach the decoder as packets that it rejects. More than this is damage.
MAX_REJECTED_PACKETS = 16

# Playlist and concat formats make FFmpeg open other files and URLs. Each of these options rules that out.
OPTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": "wav,w64,aiff,caf,flac,mp3,ogg,mov,matroska,aac,ac3,amr,asf,avi,flv,mpeg,mpegts,wv",
}
# FFmpeg learns what an MPEG or FLV file holds from its first seconds, and keeps what it reads for that in memory.
LOOK_FURTHER = {"analyzeduration": str(LONGEST_GAP_SECONDS * av.time_base), "probesize": str(64 << 20)}
# The other formats store no times. FFmpeg makes some up, which go astray at tags and where files were joined.
WITH_CLOCK = {"mov", "matroska", "asf", "avi", "flv", "ogg", "mpeg", "mpegts"}
# Those that FFmpeg marks AVFMT_TS_DISCONT.
MAY_RESTART = {"ogg", "mpeg", "mpegts"}


def open_with_ffmpeg(file: BinaryIO, stack: ExitStack) -> AudioStream:
    container = _open(file, stack, OPTIONS)
    if not _has_known_sound(container):
        container.close()
        container = _open(file, stack, OPTIONS | LOOK_FURTHER)
    if not container.streams.audio:
        raise BadAudio("The file has no sound track.")
    if not _has_known_sound(container):
        raise BadAudio("The sound track is damaged, or its codec is unknown.", "Convert it to WAV.")
    track = container.streams.audio[0]
    codec = track.codec_context
    rate, repairs = codec.sample_rate, Repairs()
    pieces = _converted(_decoded(container, track), codec.layout, rate, float(track.time_base or 0))
    timeline = _timeline(container, track)
    placed = Clock(timeline, rate, repairs).follow(pieces) if timeline else (piece.samples for piece in pieces)
    return AudioStream(
        rate,
        codec.channels,
        high_bit_depth=codec.format.name.startswith("s32") or codec.name.startswith("pcm_f"),
        stated_seconds=container.duration / av.time_base if container.duration else None,
        blocks=_in_blocks(placed, rate),
        any_scale=codec.name.startswith(("pcm_f", "wavpack")) and codec.format.name.startswith(("flt", "dbl")),
        repairs=repairs,
    )


def _open(file: BinaryIO, stack: ExitStack, options: dict[str, str]) -> InputContainer:
    file.seek(0)
    try:
        return stack.enter_context(av.open(file, "r", container_options=options, metadata_errors="replace"))
    except (av.FFmpegError, OSError) as error:
        raise BadAudio("The file is not audio in a known format, or is damaged.", "Convert it to WAV.") from error


def _has_known_sound(container: InputContainer) -> bool:
    codec = container.streams.audio[0].codec_context if container.streams.audio else None
    return codec is not None and bool(codec.sample_rate and codec.channels) and codec.format is not None


def _timeline(container: InputContainer, track: av.AudioStream) -> Timeline | None:
    name = container.format.name.partition(",")[0]
    if name not in WITH_CLOCK:
        return None
    start = (container.start_time or 0) / av.time_base
    # Elsewhere the length may be a guess. Matroska states none for a track, so there it is one if the track has it.
    is_stated = name == "mov" or (name == "matroska" and track.duration is None)
    end = max(start, 0) + container.duration / av.time_base if container.duration and is_stated else None
    # Sound can be late only beside another track.
    return Timeline(start if len(container.streams) > 1 else None, end, name in MAY_RESTART)


def _decoded(container: InputContainer, track: av.AudioStream) -> Iterator[av.AudioFrame]:
    codec, rejected = track.codec_context, 0
    for packet in container.demux(track):
        try:
            yield from codec.decode(packet)
        except av.InvalidDataError:
            rejected += 1
            if rejected > MAX_REJECTED_PACKETS:
                raise
        # This one flushed the decoder. After it, PyAV trips over any stream that appeared part of the way through.
        if not packet.size and packet.dts is None and packet.pos is None:
            return


def _converted(frames: Iterator[av.AudioFrame], layout: av.AudioLayout, rate: int, tick: float) -> Iterator[Piece]:
    # Joined files change rate or layout part of the way through, and a resampler takes only one kind of frame.
    resampler, kind = av.AudioResampler(), None
    for frame in frames:
        if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)):
            yield from _pieces(None, resampler.resample(None))
            resampler = av.AudioResampler("flt", layout, rate)
        yield from _pieces(None if frame.pts is None else frame.pts * tick, resampler.resample(frame))
    yield from _pieces(None, resampler.resample(None))


def _pieces(time: float | None, frames: list[av.AudioFrame]) -> Iterator[Piece]:
    for frame in frames:
        yield Piece(time, np.asarray(frame.to_ndarray(), dtype=np.float32).reshape(frame.samples, -1))
        time = None


def _in_blocks(parts: Iterator[Samples], rate: int) -> Iterator[Samples]:
    pending: list[Samples] = []
    frames = sent = 0
    try:
        for samples in parts:
            pending.append(samples)
            frames += len(samples)
            if frames - sent >= BLOCK_FRAMES:
                yield np.concatenate(pending)
                pending, sent = [], frames
    except (av.FFmpegError, OSError) as error:
        raise damaged(frames, rate) from error
    if frames > sent:
        yield np.concatenate(pending)
