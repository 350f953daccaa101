"""Loads or describes a recogniser of any family."""

from pathlib import Path

import torch

from voxtune.v1.models_pb2 import Model
from voxtune_common.training.loaded import Recogniser
from voxtune_common.training.recipe import Source
from voxtune_funasr.toolkit.bases import covers
from voxtune_funasr.toolkit.checkpoints import find_model
from voxtune_funasr.whisper import inference as whisper


def load(source: Source, device: torch.device) -> Recogniser:
    if covers(source.name, source.model):
        # Importing funasr takes many seconds, which a Whisper model is spared.
        from voxtune_funasr.toolkit import inference as toolkit

        return toolkit.load(source, device)
    return whisper.load(source, device)


def inspect(folder: Path) -> Model | None:
    if root := find_model(folder):
        from voxtune_funasr.toolkit import inference as toolkit

        return toolkit.inspect(root)
    return whisper.inspect(folder)
