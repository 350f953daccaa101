"""Sound in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Audio:
    """Sound with full scale at 1. It is mono, but for a song that has been mixed."""

    samples: Samples
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


def resample(samples: Samples, from_rate: int, to_rate: int) -> Samples:
    if from_rate == to_rate:
        return samples
    return soxr.resample(np.ascontiguousarray(samples, dtype=np.float32), from_rate, to_rate, quality="HQ")


def resampled_blocks(blocks: Iterable[Samples], from_rate: int, to_rate: int, channels: int = 1) -> Iterator[Samples]:
    """One for each, and one more at the end."""
    resampler = soxr.ResampleStream(from_rate, to_rate, channels)
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.zeros((0, channels) if channels > 1 else 0, np.float32), last=True)
