"""What a decoder gives: a file's channels block by block, or the reason why it cannot."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from voxtune.errors import InvalidInput
from voxtune_common.audio.repairs import Repairs
from voxtune_common.audio.signal import Samples

BLOCK_FRAMES = 1 << 18


class BadAudio(InvalidInput):
    """Audio that cannot be read. The cause and the remedy are whole sentences."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}" if self.remedy else self.cause


class TooLong(BadAudio):
    """The audio is longer than the caller allows."""


class NoSuchChannel(BadAudio):
    """The caller asked for a channel that the audio lacks."""


@dataclass(frozen=True)
class AudioStream:
    rate: int
    channels: int
    # Whether the source is lossless with more than 16 bits a sample.
    high_bit_depth: bool
    # What the header claims, if anything. Only the blocks tell the real length.
    stated_seconds: float | None
    # Each is [frames, channels], or [frames] from `open_mono`. They can be read once.
    blocks: Iterator[Samples]
    # Whether a WAV file ends sooner than its header says. What there is of it is read.
    truncated: bool = False
    # Whether the file stores floats as they were given, so that nothing holds them to full scale.
    any_scale: bool = False
    # Complete once the last block has been read.
    repairs: Repairs = field(default_factory=Repairs)


def damaged(frames: int, rate: int) -> BadAudio:
    return BadAudio(f"The audio is damaged or cut off after {frames / rate:.1f} s.", "Copy or export it again.")
