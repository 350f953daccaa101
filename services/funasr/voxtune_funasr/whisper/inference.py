"""Loads a Whisper model for transcribing, and tells what a folder holds."""

import sys
from importlib.util import find_spec
from pathlib import Path

import torch

from voxtune.v1.models_pb2 import Model
from voxtune_common.training.loaded import Recogniser
from voxtune_common.training.recipe import Source
from voxtune_funasr.traits import whisper_traits
from voxtune_funasr.whisper.bases import SAMPLE_RATE, VERSION
from voxtune_funasr.whisper.checkpoints import find_model, open_folder
from voxtune_funasr.whisper.sources import open_source
from voxtune_funasr.whisper.torch_engine import TorchEngine
from voxtune_funasr.whisper.transcriber import WhisperTranscriber


def load(source: Source, device: torch.device) -> Recogniser:
    base = open_source(source)
    # CTranslate2's CUDA build needs cuBLAS 12, which torch's may not bring. On Windows each has its own copy of
    # Intel's OpenMP runtime, and a second copy ends the process.
    if device.type == "cpu" and sys.platform != "win32" and find_spec("ctranslate2"):
        from voxtune_funasr.whisper.ctranslate import CTranslate2Engine

        return WhisperTranscriber(base, CTranslate2Engine(base))
    return WhisperTranscriber(base, TorchEngine(base.network(device), base.vocabulary, base.alignment_heads))


def inspect(folder: Path) -> Model | None:
    found = find_model(folder)
    if found is None:
        return None
    pretrained = open_folder(found)
    network = pretrained.network(torch.device("cpu"))
    details = {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "width": pretrained.size.d_model,
        "encoder_layers": pretrained.size.encoder_layers,
        "decoder_layers": pretrained.size.decoder_layers,
        "language": pretrained.vocabulary.tuned_language,
    }
    return Model(
        version=VERSION,
        sample_rate=SAMPLE_RATE,
        traits=whisper_traits(pretrained.size.d_model, pretrained.size.decoder_layers).to_struct(),
        details={k: str(v) for k, v in details.items() if v},
    )
