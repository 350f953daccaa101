"""Writes what models make: WAV files and text."""

import wave
from collections.abc import Iterable, Sequence
from pathlib import Path

from voxtune import durable
from voxtune.errors import InvalidInput
from voxtune.subtitles import UNSPACED_LANGUAGES
from voxtune.v1.models_pb2 import AudioChunk, TranscriptSegment


def write_wav(chunks: Iterable[AudioChunk], target: Path) -> tuple[float, int]:
    """Returns its seconds and rate. An earlier file stays as it is unless the new one is complete."""
    stream = iter(chunks)
    if (first := next(stream, None)) is None:
        raise InvalidInput("The model made no audio. Check that the input has something to say or convert.")
    durable.make_folder(target.parent)
    with durable.writing(target) as file, wave.open(file, "wb") as output:
        output.setparams((1, 2, first.sample_rate, 0, "NONE", ""))
        output.writeframes(first.pcm)
        for chunk in stream:
            output.writeframes(chunk.pcm)
        seconds = output.getnframes() / first.sample_rate
    return seconds, first.sample_rate


def joined(segments: Sequence[TranscriptSegment]) -> str:
    return "".join(
        ("" if s.language in UNSPACED_LANGUAGES else " ") + " ".join(s.text.split()) for s in segments
    ).strip()
