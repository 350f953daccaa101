"""Content features: what is said, without who says it, from a HuBERT or wav2vec2 model."""

import json
from pathlib import Path

import torch
from torch import Tensor, nn

from voxtune.errors import InvalidInput
from voxtune_common.networks.hubert import HUBERT, WAV2VEC2, build_hubert, load_hubert
from voxtune_common.training.weights import load_pickled, load_safetensors, load_strictly, same_every_time
from voxtune_rvc.architecture import FEATURE_WIDTHS

V1_LAYER = 9
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_SMOKE_CONFIG = {
    "conv_dim": [32] * 7,
    "num_hidden_layers": 1,
    "intermediate_size": 64,
    "num_conv_pos_embeddings": 4,
}


class ContentModel(nn.Module):
    def __init__(self, encoder: nn.Module, version: str) -> None:
        super().__init__()
        self.encoder = encoder
        self.final_proj = nn.Linear(FEATURE_WIDTHS["v2"], FEATURE_WIDTHS["v1"]) if version == "v1" else None
        self.eval()

    def forward(self, audio: Tensor) -> Tensor:
        """16 kHz audio to [batch, (samples - 400) // 320 + 1, width].

        The first layer is normalised over time, so padding a row would change all of its features.
        """
        if self.final_proj is None:
            return self.encoder(audio).last_hidden_state
        layers = self.encoder(audio, output_hidden_states=True).hidden_states
        return self.final_proj(layers[min(V1_LAYER, len(layers) - 1)])


def smoke_content_model(version: str) -> ContentModel:
    """A small HuBERT whose random weights are the same every time."""
    with same_every_time():
        return ContentModel(build_hubert(_SMOKE_CONFIG), version)


def load_content_model(folder: Path, version: str) -> ContentModel:
    """Read a folder in transformers' layout. Heads for other tasks are ignored; a missing tensor is an error."""
    config = json.loads((folder / "config.json").read_bytes())
    kind, width = config.get("model_type"), config.get("hidden_size", FEATURE_WIDTHS["v2"])
    if kind not in (HUBERT, WAV2VEC2) or width != FEATURE_WIDTHS["v2"]:
        raise InvalidInput(
            f"The content model {folder.name} is a {kind} of width {width}. "
            f"RVC needs a HuBERT or wav2vec2 of width {FEATURE_WIDTHS['v2']}, their base size."
        )
    name = f"The content model {folder.name}"
    stored = {key.removeprefix(f"{kind}."): tensor for key, tensor in _read_weights(folder).items()}
    if version == "v1" and "final_proj.weight" not in stored:
        raise InvalidInput(f"{name} has no final_proj layer, which v1 needs. Use v2.")
    encoder = load_hubert(config, stored, name)
    with torch.device("meta"):
        model = ContentModel(encoder, version)
    if model.final_proj is not None:
        head = {key.removeprefix("final_proj."): each for key, each in stored.items() if key.startswith("final_proj.")}
        load_strictly(model.final_proj.to_empty(device="cpu"), head, f"The final_proj layer of {folder.name}")
    return model


def _read_weights(folder: Path) -> dict[str, Tensor]:
    safe, pickled = (folder / name for name in WEIGHT_FILES)
    return load_safetensors(safe) if safe.exists() else load_pickled(pickled, f"{folder.name}/{pickled.name}")
