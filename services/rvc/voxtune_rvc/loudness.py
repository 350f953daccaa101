"""Make a converted voice follow the loudness of its input."""

from collections.abc import Iterator

import numpy as np

from voxtune_rvc.disk_buffer import DiskBuffer


def envelope(audio: DiskBuffer, rate: int) -> np.ndarray:
    """The RMS of the second around every half second."""
    hop = rate // 2
    energy = np.array([0, *(block @ block for _, block in audio.blocks(hop)), 0])
    return np.sqrt((energy[:-1] + energy[1:])[: len(audio) // hop + 1] / (2 * hop))


def follow_loudness(
    source: DiskBuffer, source_rate: int, voice: DiskBuffer, voice_rate: int, own: float
) -> Iterator[np.ndarray]:
    """The voice in blocks. With `own` at 1 it keeps its own loudness, and at 0 it takes the source's."""
    envelopes = envelope(source, source_rate), envelope(voice, voice_rate)
    for start, block in voice.blocks(voice_rate):
        progress = (np.arange(start, start + len(block)) + 0.5) / len(voice)
        wanted, present = (np.interp(progress * len(rms) - 0.5, np.arange(len(rms)), rms) for rms in envelopes)
        yield block * (wanted / np.maximum(present, 1e-6)) ** (1 - own)
