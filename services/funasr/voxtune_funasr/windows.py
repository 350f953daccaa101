"""Cuts a recording of any length into stretches that a recogniser can take, at its pauses and in bounded memory."""

from collections.abc import Iterator

import numpy as np
import soxr

from voxtune_common.audio import AudioStream, Samples, from_first_sound

SAMPLE_RATE = 16_000
FRAME = SAMPLE_RATE // 100
PAUSE_FRAMES = 20
# Recognisers invent words for silence. This is -70 dB, below the peaks of the quietest usable speech.
SILENT_PEAK = 3e-4


def windows(stream: AudioStream, max_seconds: float) -> Iterator[tuple[float, Samples]]:
    """Each stretch's start in seconds, and its samples at 16 kHz. Silent stretches are left out."""
    start = 0
    for samples in _stretches(stream, int(max_seconds * SAMPLE_RATE)):
        if np.abs(samples).max(initial=0) > SILENT_PEAK:
            yield stream.repairs.late_seconds + start / SAMPLE_RATE, samples
        start += len(samples)


def _stretches(stream: AudioStream, limit: int) -> Iterator[Samples]:
    pending = np.zeros(0, np.float32)
    for block in _blocks(stream):
        pending = np.concatenate([pending, block])
        while len(pending) > limit:
            # A scrap of a word, left over at the end, would be heard as some other word.
            latest = min(limit, len(pending) - min(SAMPLE_RATE, limit // 4))
            cut = limit // 2 + _quietest(pending[limit // 2 : latest])
            yield pending[:cut]
            pending = pending[cut:]
    yield pending


def _blocks(stream: AudioStream) -> Iterator[Samples]:
    resampler = soxr.ResampleStream(stream.rate, SAMPLE_RATE, num_channels=1)
    for block in from_first_sound(stream):
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def _quietest(samples: Samples) -> int:
    """The middle of the quietest 200 ms."""
    energy = np.square(samples[: len(samples) // FRAME * FRAME]).reshape(-1, FRAME).sum(axis=1)
    pauses = np.convolve(energy, np.ones(PAUSE_FRAMES), mode="valid")
    return (int(pauses.argmin()) + PAUSE_FRAMES // 2) * FRAME
