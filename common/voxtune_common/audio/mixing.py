"""Makes one channel of several: their mean, unless that cancels the sound."""

from collections.abc import Iterable, Iterator

import numpy as np

from voxtune_common.audio.repairs import Repairs
from voxtune_common.audio.signal import Samples

# The power of the channels' sum, as a share of the sum of their powers. Unrelated channels give 1, and two equally
# loud ones give this at a correlation of -0.8.
CANCELLED = 0.2
# A lone channel with less than this share of the mean's power is missing what the others hold.
DESERTED = 0.1
# Hum in a pause decides nothing. A block counts from -55 dBFS, or from -80 dBFS if within 30 dB of the loudest so far.
LOUD_POWER, FAINT_POWER, RANGE = 10**-5.5, 1e-8, 1e-3
SHORTEST_SECONDS = 0.05
FADE_SECONDS = 0.02
STRIDE = 7


class Mixer:
    """A channel that has taken over stays for as long as it holds the sound, so that the mix does not flip about."""

    def __init__(self, rate: int, repairs: Repairs) -> None:
        self._rate, self._repairs = rate, repairs
        self._loudest = 0.0

    def mixed(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """blocks: [frames, channels]."""
        held: Samples | None = None
        # The channels of the block before the held one, and of the held one. None is the mean.
        before: int | None = None
        channel: int | None = None
        first = True
        for block in blocks:
            following = self._choose(block, channel)
            if held is not None:
                # The cancelling may have begun late in the held block, too late to show in it.
                channel = following if channel is None else channel
                yield self._faded(held, channel if first else before, channel)
                before, first = channel, False
            held, channel = block, following
        if held is not None:
            yield self._faded(held, channel if first else before, channel)

    def _choose(self, block: Samples, current: int | None) -> int | None:
        if len(block) < SHORTEST_SECONDS * self._rate:
            return current
        channels = np.ascontiguousarray(block[::STRIDE].T, dtype=np.float64)
        powers, power_of_sum = channels.var(axis=1), channels.sum(axis=0).var()
        loudest = float(powers.max())
        self._loudest = max(self._loudest, loudest)
        if loudest < min(LOUD_POWER, max(FAINT_POWER, RANGE * self._loudest)):
            return current
        if power_of_sum >= CANCELLED * powers.sum():
            deserted = current is not None and powers[current] < DESERTED * power_of_sum / len(powers) ** 2
            return None if deserted else current
        if current is not None and powers[current] >= DESERTED * loudest:
            return current
        chosen = int(np.argmax(powers >= loudest / 4))
        if self._repairs.lone_channel is None:
            self._repairs.lone_channel = chosen
        return chosen

    def _faded(self, block: Samples, before: int | None, channel: int | None) -> Samples:
        samples = _mono(block, channel)
        if before != channel:
            old = _mono(block[: round(FADE_SECONDS * self._rate)], before)
            samples[: len(old)] = old + (samples[: len(old)] - old) * np.linspace(0, 1, len(old))
        return samples


def _mono(block: Samples, channel: int | None) -> Samples:
    if channel is not None:
        return block[:, channel].copy()
    # Column by column is many times faster than a mean along the short axis.
    total = block[:, 0] + block[:, 1]
    for other in range(2, block.shape[1]):
        total += block[:, other]
    total /= block.shape[1]
    return total
