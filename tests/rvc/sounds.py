"""Synthetic voices whose pitch and length are known."""

from contextlib import contextmanager

import numpy as np

from voxtune_rvc.disk_buffer import disk_buffer


def vowel(seconds, rate, pitch=150.0, peak=0.5):
    """A harmonic tone. `pitch` is in Hz: one number, or one for each sample."""
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(pitch, round(seconds * rate))) / rate
    wave = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 7))
    return (peak * wave / np.abs(wave).max()).astype(np.float32)


@contextmanager
def buffer_of(samples):
    with disk_buffer() as buffer:
        buffer.append(samples)
        yield buffer
