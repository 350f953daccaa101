"""Encodes speech as it is made, so that a player can begin before the last sentence exists."""

from dataclasses import dataclass
from typing import Literal, cast

import av
import numpy as np

FormatName = Literal["mp3", "wav", "flac", "opus", "aac", "pcm"]

# Ogg would otherwise hold back two pages of a second each.
MUXING = {"flush_packets": "1", "fflags": "+bitexact", "page_duration": "100000"}


@dataclass(frozen=True)
class Format:
    container: str
    codec: str
    media_type: str
    # None keeps the model's own.
    rate: int | None = None
    bit_rate: int = 0


FORMATS: dict[FormatName, Format] = {
    "mp3": Format("mp3", "libmp3lame", "audio/mpeg", 48_000, 128_000),
    "wav": Format("wav", "pcm_s16le", "audio/wav"),
    "flac": Format("flac", "flac", "audio/flac"),
    "opus": Format("ogg", "libopus", "audio/ogg", 48_000, 64_000),
    "aac": Format("adts", "aac", "audio/aac", 48_000, 96_000),
    # It has no header, and OpenAI's clients assume this rate.
    "pcm": Format("s16le", "pcm_s16le", "audio/pcm", 24_000),
}


class Encoder:
    def __init__(self, format_: Format, rate: int) -> None:
        self._rate, self._written = rate, bytearray()
        # It writes to this object, which cannot seek, and so leaves the length open in the header.
        self._container = av.open(self, "w", format_.container, options=MUXING)
        stream = self._container.add_stream(format_.codec, rate=format_.rate or rate, layout="mono")
        self._stream = cast(av.AudioStream, stream)
        if format_.bit_rate:
            self._stream.bit_rate = format_.bit_rate

    def encode(self, pcm: bytes) -> bytes:
        frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm, "<i2")[np.newaxis], format="s16", layout="mono")
        frame.sample_rate = self._rate
        self._container.mux(self._stream.encode(frame))
        return self._taken()

    def finish(self) -> bytes:
        self._container.mux(self._stream.encode(None))
        self._container.close()
        return self._taken()

    def write(self, data: bytes) -> int:
        self._written += data
        return len(data)

    def _taken(self) -> bytes:
        taken, self._written = bytes(self._written), bytearray()
        return taken
