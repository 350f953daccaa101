"""Writes the files that Applio and RVC WebUI load."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from voxtune_common.training.recipe import Example
from voxtune_rvc.architecture import VOCODER_NAMES
from voxtune_rvc.checkpoints import Metadata, voice_config
from voxtune_rvc.networks.generator import Voice
from voxtune_rvc.retrieval import build_index


def write_voice(path: Path, voice: Voice, metadata: Metadata, *, step: int, epoch: int) -> None:
    size = voice.size
    weights = _weights(voice)
    stored = {
        "weight": {name: tensor.half() for name, tensor in weights.items() if not name.startswith("enc_q.")},
        "config": voice_config(size),
        "version": size.variant.version,
        "f0": int(size.variant.pitch),
        # RVC WebUI compares this when it merges voices; Applio reads either spelling.
        "sr": f"{size.variant.sample_rate // 1000}k",
        "info": f"{epoch}epoch",
        "epoch": epoch,
        "step": step,
        "model_name": path.stem,
        "vocoder": VOCODER_NAMES[size.variant.vocoder],
    }
    _save(stored | _metadata_fields(metadata), path)


def write_checkpoint(
    path: Path, network: nn.Module, metadata: Metadata, *, epoch: int, rate: float, sample_rate: int
) -> None:
    """A G or D file without optimizer state, like the published ones."""
    stored = {"model": _weights(network), "iteration": epoch, "learning_rate": rate, "sr": sample_rate}
    _save(stored | _metadata_fields(metadata), path)


def write_index(path: Path, examples: Sequence[Example]) -> None:
    spoken = [example.tensors["content"].numpy() for example in examples if example.tensors["wave"].any()]
    path.write_bytes(build_index(spoken))


def _weights(network: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.cpu() for name, tensor in network.state_dict().items()}


def _metadata_fields(metadata: Metadata) -> dict[str, Any]:
    return {
        "embedder_model": metadata.content_model,
        "pitch_method": metadata.pitch_method,
        "precision": metadata.precision,
        "speakers_id": metadata.speaker_count,
        "speaker_names": dict(metadata.speakers),
        "speaker_pitches_hz": [metadata.pitches.get(row, 0.0) for row in range(max(metadata.pitches, default=-1) + 1)],
    }


def _save(stored: dict[str, Any], path: Path) -> None:
    # Given a name, torch would use it inside the archive, and cannot open every non-ASCII one on Windows.
    with path.open("wb") as file:
        torch.save(stored, file)
