"""Any common audio or video file as samples, whole or block by block. A file's name plays no part."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from voxtune.errors import InvalidInput
from voxtune_common.audio.signal import Audio, Samples, mix_down

BLOCK_FRAMES = 1 << 18
MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_CHANNELS = 64

# libsndfile also opens MP3 and Ogg, but it trusts an estimated length and stops at the end of the first chained stream.
SNDFILE_SIGNATURES = {b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b".snd", b"caff", b"NIST", b"fLaC"}
HIGH_DEPTH_SUBTYPES = {"PCM_24", "PCM_32", "FLOAT", "DOUBLE"}
UNKNOWN_LENGTH = 1 << 62
# How libsndfile logs a data chunk that it has shortened. Sizes from about 2 GiB on stand for "unknown".
SHORTENED_DATA = re.compile(r"^data : (\d+) \(should be (\d+)\)", re.M)
PLACEHOLDER_SIZE = 0x7FFF0000
# Tags in the middle or at the end of an MP3 reach the decoder as packets that it rejects. More than this is damage.
MAX_REJECTED_PACKETS = 16

# Playlist and concat formats make FFmpeg open other files and URLs. Each of these options rules that out.
FFMPEG_OPTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": "wav,w64,aiff,caf,flac,mp3,ogg,mov,matroska,aac,ac3,amr,asf,avi,flv,mpeg,mpegts,wv",
}


class BadAudio(InvalidInput):
    """Audio that cannot be read. The cause and the remedy are whole sentences."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}" if self.remedy else self.cause


class TooLong(BadAudio):
    """The audio is longer than the caller allows."""


@dataclass(frozen=True)
class AudioStream:
    rate: int
    channels: int
    # Whether the source is lossless with more than 16 bits a sample.
    high_bit_depth: bool
    # What the header claims, if anything. Only the blocks tell the real length.
    stated_seconds: float | None
    # Each is [frames, channels]. They can be read once.
    blocks: Iterator[Samples]
    # Whether a WAV file ends sooner than its header says. What there is of it is read.
    truncated: bool = False


def decode(source: Path | BinaryIO, max_seconds: float | None = None) -> Audio:
    """The whole of a file, with its channels mixed. Raises BadAudio."""
    with open_audio(source, max_seconds) as stream:
        return Audio(np.concatenate([mix_down(block) for block in stream.blocks]), stream.rate)


@contextmanager
def open_audio(source: Path | BinaryIO, max_seconds: float | None = None) -> Iterator[AudioStream]:
    """Read a seekable file in constant memory. Opening it and reading its blocks both raise BadAudio."""
    with ExitStack() as stack:
        # The decoders get no name, so that none guesses a format from it or looks for files beside it.
        file = stack.enter_context(_open_nameless(source)) if isinstance(source, Path) else source
        if file.seek(0, os.SEEK_END) == 0:
            raise BadAudio("The audio file is empty.", "Copy or record it again.")
        stream = _open_with_sndfile(file, stack) or _open_with_ffmpeg(file, stack)
        if not MIN_RATE <= stream.rate <= MAX_RATE:
            raise BadAudio(f"The sample rate is {stream.rate} Hz.", f"Convert it to {MIN_RATE} to {MAX_RATE} Hz.")
        if stream.channels > MAX_CHANNELS:
            raise BadAudio(f"The audio has {stream.channels} channels.", f"Mix it down to {MAX_CHANNELS} or fewer.")
        _check_length(stream.stated_seconds or 0, max_seconds)
        # Above 65,535 Hz, FLAC holds only multiples of 10. The pitch moves by less than 0.01%.
        rate = stream.rate if stream.rate < 1 << 16 else round(stream.rate, -1)
        yield replace(stream, rate=rate, blocks=_checked(stream, max_seconds))


def _open_nameless(path: Path) -> BinaryIO:
    try:
        with path.open("rb") as named:
            return os.fdopen(os.dup(named.fileno()), "rb")
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise BadAudio(f"{path.name} cannot be opened: {error.strerror}.") from error


def _check_length(seconds: float, max_seconds: float | None) -> None:
    if max_seconds is not None and seconds > max_seconds:
        raise TooLong(f"The audio is longer than the limit of {max_seconds:,.0f} s.", "Split it into shorter files.")


def _checked(stream: AudioStream, max_seconds: float | None) -> Iterator[Samples]:
    frames = 0
    for block in stream.blocks:
        frames += len(block)
        _check_length(frames / stream.rate, max_seconds)
        if not np.isfinite(block).all():
            raise BadAudio("The audio holds samples that are not finite numbers.", "Export it again.")
        yield block
    if frames == 0:
        raise BadAudio("The audio file holds no samples.", "Copy or record it again.")


def _damaged(frames: int, rate: int) -> BadAudio:
    return BadAudio(f"The audio is damaged or cut off after {frames / rate:.1f} s.", "Copy or export it again.")


def _open_with_sndfile(file: BinaryIO, stack: ExitStack) -> AudioStream | None:
    file.seek(0)
    if file.read(4) not in SNDFILE_SIGNATURES:
        return None
    file.seek(0)
    try:
        sound = soundfile.SoundFile(file)
    except soundfile.LibsndfileError:
        return None
    # A recorder that wrote to a pipe, or crashed, leaves no length in the header. FFmpeg reads on to the end.
    if not 0 < sound.frames < UNKNOWN_LENGTH:
        sound.close()
        return None
    stack.enter_context(sound)
    sizes = SHORTENED_DATA.search(sound.extra_info)
    truncated = sizes is not None and int(sizes[2]) < int(sizes[1]) < PLACEHOLDER_SIZE
    seconds, high_bit_depth = sound.frames / sound.samplerate, sound.subtype in HIGH_DEPTH_SUBTYPES
    return AudioStream(sound.samplerate, sound.channels, high_bit_depth, seconds, _sndfile_blocks(sound), truncated)


def _sndfile_blocks(sound: soundfile.SoundFile) -> Iterator[Samples]:
    frames = 0
    while frames < sound.frames:
        try:
            block = sound.read(min(BLOCK_FRAMES, sound.frames - frames), dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise _damaged(frames, sound.samplerate) from error
        if len(block) == 0:
            return
        frames += len(block)
        yield block


def _open_with_ffmpeg(file: BinaryIO, stack: ExitStack) -> AudioStream:
    # Importing FFmpeg's libraries is slow, and WAV and FLAC do not need them.
    import av

    file.seek(0)
    try:
        container = stack.enter_context(av.open(file, "r", container_options=FFMPEG_OPTIONS, metadata_errors="replace"))
    except (av.FFmpegError, OSError) as error:
        raise BadAudio("The file is not audio in a known format, or is damaged.", "Convert it to WAV.") from error
    if not container.streams.audio:
        raise BadAudio("The file has no sound track.")
    track = container.streams.audio[0]
    codec = track.codec_context
    if codec is None or not codec.sample_rate or not codec.channels or codec.format is None:
        raise BadAudio("The sound track is damaged, or its codec is unknown.", "Convert it to WAV.")
    rate, layout = codec.sample_rate, codec.layout

    def decoded() -> Iterator[av.AudioFrame]:
        rejected = 0
        for packet in container.demux(track):
            try:
                yield from codec.decode(packet)
            except av.InvalidDataError:
                rejected += 1
                if rejected > MAX_REJECTED_PACKETS:
                    raise

    def converted() -> Iterator[av.AudioFrame]:
        # Joined files change rate or layout part of the way through, and a resampler takes only one kind of frame.
        resampler, kind = av.AudioResampler(), None
        for frame in decoded():
            if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)):
                yield from resampler.resample(None)
                resampler = av.AudioResampler("flt", layout, rate)
            yield from resampler.resample(frame)
        yield from resampler.resample(None)

    def blocks() -> Iterator[Samples]:
        pending: list[Samples] = []
        frames = sent = 0
        try:
            for frame in converted():
                pending.append(np.asarray(frame.to_ndarray(), dtype=np.float32).reshape(frame.samples, -1))
                frames += frame.samples
                if frames - sent >= BLOCK_FRAMES:
                    yield np.concatenate(pending)
                    pending, sent = [], frames
        except (av.FFmpegError, OSError) as error:
            raise _damaged(frames, rate) from error
        if pending:
            yield np.concatenate(pending)

    high_bit_depth = codec.format.name.startswith("s32") or codec.name.startswith("pcm_f")
    stated = container.duration / av.time_base if container.duration else None
    return AudioStream(rate, codec.channels, high_bit_depth, stated, blocks())
