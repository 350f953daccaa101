"""What can be told about a clip from its samples and the length of its text."""

import re
from dataclasses import dataclass

import numpy as np

from voxtune_common.audio import Samples
from voxtune_common.corpus.split import CONTOUR_FRAMES

SILENT_DB = -60.0
FRAME_SECONDS = 0.025
CONTOUR_RANGE_DB = 30

SPECTRUM_SIZE, SPECTRUM_FRAMES, BAND_BINS = 512, 16, 4
# Its leakage stays below the range that is searched.
WINDOW = np.kaiser(SPECTRUM_SIZE, 12).astype(np.float32)
SPECTRUM_RANGE = 1e-8
# Ten times the power that rounding to 16 bits leaves in a bin.
ROUNDING_POWER = 10 * float(np.square(WINDOW).sum()) / 12 / 32768**2

# Each of these is a syllable or a word, and takes about as long to say as three letters.
SYLLABLE = re.compile("[0-9\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
LETTER = re.compile(r"[^\W_]")


@dataclass(frozen=True)
class Measures:
    peak: float
    # Of the loudest frame.
    decibels: float
    clipped_share: float
    contour: bytes
    bandwidth_hz: float


def measure(samples: Samples, rate: int) -> Measures:
    levels = frame_decibels(samples, round(rate * FRAME_SECONDS))
    peak = max(float(samples.max()), -float(samples.min()))
    opening = levels[:CONTOUR_FRAMES]
    contour = np.rint(2 * np.minimum(opening.max() - opening, CONTOUR_RANGE_DB)).astype(np.uint8).tobytes()
    return Measures(peak, float(levels.max()), _clipped_share(samples, peak), contour, _bandwidth(samples, rate))


def frame_decibels(samples: Samples, hop: int) -> Samples:
    """The level of each whole frame in dBFS, not counting a constant offset."""
    frames = samples[: len(samples) // hop * hop].reshape(-1, hop)
    power = np.einsum("ij,ij->i", frames, frames) / hop - np.square(frames.mean(axis=1))
    return 10 * np.log10(np.maximum(power, 1e-12))


def spoken_letters(text: str) -> int:
    """How long the text takes to say, in letters. People speak about 13 a second."""
    return len(LETTER.findall(text)) + 2 * len(SYLLABLE.findall(text))


def _clipped_share(samples: Samples, peak: float) -> float:
    """The share of samples within flat tops. Audio that was clipped and then turned down a little still has them."""
    if peak < 0.5:
        return 0
    # Clipping at full scale stops one step short on the positive side.
    tops = np.flatnonzero(np.abs(samples) >= 0.99 * peak)
    tops = tops[(tops > 0) & (tops < len(samples) - 1)]
    flat = (samples[tops] == samples[tops - 1]) & (samples[tops] == samples[tops + 1])
    return np.count_nonzero(flat) / len(samples)


def _bandwidth(samples: Samples, rate: int) -> float:
    """Where the spectrum ends, which is far below half the rate in audio that was upsampled or came by telephone."""
    frames = samples[: len(samples) // SPECTRUM_SIZE * SPECTRUM_SIZE].reshape(-1, SPECTRUM_SIZE)
    if len(frames) == 0:
        return rate / 2
    spectra = np.fft.rfft(frames[:: len(frames) // SPECTRUM_FRAMES + 1] * WINDOW)[:, 1:]
    bands = np.square(np.abs(spectra)).mean(axis=0).reshape(-1, BAND_BINS).mean(axis=1)
    filled = np.flatnonzero(bands > max(bands.max() * SPECTRUM_RANGE, ROUNDING_POWER))
    return float(filled[-1] + 1) / len(bands) * rate / 2 if len(filled) else 0
