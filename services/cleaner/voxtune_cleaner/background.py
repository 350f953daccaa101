"""Measures what lies under a voice: how loud that is, and whether it is music. All samples are at 16 kHz."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from voxtune_cleaner.spans import Span, closed
from voxtune_common.audio import Samples
from voxtune_common.corpus.measures import frame_decibels

RATE = 16_000
# A shorter clip may be trimmed to its speech, and then has no pause to measure in.
SHORTEST_SECONDS = 2.5
# Nobody speaks this long without a gap as long as that.
SPAN_SECONDS, GAP_SECONDS = 5.0, 0.1
FFT, HOP = 1024, 512
# A note holds one frequency for this many frames. A spoken syllable moves off it.
NOTE_FRAMES, NOTE_DECIBELS, AUDIBLE_DECIBELS = 7, 8, 45
LOWEST_BIN, HIGHEST_BIN = 4, 256
# Music has notes in this share of the frames of such a stretch, and fills the pauses to this level.
MUSIC_SECONDS, MUSIC_SHARE, MUSIC_SNR = 6.0, 0.42, 27


def snr_db(samples: Samples) -> float | None:
    """Of the whole sound over the usual level of its quietest moments."""
    if len(samples) < SHORTEST_SECONDS * RATE:
        return None
    power = 10 ** (frame_decibels(samples, RATE // 50) / 10)
    smooth = sliding_window_view(power, round(GAP_SECONDS * 50)).mean(axis=1)
    spans = np.array_split(smooth, max(1, round(len(samples) / RATE / SPAN_SECONDS)))
    floor = float(np.median([span.min() for span in spans]))
    return float(10 * np.log10(max(power.mean() - floor, floor / 10) / floor))


def music_in(samples: Samples) -> list[Span]:
    if len(samples) < SHORTEST_SECONDS * RATE:
        return []
    has_note, seconds = _frames_with_notes(samples), len(samples) / RATE
    length, found = min(MUSIC_SECONDS, seconds), []
    for start in np.linspace(0, seconds - length, 1 + int(seconds - length)):
        first, last = int(start * RATE), int((start + length) * RATE)
        if has_note[first // HOP : last // HOP].mean() > MUSIC_SHARE and (snr_db(samples[first:last]) or 0) < MUSIC_SNR:
            found.append(Span(float(start), float(start + length)))
    return closed(found, 0)


def _frames_with_notes(samples: Samples) -> np.ndarray:
    frames = sliding_window_view(samples, FFT)[::HOP] * np.hanning(FFT).astype(np.float32)
    power = np.square(np.abs(np.fft.rfft(frames)))[:, LOWEST_BIN:HIGHEST_BIN] + 1e-12
    held = ndimage.minimum_filter1d(power, NOTE_FRAMES, axis=0)
    around = ndimage.median_filter(ndimage.uniform_filter1d(power, NOTE_FRAMES, axis=0), (1, 11))
    # A hum holds its frequencies throughout.
    least = np.maximum(4 * np.percentile(power, 15, axis=0), power.sum(axis=1).mean() / 10 ** (AUDIBLE_DECIBELS / 10))
    return np.asarray(((held > 10 ** (NOTE_DECIBELS / 10) * around) & (held > least)).sum(axis=1) >= 2)
