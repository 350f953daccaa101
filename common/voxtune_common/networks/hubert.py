"""HuBERT, the frozen encoder of speech content, and wav2vec2, which has the same layers."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from voxtune.errors import InvalidInput
from voxtune_common.training.weights import load_strictly
from voxtune_common.vits.convs import classic_norm_name

HUBERT, WAV2VEC2 = "hubert", "wav2vec2"


def build_hubert(config: Mapping[str, Any]) -> nn.Module:
    """With random weights, from the contents of a config.json of transformers."""
    # Seconds to import, which inspecting a file or resuming from cached features need not pay.
    import transformers

    kind = transformers.Wav2Vec2Model if _model_type(config) == WAV2VEC2 else transformers.HubertModel
    # Masking is for pretraining, and would add a tensor that not every file has.
    unmasked = {**config, "mask_time_prob": 0.0, "mask_feature_prob": 0.0}
    network: nn.Module = kind(kind.config_class.from_dict(unmasked))
    return network.eval()


def load_hubert(config: Mapping[str, Any], weights: Mapping[str, Tensor], name: str) -> nn.Module:
    """In fp32 on the CPU. A task's head is ignored. A missing tensor, which transformers leaves random, is not."""
    prefix = f"{_model_type(config)}."
    stored = {classic_norm_name(key.removeprefix(prefix)): tensor for key, tensor in weights.items()}
    with torch.device("meta"):
        network = build_hubert(config)
    stored_names = {key: classic_norm_name(key) for key in network.state_dict()}
    if missing := [key for key in stored_names.values() if key not in stored]:
        raise InvalidInput(f"{name} lacks {missing[0]}. Download it again.")
    load_strictly(network.to_empty(device="cpu"), {key: stored[each] for key, each in stored_names.items()}, name)
    return network


def _model_type(config: Mapping[str, Any]) -> str:
    return WAV2VEC2 if config.get("model_type") == WAV2VEC2 else HUBERT
