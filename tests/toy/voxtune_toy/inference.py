import os
import signal
import time
from pathlib import Path

import numpy as np
import torch

from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import Model, TranscriptSegment
from voxtune_common.audio import Audio, decode
from voxtune_common.training.weights import load_safetensors

TOO_MANY_BYTES = 2**40


class Echo:
    def convert(self, recording, request):
        yield decode(recording)


class Reader:
    """Plays the recording of each text that its folder has, cut short at a seed of 0. Any other text is a tone, whose
    level tells the model and the length of the voice's words."""

    def __init__(self, folder):
        self._folder, self._weights = folder, load_safetensors(folder / "reader.toy")

    def synthesize(self, voice, request):
        if "unsayable" in request.text:
            raise InvalidInput("A toy cannot say that.")
        for words in self._folder.glob("*.words"):
            if words.read_text() == request.text:
                audio = decode(words.with_suffix(".opus"))
                yield Audio(audio.samples[: len(audio.samples) // (1 if request.seed else 2)], audio.rate)
                return
        rate, level = int(self._weights["rate"]), float(self._weights["level"]) + len(request.voice_text) / 1000
        yield Audio(np.full(rate * len(request.text) // 20, level, np.float32), rate)


class Troubled:
    """On a posing GPU, the trouble that a call names as its speaker or language strikes after two parts of the answer.

    As with real models, a conversion's blocks and the lengths of spoken pieces depend on the device.
    """

    def __init__(self, device):
        self._device, self._on_gpu = device, device.type == "cuda"

    def convert(self, recording, request):
        audio, size = decode(recording), 1000 if self._on_gpu else 1500
        blocks = np.split(audio.samples, range(size, len(audio.samples), size))
        yield "A toy converts."
        yield from self._parts([Audio(block, audio.rate) for block in blocks], request.rvc.speaker)

    def synthesize(self, voice, request):
        pieces = [np.full(3 if self._on_gpu else 2, int(word) / 32767, np.float32) for word in request.text.split()]
        yield from self._parts([Audio(piece, 8000) for piece in pieces], request.language)

    def transcribe(self, recording, request):
        segments = [TranscriptSegment(text=f"{number} on {self._device.type}") for number in range(4)]
        yield from self._parts(segments, request.language)

    def _parts(self, parts, trouble):
        for number, part in enumerate(parts):
            if number == 2 and self._on_gpu:
                self._strike(trouble)
            yield part

    def _strike(self, trouble):
        from harness.posing.state import device

        if trouble in ("assert", "hidden assert"):
            device.before_operator = _device_side_assert
        if trouble in ("refusal", "hidden assert"):
            raise InvalidInput("A toy refuses.")
        if trouble == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        while trouble.startswith("wait for ") and not Path(trouble.removeprefix("wait for ")).exists():
            time.sleep(0.05)
        torch.empty(TOO_MANY_BYTES if trouble == "memory" else 1, device=self._device)


def _device_side_assert(operator):
    raise torch.AcceleratorError("CUDA error: device-side assert triggered")


def inspect(folder):
    stages = [path.stem for path in folder.glob("*.toy") if load_safetensors(path)]
    rate = int(load_safetensors(folder / "reader.toy")["rate"]) if "reader" in stages else 8000
    return Model(version=stages[0] if len(stages) == 1 else "both", sample_rate=rate) if stages else None


def load(source, device):
    names = [path.stem for path in source.folder.glob("*.toy")] if source.folder else []
    if "reader" in names:
        return Reader(source.folder)
    if "huge" in names and device.type == "cuda":
        torch.empty(TOO_MANY_BYTES, device=device)
    return Troubled(device) if {"troubled", "huge"} & set(names) else Echo()
