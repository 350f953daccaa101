"""Writes a model as F5-TTS's inference loads it, and as its trainer takes it for a base."""

import json
from pathlib import Path

import torch
import yaml
from safetensors.torch import save_file
from torch import nn

from voxtune_common.audio import encode_wav
from voxtune_f5.architecture import Architecture
from voxtune_f5.checkpoints import EMA_PREFIX, NOTES_KEY
from voxtune_f5.reference import Reference
from voxtune_f5.vocabulary import Vocabulary

WEIGHTS_FILE = "model.safetensors"
VOCABULARY_FILE = "vocab.txt"
CONFIG_FILE = "config.yaml"
VOICE_FILE = "reference.wav"
VOICE_TEXT_FILE = "reference.txt"


def write_model(
    folder: Path,
    network: nn.Module,
    architecture: Architecture,
    vocabulary: Vocabulary,
    voice: Reference | None,
    license: str,
) -> None:
    # F5-TTS's command line and app read only the average's side of a file, so the chosen weights go there. With its
    # counter at 0, an average that is trained further starts afresh instead of clinging to these weights.
    tensors = {EMA_PREFIX + name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    tensors |= {"initted": torch.tensor(True), "step": torch.tensor(0)}
    notes = {"model": architecture.config(), "vocabulary": vocabulary.text(), "license": license}
    save_file(tensors, folder / WEIGHTS_FILE, {NOTES_KEY: json.dumps(notes)})

    texts = {
        VOCABULARY_FILE: vocabulary.text(),
        CONFIG_FILE: yaml.safe_dump({"model": architecture.config()}, sort_keys=False),
    }
    if voice:
        (folder / VOICE_FILE).write_bytes(encode_wav(voice.audio.samples, voice.audio.rate))
        texts[VOICE_TEXT_FILE] = f"{voice.text}\n"
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
