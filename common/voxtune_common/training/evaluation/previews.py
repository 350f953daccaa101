"""Sound as a report embeds it: an MP3, which every browser plays, and a picture of its spectrum."""

import io

import av
import numpy as np
import soundfile

from voxtune.internal.v1.samples_pb2 import Preview
from voxtune_common.audio.signal import Audio, Samples, resample

LONGEST_SECONDS = 20
NARROW_RATE, WIDE_RATE = 24_000, 44_100
# From 0, the best, to 1. This gives about 50 kbit/s, or 80 at the wide rate.
MP3_LEVEL = 0.5

# Every picture has the same frequencies and levels, so that any two can be compared.
WINDOW = 768
BANDS, COLUMNS = 112, 360
QUIETEST_DB, LOUDEST_DB = -85, -20
SHADES = 24
# From silence to the loudest.
COLOURS = np.array([(12, 14, 34), (58, 32, 112), (160, 50, 122), (240, 112, 82), (253, 232, 168)])


def preview_of(audio: Audio) -> Preview:
    samples = np.nan_to_num(audio.samples[: LONGEST_SECONDS * audio.rate]).clip(-1, 1)
    samples = np.pad(samples, (0, max(0, audio.rate // 10 - len(samples))))
    rate, mp3 = NARROW_RATE if audio.rate <= NARROW_RATE else WIDE_RATE, io.BytesIO()
    soundfile.write(mp3, resample(samples, audio.rate, rate), rate, format="MP3", compression_level=MP3_LEVEL)
    return Preview(mp3=mp3.getvalue(), spectrogram=_png(_shades(resample(samples, audio.rate, NARROW_RATE))))


def _shades(samples: Samples) -> np.ndarray:
    """[bands, columns], on the mel scale with the highest band first."""
    starts = np.linspace(0, len(samples) - WINDOW, COLUMNS).astype(int)
    window = np.hanning(WINDOW)
    power = np.abs(np.fft.rfft(samples[starts[:, None] + np.arange(WINDOW)] * window * 2 / window.sum())) ** 2
    hertz = 700 * np.expm1(np.linspace(0, np.log1p(NARROW_RATE / 2 / 700), BANDS, endpoint=False))
    bands = np.maximum.reduceat(power, np.rint(hertz * WINDOW / NARROW_RATE).astype(int), axis=1)
    level = (10 * np.log10(bands + 1e-12) - QUIETEST_DB) / (LOUDEST_DB - QUIETEST_DB)
    return np.ascontiguousarray(np.rint(level.clip(0, 1) * (SHADES - 1)).astype(np.uint8).T[::-1])


def _png(shades: np.ndarray) -> bytes:
    stops = np.linspace(0, SHADES - 1, len(COLOURS))
    # Opacity, red, green and blue.
    palette = np.stack([np.full(256, 255), *(np.interp(range(256), stops, each) for each in COLOURS.T)], axis=1)
    encoder = av.CodecContext.create("png", "w")
    encoder.height, encoder.width, encoder.pix_fmt = *shades.shape, "pal8"
    frame = av.VideoFrame.from_ndarray((shades, palette.astype(np.uint8)), format="pal8")  # type: ignore[arg-type]
    return b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode(None)]))
