"""Brings floating-point samples within full scale, whatever scale their file holds them on."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from voxtune_common.audio.signal import Samples
from voxtune_common.audio.stream import BadAudio

# Scripts save integers of these ranges as floats without dividing them.
INTEGER_SCALES = (2.0**15, 2.0**23, 2.0**31)
# A peak further than this under such a scale is that of a hot recording, which dividing by it would silence.
QUIETEST = 1 / 128
# So few samples so far out are glitches. Turning the rest down to fit them would silence it too.
SPIKE_LEVEL, SPIKE_SHARE = 16, 0.001


@dataclass(frozen=True)
class Scale:
    full: float = 1
    clips_spikes: bool = False

    def applied(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        for block in blocks:
            yield np.clip(block, -1, 1) if self.clips_spikes else block / np.float32(self.full)


def find_scale(blocks: Iterable[Samples]) -> Scale:
    """One for the whole recording, so that its quiet parts stay quiet."""
    peak, sounding, far_out = 0.0, 0, 0
    # The second reading meets the same fault, once it has given what comes before it.
    with suppress(BadAudio):
        for block in blocks:
            sizes = np.abs(block)
            peak = max(peak, float(sizes.max()))
            sounding += int(np.count_nonzero(sizes > 0))
            far_out += int(np.count_nonzero(sizes > SPIKE_LEVEL))
    if peak <= 1:
        return Scale()
    if 0 < far_out < SPIKE_SHARE * sounding:
        return Scale(clips_spikes=True)
    return Scale(next((full for full in INTEGER_SCALES if QUIETEST * full <= peak <= full), peak))
