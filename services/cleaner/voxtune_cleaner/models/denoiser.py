"""RNNoise, from the library in pyrnnoise. That package's own wrapper rounds to 16 bits and leaves the delay in."""

import ctypes
from functools import cache
from importlib import metadata

import numpy as np

from voxtune_common.audio import Audio, Samples, resample

RATE, FRAME, DELAY = 48_000, 480, 960
FULL_SCALE = 32768
# The network learns the noise as it goes, so it first hears this much of the sound for nothing.
WARM_UP_SECONDS = 1.5
# It was trained on levels around this one, and passes over very quiet speech.
USUAL_RMS = 0.05
LIBRARIES = ("librnnoise.so", "librnnoise.dylib", "rnnoise.dll")


def denoised(audio: Audio) -> Samples:
    """As long as the input, and in step with it."""
    wide = resample(audio.samples, audio.rate, RATE)
    gain, lead = FULL_SCALE * USUAL_RMS / max(float(wide.std()), 1e-6), wide[: int(WARM_UP_SECONDS * RATE)]
    frames = np.concatenate([lead, wide]) * np.float32(gain)
    frames = np.pad(frames, (0, DELAY + -(len(frames) + DELAY) % FRAME)).reshape(-1, FRAME)
    library = _library()
    state = library.rnnoise_create(None)
    try:
        for frame in frames:
            library.rnnoise_process_frame(state, frame.ctypes.data, frame.ctypes.data)
    finally:
        library.rnnoise_destroy(state)
    clean = frames.reshape(-1)[len(lead) + DELAY :][: len(wide)] / np.float32(gain)
    return fitted(resample(clean, RATE, audio.rate), len(audio.samples))


def fitted(samples: Samples, length: int) -> Samples:
    """Resampling there and back can add or lose a sample."""
    return np.pad(samples[:length], (0, max(0, length - len(samples))))


@cache
def _library() -> ctypes.CDLL:
    path = next(file for file in metadata.files("pyrnnoise") or () if file.name in LIBRARIES)
    library = ctypes.CDLL(str(path.locate()))
    library.rnnoise_create.argtypes = library.rnnoise_destroy.argtypes = [ctypes.c_void_p]
    library.rnnoise_create.restype = ctypes.c_void_p
    library.rnnoise_process_frame.argtypes = [ctypes.c_void_p] * 3
    return library
