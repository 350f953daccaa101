"""Silero's voice activity model, run through ONNX Runtime because its own package imports torch."""

import os
from functools import cache
from importlib import metadata, util
from typing import Any

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxtune.errors import InvalidInput
from voxtune_common.audio.signal import Samples

RATE = 16_000
FRAME, CONTEXT = 512, 64
STATE_SHAPE = (1, 1, 128)
MODEL_FILE = "silero_vad/data/silero_vad_16k_sequence.onnx"
# A burst rises this far above the background around it, and has this many frames of background on both sides.
BURST_DECIBELS, QUIET_FRAMES = 15, 3
BACKGROUND_FRAMES = 63
# From a fresh state the model also starts at a drum or a chord, but does not keep it up for this many frames.
SURE, SURE_FRAMES = 0.5, 3
MOST_GAIN = 30


def require_voice_activity() -> None:
    if not (util.find_spec("onnxruntime") and util.find_spec("silero_vad")):
        raise InvalidInput("Cutting by voice activity needs voxtune[vad] on the server. Install it, or cut by energy.")


@cache
def _session() -> Any:
    # Read when the library loads; without it, ONNX Runtime reports its use over the network.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    model = metadata.distribution("silero-vad").locate_file(MODEL_FILE)
    return onnxruntime.InferenceSession(str(model), settings, providers=["CPUExecutionProvider"])


class VoiceDetector:
    frame_seconds = FRAME / RATE
    # Below the model's usual one half, since losing the end of a word costs more than keeping some noise.
    threshold = 0.35

    def __init__(self, rate: int) -> None:
        self._resampler = soxr.ResampleStream(rate, RATE, 1, quality="LQ")
        self._rest = np.zeros(CONTEXT, np.float32)
        self._hidden = self._cell = np.zeros(STATE_SHAPE, np.float32)

    def scores(self, samples: Samples) -> Samples:
        samples = np.concatenate([self._rest, self._resampler.resample_chunk(samples)])
        count = (len(samples) - CONTEXT) // FRAME
        self._rest = samples[count * FRAME :]
        if count == 0:
            return np.zeros(0, np.float32)
        frames = sliding_window_view(samples, CONTEXT + FRAME)[::FRAME].copy()
        speech, self._hidden, self._cell = _scores(frames, self._hidden, self._cell)
        # Once it has heard a loud voice or a long pause, the model passes over half of all single words.
        for start, end in _bursts(frames):
            if (speech[start:end] > SURE).mean() < 1 / 2:
                speech[start:end] = np.maximum(speech[start:end], _heard_afresh(frames[start:end]))
        return speech


def runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and the end of each stretch that is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _scores(frames: Samples, hidden: Samples, cell: Samples) -> tuple[Samples, Samples, Samples]:
    speech, hidden, cell = _session().run(["speech_probs", "hn", "cn"], {"input": frames, "h": hidden, "c": cell})
    return speech.reshape(-1), hidden, cell


def _bursts(frames: Samples) -> list[tuple[int, int]]:
    def around(values: NDArray[Any], count: int) -> NDArray[Any]:
        return sliding_window_view(np.pad(values, count // 2, "edge"), count)

    level = 10 * np.log10(np.square(frames[:, CONTEXT:]).mean(axis=1) + 1e-10)
    background = around(around(level, QUIET_FRAMES).max(axis=1), BACKGROUND_FRAMES).min(axis=1)
    sounding = around(level > background + 3, QUIET_FRAMES).max(axis=1)
    return [
        (start, end + 2)
        for start, end in runs(sounding)
        if level[start:end].max() > background[start:end].max() + BURST_DECIBELS
    ]


def _heard_afresh(frames: Samples) -> Samples:
    gain, fresh = min(MOST_GAIN, 0.5 / float(np.abs(frames).max())), np.zeros(STATE_SHAPE, np.float32)
    speech = _scores(frames * gain, fresh, fresh)[0]
    return speech * any(end - start >= SURE_FRAMES for start, end in runs(speech > SURE))
