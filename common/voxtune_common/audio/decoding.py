"""Any common audio or video file as channels of samples, block by block. A file's name plays no part."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import soundfile

from voxtune_common.audio.signal import Samples
from voxtune_common.audio.stream import BLOCK_FRAMES, AudioStream, BadAudio, TooLong, damaged

MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_CHANNELS = 64
# Larger samples could not be added up.
MAX_SAMPLE = 1e30

# libsndfile also opens MP3 and Ogg, but it trusts an estimated length and stops at the end of the first chained stream.
SNDFILE_SIGNATURES = {b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b".snd", b"caff", b"NIST", b"fLaC"}
FLOAT_SUBTYPES = {"FLOAT", "DOUBLE"}
HIGH_DEPTH_SUBTYPES = {"PCM_24", "PCM_32", *FLOAT_SUBTYPES}
UNKNOWN_LENGTH = 1 << 62
# How libsndfile logs a data chunk that it has shortened. Sizes from about 2 GiB on stand for "unknown".
SHORTENED_DATA = re.compile(r"^data : (\d+) \(should be (\d+)\)", re.M)
PLACEHOLDER_SIZE = 0x7FFF0000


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
        if not -MAX_SAMPLE < block.min() <= block.max() < MAX_SAMPLE:
            raise BadAudio("The audio holds samples that are not finite numbers.", "Export it again.")
        yield block
    if frames == 0:
        raise BadAudio("The audio file holds no samples.", "Copy or record it again.")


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
    blocks, any_scale = _sndfile_blocks(sound), sound.subtype in FLOAT_SUBTYPES
    return AudioStream(sound.samplerate, sound.channels, high_bit_depth, seconds, blocks, truncated, any_scale)


def _sndfile_blocks(sound: soundfile.SoundFile) -> Iterator[Samples]:
    frames = 0
    while frames < sound.frames:
        try:
            block = sound.read(min(BLOCK_FRAMES, sound.frames - frames), dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise damaged(frames, sound.samplerate) from error
        if len(block) == 0:
            return
        frames += len(block)
        yield block


def _open_with_ffmpeg(file: BinaryIO, stack: ExitStack) -> AudioStream:
    # Importing FFmpeg's libraries is slow, and WAV and FLAC do not need them.
    from voxtune_common.audio.ffmpeg import open_with_ffmpeg

    return open_with_ffmpeg(file, stack)
