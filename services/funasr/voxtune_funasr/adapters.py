"""Writes a network's LoRA adapters as the folder that peft's `PeftModel.from_pretrained` reads."""

import json
from collections.abc import Sequence
from pathlib import Path

from safetensors.torch import save_file
from torch import nn

from voxtune_common.networks.lora import adapted_layers


def write_adapters(folder: Path, network: nn.Module, base: str, prefix: str = "", whole: Sequence[str] = ()) -> None:
    """`prefix` stands before the network's names in the original model. `whole` are the parts trained beside them."""
    layers = {prefix + name: layer for name, layer in adapted_layers(network).items()}
    factors = [
        (name, key, each) for name, layer in layers.items() for key, each in layer.named_parameters(recurse=False)
    ]
    tensors = {f"{name}.{key}.weight": factor for name, key, factor in factors}
    for name in whole:
        tensors |= network.get_submodule(name).state_dict(prefix=f"{prefix}{name}.")
    rank, scale = next((len(layer.get_parameter("lora_A")), layer.scale) for layer in layers.values())
    config = {
        "peft_type": "LORA",
        "base_model_name_or_path": base or None,
        "r": rank,
        "lora_alpha": scale * rank,
        "target_modules": list(layers),
        "modules_to_save": [prefix + name for name in whole] or None,
        "inference_mode": True,
    }
    folder.mkdir()
    (folder / "adapter_config.json").write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
    named = {f"base_model.model.{name}": tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    save_file(named, folder / "adapter_model.safetensors", metadata={"format": "pt"})
