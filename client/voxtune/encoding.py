"""Encodes sound as it is made, so that a player can begin before the last sentence exists. It needs PyAV."""

from dataclasses import dataclass
from typing import BinaryIO, Literal, cast

import av

FormatName = Literal["mp3", "wav", "flac", "opus", "aac", "pcm"]

MUXING = {"flush_packets": "1", "fflags": "+bitexact"}
# Ogg would otherwise hold back two pages of a second each.
OGG_MUXING = MUXING | {"page_duration": "100000"}


@dataclass(frozen=True)
class Format:
    container: str
    codec: str
    media_type: str
    # None keeps the model's own.
    rate: int | None = None
    # For each channel.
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
    """Without a `file`, its methods return the bytes, and the header leaves the length open."""

    def __init__(self, format_: Format, rate: int, stereo: bool = False, file: BinaryIO | None = None) -> None:
        self._rate, self._written, self._layout = rate, bytearray(), "stereo" if stereo else "mono"
        self._frame_bytes = 4 if stereo else 2
        self._container = av.open(
            file or self, "w", format_.container, options=OGG_MUXING if format_.container == "ogg" else MUXING
        )
        stream = self._container.add_stream(format_.codec, rate=format_.rate or rate, layout=self._layout)
        self._stream = cast(av.AudioStream, stream)
        if format_.bit_rate:
            self._stream.bit_rate = format_.bit_rate * (1 + stereo)

    def encode(self, pcm: bytes) -> bytes:
        frame = av.AudioFrame("s16", self._layout, len(pcm) // self._frame_bytes)
        frame.planes[0].update(pcm)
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
