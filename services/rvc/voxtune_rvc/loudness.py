"""The level of a converted voice, set as its blocks pass by."""

from collections.abc import Iterable, Iterator

import numpy as np

from voxtune_rvc.disk_buffer import DiskBuffer

OUTPUT_PEAK = 0.99
# A sample's gain depends on no more than this many of the following half seconds.
_LOOKAHEAD_HOPS = 3


def follow_loudness(
    source: DiskBuffer, source_rate: int, voice: Iterable[np.ndarray], samples: int, voice_rate: int, own: float
) -> Iterator[np.ndarray]:
    """The voice, of `samples` in all. With `own` at 1 it keeps its own loudness, and at 0 it takes the source's."""
    if own == 1:
        yield from voice
        return
    source_hop, hop = source_rate // 2, voice_rate // 2
    source_energy = np.array([block @ block for _, block in source.blocks(source_hop)])
    wanted = _envelope(source_energy, len(source), source_hop)
    energy = np.zeros(samples // hop + 1)
    held, sent = np.zeros(0), 0
    for block in voice:
        received = sent + len(held)
        energy += np.bincount((received + np.arange(len(block))) // hop, np.square(block), len(energy))
        held = np.concatenate([held, block])
        finished = received + len(block) == samples
        ready, held = np.split(held, [len(held) if finished else max(len(held) - _LOOKAHEAD_HOPS * hop, 0)])
        progress = (sent + np.arange(len(ready)) + 0.5) / samples
        present = _at(progress, _envelope(energy, samples, hop))
        yield ready * (_at(progress, wanted) / np.maximum(present, 1e-6)) ** (1 - own)
        sent += len(ready)


def _envelope(energy: np.ndarray, samples: int, hop: int) -> np.ndarray:
    """The RMS of the second around every half second, from the energy of each half second."""
    return np.sqrt(np.convolve(energy, [1, 1])[: samples // hop + 1] / (2 * hop))


def _at(progress: np.ndarray, envelope: np.ndarray) -> np.ndarray:
    return np.interp(progress * len(envelope) - 0.5, np.arange(len(envelope)), envelope)


def limit_peak(voice: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Scale by the highest peak so far. The gain glides down to the first sample that needs it, and never rises."""
    gain = None
    for block in filter(len, voice):
        needed = OUTPUT_PEAK / max(np.abs(block).max(), OUTPUT_PEAK)
        gains = np.full(len(block), min(gain or 1, needed))
        if gain and needed < gain:
            glide = int(np.argmax(np.abs(block) * gain > OUTPUT_PEAK))
            gains[:glide] = np.linspace(gain, needed, glide)
        gain = gains[-1]
        yield block * gains
