"""Low-rank adapters on linear layers.

These are not peft's, whose tensor names and initial weights differ from those in the recognisers' checkpoints.
"""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class LoraLinear(nn.Module):
    """A frozen linear layer W with an adapter, which together act as W + scale·B·A."""

    def __init__(self, frozen: nn.Linear, rank: int, alpha: float) -> None:
        super().__init__()
        self.frozen = frozen
        self.scale = alpha / rank
        bound = frozen.in_features**-0.5
        down = torch.empty(rank, frozen.in_features).uniform_(-bound, bound).to(frozen.weight)
        self._register(nn.Parameter(down), nn.Parameter(frozen.weight.new_zeros(frozen.out_features, rank)))

    def _register(self, down: nn.Parameter, up: nn.Parameter) -> None:
        self.register_parameter("lora_A", down)
        self.register_parameter("lora_B", up)

    def _factors(self) -> tuple[Tensor, Tensor]:
        return cast(Tensor, self.lora_A), cast(Tensor, self.lora_B)

    @property
    def weight(self) -> Tensor:
        down, up = self._factors()
        return torch.addmm(self.frozen.weight, up, down, alpha=self.scale)

    @property
    def bias(self) -> Tensor | None:
        return self.frozen.bias

    def _change(self, states: Tensor) -> Tensor:
        down, up = self._factors()
        return F.linear(F.linear(states, down), up)

    def forward(self, states: Tensor) -> Tensor:
        change = self._change(states)
        return torch.add(self.frozen(states), change, alpha=self.scale)


class PeftLoraLinear(LoraLinear):
    """The same under peft's tensor names, such as `lora_A.default.weight`, which GPT-SoVITS's files have.

    It draws a B that it discards, and runs the frozen branch first, which orders the sums of the gradients. Neither
    changes the formula, but both decide which weights a seed ends with.
    """

    def __init__(self, frozen: nn.Linear, rank: int, alpha: float) -> None:
        torch.rand(frozen.out_features, rank)
        super().__init__(frozen, rank, alpha)

    def _register(self, down: nn.Parameter, up: nn.Parameter) -> None:
        self.lora_A = nn.ModuleDict({"default": nn.ParameterDict({"weight": down})})
        self.lora_B = nn.ModuleDict({"default": nn.ParameterDict({"weight": up})})

    def _factors(self) -> tuple[Tensor, Tensor]:
        return cast(Tensor, self.lora_A["default"].weight), cast(Tensor, self.lora_B["default"].weight)

    def forward(self, states: Tensor) -> Tensor:
        return torch.add(self.frozen(states), self._change(states), alpha=self.scale)


def trainable_linears(network: nn.Module) -> dict[str, nn.Linear]:
    modules = network.named_modules()
    return {name: each for name, each in modules if isinstance(each, nn.Linear) and each.weight.requires_grad}


def is_target(name: str, target: str) -> bool:
    """A target is the last whole parts of a layer's name."""
    return f".{name}".endswith(f".{target}")


def add_lora(
    network: nn.Module, targets: Sequence[str], rank: int, alpha: float, layer: type[LoraLinear] = LoraLinear
) -> None:
    """Give adapters to the linear layers whose names end in a target, unless they are frozen. Freeze all else."""
    linears = trainable_linears(network)
    network.requires_grad_(False)
    for name, linear in linears.items():
        if any(is_target(name, target) for target in targets):
            network.set_submodule(name, layer(linear, rank, alpha))


@torch.no_grad()
def merge_lora(network: nn.Module) -> None:
    """Put plain layers back, with the adapters added into their weights."""
    for name, layer in adapted_layers(network).items():
        layer.frozen.weight.copy_(layer.weight)
        network.set_submodule(name, layer.frozen)


@torch.no_grad()
def merged_state(network: nn.Module) -> dict[str, Tensor]:
    """The state dict that `merge_lora` would leave. The network itself is left as it is."""
    state = network.state_dict()
    for name, layer in adapted_layers(network).items():
        for key in layer.state_dict():
            del state[f"{name}.{key}"]
        state[f"{name}.weight"] = layer.weight
        if layer.bias is not None:
            state[f"{name}.bias"] = layer.bias.detach()
    return state


def adapted_layers(network: nn.Module) -> dict[str, LoraLinear]:
    return {name: each for name, each in network.named_modules() if isinstance(each, LoraLinear)}
