"""The SANM encoder that all three families share, run on the official modules' weights and under their names.

The official forward builds its masks on the host and keeps every attention matrix. This one reads nothing back and
uses fused attention.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def within(lengths: Tensor, size: int) -> Tensor:
    """[batch, size], true at the real positions."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def _normed(states: Tensor, norm: Any) -> Tensor:
    return functional.layer_norm(states, norm.normalized_shape, norm.weight, norm.bias, norm.eps)


class SanmLayer(nn.Module):
    """Self-attention plus a memory of the neighbouring values (a convolution by channel), then a feed-forward."""

    def __init__(self, official: Any) -> None:
        super().__init__()
        self.self_attn = official.self_attn
        self.feed_forward = official.feed_forward
        self.norm1 = official.norm1
        self.norm2 = official.norm2
        self.dropout = official.dropout

    def forward(self, states: Tensor, real: Tensor, bias: Tensor) -> Tensor:
        """states: [batch, frames, width]; real: [batch, frames, 1]; bias: [batch, 1, 1, frames]."""
        attention = self.self_attn
        projected = attention.linear_q_k_v(_normed(states, self.norm1))
        queries, keys, values = projected.unflatten(2, (3, attention.h, -1)).unbind(2)
        mixed = functional.scaled_dot_product_attention(
            queries.transpose(1, 2),
            keys.transpose(1, 2),
            values.transpose(1, 2),
            attn_mask=bias,
            dropout_p=attention.dropout.p if self.training else 0.0,
        )
        attended = attention.linear_out(mixed.transpose(1, 2).flatten(2)) + self._memory(values.flatten(2) * real)
        attended = self.dropout(attended)
        # The first layer changes the width, and so has no shortcut. From there on the sum stays in fp32.
        states = states + attended if states.shape == attended.shape else attended.float()
        return states + self.dropout(self.feed_forward(_normed(states, self.norm2)))

    def _memory(self, values: Tensor) -> Tensor:
        attention = self.self_attn
        before, after = attention.pad_fn.padding
        padded = values if before == after else functional.pad(values, (0, 0, before - after, 0))
        # Seen as a channels-last image one row high, the values need no transposed copy.
        image, kernel = padded.unsqueeze(1).permute(0, 3, 1, 2), attention.fsmn_block.weight.unsqueeze(2)
        filtered = functional.conv2d(image, kernel, padding=(0, after), groups=len(kernel))
        return attention.dropout(filtered.permute(0, 2, 3, 1).squeeze(1) + values)


class SanmEncoder(nn.Module):
    """Stands in for `SANMEncoder`, or for `SenseVoiceEncoderSmall`, which has a second stack on top."""

    def __init__(self, official: Any) -> None:
        super().__init__()
        self.width: int = official.output_size()
        self.encoders0 = nn.ModuleList(map(SanmLayer, official.encoders0))
        self.encoders = nn.ModuleList(map(SanmLayer, official.encoders))
        self.tp_encoders = nn.ModuleList(map(SanmLayer, getattr(official, "tp_encoders", ())))
        self.after_norm = official.after_norm
        self.tp_norm = getattr(official, "tp_norm", None)

    def blocks(self) -> list[nn.Module]:
        return [*self.encoders0, *self.encoders, *self.tp_encoders]

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        """[batch, frames, features] to [batch, frames, width], which is 0 in the padding."""
        kind = features.device.type
        dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else features.dtype
        present = within(lengths, features.size(1))
        real = present[:, :, None].to(dtype)
        bias = torch.zeros_like(present, dtype=dtype).masked_fill(~present, -math.inf)[:, None, None]

        states = features * self.width**0.5 + _positions(features)
        for layer in (*self.encoders0, *self.encoders):
            states = layer(states, real, bias)
        states = _normed(states, self.after_norm)
        for layer in self.tp_encoders:
            states = layer(states, real, bias)
        return (states if self.tp_norm is None else _normed(states, self.tp_norm)) * real


def _positions(features: Tensor) -> Tensor:
    """Sines then cosines, counting from 1."""
    frames, half = features.size(1), features.size(2) // 2
    rates = torch.exp(torch.arange(half, device=features.device) * (-math.log(10000) / (half - 1)))
    angles = torch.arange(1, frames + 1, device=features.device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)
