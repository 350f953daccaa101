"""Weight-normed convolutions, stored as `weight_g` and `weight_v`."""

from collections.abc import Callable, Mapping
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LEAKY_SLOPE = 0.1


class NormedConv(nn.Module):
    """Takes over a convolution's geometry and initial weights, and learns the kernel as g * v / |v|."""

    def __init__(self, conv: nn.Conv1d | nn.Conv2d | nn.ConvTranspose1d) -> None:
        super().__init__()
        convolve: Callable[..., Tensor] = F.conv1d
        if isinstance(conv, nn.Conv2d):
            convolve = F.conv2d
        elif isinstance(conv, nn.ConvTranspose1d):
            convolve = F.conv_transpose1d
        self.convolve: Callable[..., Tensor] = partial(
            convolve, stride=conv.stride, padding=conv.padding, dilation=conv.dilation, groups=conv.groups
        )
        self.stride, self.padding, self.dilation = conv.stride, conv.padding, conv.dilation
        self.channels = conv.in_channels, conv.out_channels
        self.is_dense = not conv.transposed and conv.groups == 1 and set(conv.dilation) == {1}
        direction = conv.weight.detach()
        self.bias = conv.bias
        self.weight_g = nn.Parameter(torch.linalg.vector_norm(direction, dim=[*range(1, direction.ndim)], keepdim=True))
        self.weight_v = nn.Parameter(direction)
        self.weight: nn.Parameter | None
        self.register_parameter("weight", None)

    def kernel(self) -> Tensor:
        return torch._weight_norm(self.weight_v, self.weight_g, 0) if self.weight is None else self.weight

    def fold(self) -> None:
        if self.weight is None:
            self.weight = nn.Parameter(self.kernel().detach(), requires_grad=False)
            del self.weight_g, self.weight_v

    def forward(self, x: Tensor) -> Tensor:
        return self.convolve(x, self.kernel(), self.bias)


def same_conv(in_channels: int, out_channels: int, kernel: int, dilation: int = 1, bias: bool = True) -> nn.Conv1d:
    """A convolution of odd kernel size that keeps the length."""
    padding = dilation * (kernel - 1) // 2
    return nn.Conv1d(in_channels, out_channels, kernel, dilation=dilation, padding=padding, bias=bias)


def fold_weight_norm(network: nn.Module) -> None:
    """Replace every `weight_g` and `weight_v` by the plain `weight`: for inference, or to load a folded file."""
    for module in network.modules():
        if isinstance(module, NormedConv):
            module.fold()


def classic_norm_name(name: str) -> str:
    """`weight_g` and `weight_v` in place of the names that torch's parametrized weight norm gives them."""
    prefix = "parametrizations.weight.original"
    return name.replace(f"{prefix}0", "weight_g").replace(f"{prefix}1", "weight_v")


def with_classic_norm_names(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {classic_norm_name(name): tensor for name, tensor in weights.items()}
