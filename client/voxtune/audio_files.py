"""Writes what a model speaks or converts to a file."""

import wave
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple, get_args

from voxtune import durable
from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import AudioChunk

FileFormat = Literal["wav", "flac", "mp3", "opus"]
FILE_FORMATS: tuple[FileFormat, ...] = get_args(FileFormat)
MOST_WAV_BYTES = 2**32 - 64


class Written(NamedTuple):
    seconds: float
    sample_rate: int


def format_for(target: Path, asked: str = "") -> FileFormat:
    """By the file's name. Call it before the work, so that none is lost."""
    named = target.suffix.lower().removeprefix(".")
    if target.is_dir() or named not in FILE_FORMATS:
        raise InvalidInput(f"--out must name a .wav, .flac, .mp3 or .opus file, not {target}.")
    if asked and asked != named:
        raise InvalidInput(f"--format is {asked}, but --out names a .{named} file. Change one of them.")
    if named != "wav" and not find_spec("av"):
        raise InvalidInput(f"Writing .{named} needs Voxtune's [audio] extra. Install that, or write a .wav file.")
    return named


def write_audio(chunks: Iterable[AudioChunk], target: Path) -> Written:
    """In the format that its name says. An earlier file stays as it is unless the new one is complete."""
    format_ = format_for(target)
    durable.make_folder(target.parent)
    with durable.writing(target) as file:
        return encode(chunks, format_, file)


def encode(chunks: Iterable[AudioChunk], format_: FileFormat, file: BinaryIO) -> Written:
    stream, size = iter(chunks), 0
    if (first := next(stream, None)) is None:
        raise InvalidInput("The model made no audio. Check that the input has something to say or convert.")

    rate = first.sample_rate

    def counted() -> Iterator[bytes]:
        nonlocal size
        for chunk in chain([first], stream):
            if (size := size + len(chunk.pcm)) > MOST_WAV_BYTES and format_ == "wav":
                raise InvalidInput("A WAV file can hold 4 GiB, and this is more. Write it as FLAC.")
            yield chunk.pcm

    if format_ == "wav":
        with wave.open(file, "wb") as output:
            output.setparams((1 + first.stereo, 2, first.sample_rate, 0, "NONE", ""))
            for pcm in counted():
                output.writeframesraw(pcm)
    else:
        from voxtune.encoding import FORMATS, Encoder

        encoder = Encoder(FORMATS[format_], first.sample_rate, first.stereo, file)
        for pcm in counted():
            encoder.encode(pcm)
        encoder.finish()
        rate = FORMATS[format_].rate or rate
    return Written(size / 2 / (1 + first.stereo) / first.sample_rate, rate)
