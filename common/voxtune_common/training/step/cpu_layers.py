"""Gives a network the layers that train fastest on a CPU. Its tensors keep their names."""

import math

import torch
from torch import Tensor, nn

from voxtune_common.networks.cpu_linear import is_plain, speed_up_linears
from voxtune_common.vits.convs import NormedConv
from voxtune_common.vits.cpu_convs import PREFERS_PRODUCTS, use_product

# A smaller tensor's dropout costs less than the few more calls would.
FEWEST_NUMBERS = 2**16
LEVELS = 2**16


class CpuDropout(nn.Dropout):
    """torch makes a 64-bit draw for each number, on one thread. Here a draw serves four."""

    def forward(self, input: Tensor) -> Tensor:
        dropped = round(self.p * LEVELS)
        if not (self.training and 0 < dropped < LEVELS and is_plain(input) and input.numel() >= FEWEST_NUMBERS):
            return super().forward(input)
        draws = torch.empty(math.ceil(input.numel() / 4), dtype=torch.int64).random_(-(2**63), None)
        kept = draws.view(torch.int16)[: input.numel()].ge_(dropped - LEVELS // 2)
        return input * kept.view(input.shape).float().mul_(LEVELS / (LEVELS - dropped))


def speed_up_training(network: nn.Module) -> None:
    speed_up_linears(network)
    for name, layer in list(network.named_modules(remove_duplicate=False)):
        if type(layer) is nn.Dropout:
            network.set_submodule(name, CpuDropout(layer.p, layer.inplace).train(layer.training))
        elif PREFERS_PRODUCTS and isinstance(layer, NormedConv):
            use_product(layer)
