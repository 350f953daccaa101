"""The diffusion transformer of v3 and v4: the velocity that carries a noisy mel spectrogram towards speech."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from voxtune_common.networks.modulation import modulate
from voxtune_sovits.architecture import FLOW_MELS, DitConfig

LAST_POSITION = 4095
TIME_FREQUENCIES = 128


class TimeEmbedding(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.time_mlp = nn.Sequential(nn.Linear(2 * TIME_FREQUENCIES, width), nn.SiLU(), nn.Linear(width, width))

    def forward(self, time: Tensor) -> Tensor:
        steps = torch.arange(TIME_FREQUENCIES, device=time.device)
        angles = 1000 * time[:, None] * torch.exp(steps * (-math.log(10000) / (TIME_FREQUENCIES - 1)))
        return self.time_mlp(torch.cat([angles.sin(), angles.cos()], dim=1))


class GlobalResponseNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gamma = nn.Parameter(torch.zeros(1, 1, width))
        self.beta = nn.Parameter(torch.zeros(1, 1, width))

    def forward(self, hidden: Tensor) -> Tensor:
        energy = torch.linalg.vector_norm(hidden, dim=1, keepdim=True, dtype=torch.float32)
        return torch.addcmul(self.beta, hidden, 1 + self.gamma * energy / (energy.mean(dim=2, keepdim=True) + 1e-6))


class ConvNextBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.dwconv = nn.Conv1d(width, width, 7, padding=3, groups=width)
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.pwconv1 = nn.Linear(width, 2 * width)
        self.grn = GlobalResponseNorm(2 * width)
        self.pwconv2 = nn.Linear(2 * width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.pwconv2(self.grn(F.gelu(self.pwconv1(self.norm(self.dwconv(hidden.mT).mT)))))


class ConditionEmbedding(nn.Module):
    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.text_blocks = nn.Sequential(*(ConvNextBlock(width) for _ in range(blocks)))

    def forward(self, condition: Tensor) -> Tensor:
        _, frames, width = condition.shape
        positions = torch.arange(frames, device=condition.device).clamp(max=LAST_POSITION)
        angles = positions[:, None] * 10000 ** (torch.arange(0, width, 2, device=condition.device) / -width)
        return self.text_blocks(condition + torch.cat([angles.cos(), angles.sin()], dim=1))


class ConvolutionalPosition(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        first, second = (nn.Conv1d(width, width, 31, padding=15, groups=16) for _ in range(2))
        self.conv1d = nn.Sequential(first, nn.Mish(), second, nn.Mish())

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.conv1d(hidden.mT).mT


class InputEmbedding(nn.Module):
    def __init__(self, config: DitConfig) -> None:
        super().__init__()
        self.proj = nn.Linear(2 * FLOW_MELS + config.condition_width, config.width)
        self.conv_pos_embed = ConvolutionalPosition(config.width)

    def forward(self, noisy: Tensor, prompt: Tensor, condition: Tensor) -> Tensor:
        return self.conv_pos_embed(self.proj(torch.cat([noisy, prompt, condition], dim=2)))


class Rotary(nn.Module):
    inv_freq: Tensor

    def __init__(self, head_width: int) -> None:
        super().__init__()
        self.register_buffer("inv_freq", 10000 ** (torch.arange(0, head_width, 2) / -head_width))

    def forward(self, frames: int) -> Tensor:
        """The turn of each pair of channels, as the factors of the pair and of its swap: [2, frames, pairs, 2]."""
        angles = torch.arange(frames, device=self.inv_freq.device)[:, None] * self.inv_freq
        cosine, sine = angles.cos(), angles.sin()
        return torch.stack([torch.stack([cosine, cosine], dim=-1), torch.stack([-sine, sine], dim=-1)])


def rotate_first_head(projected: Tensor, turns: Tensor) -> Tensor:
    """The published weights were trained with positions in the first head alone."""
    head_width = 2 * turns.shape[2]
    first, others = projected.split([head_width, projected.shape[2] - head_width], dim=2)
    pairs = first.unflatten(2, (-1, 2))
    turned = torch.addcmul(pairs * turns[0], pairs.flip(3), turns[1])
    return torch.cat([turned.flatten(2).to(projected.dtype), others], dim=2)


class Attention(nn.Module):
    def __init__(self, config: DitConfig) -> None:
        super().__init__()
        self.heads = config.heads
        inner = config.heads * config.head_width
        self.to_q = nn.Linear(config.width, inner)
        self.to_k = nn.Linear(config.width, inner)
        self.to_v = nn.Linear(config.width, inner)
        self.to_out = nn.Sequential(nn.Linear(inner, config.width), nn.Dropout(config.dropout))

    def forward(self, hidden: Tensor, valid: Tensor, turns: Tensor) -> Tensor:
        query, key = rotate_first_head(self.to_q(hidden), turns), rotate_first_head(self.to_k(hidden), turns)
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in (query, key, self.to_v(hidden))
        )
        attended = F.scaled_dot_product_attention(query, key, value, valid[:, None, None])
        return self.to_out(attended.transpose(1, 2).flatten(2)) * valid[..., None]


class FeedForward(nn.Module):
    def __init__(self, config: DitConfig) -> None:
        super().__init__()
        inner = config.expansion * config.width
        widen = nn.Sequential(nn.Linear(config.width, inner), nn.GELU(approximate="tanh"))
        self.ff = nn.Sequential(widen, nn.Dropout(config.dropout), nn.Linear(inner, config.width))

    def forward(self, hidden: Tensor) -> Tensor:
        return self.ff(hidden)


class Modulation(nn.Module):
    def __init__(self, width: int, parts: int) -> None:
        super().__init__()
        self.parts = parts
        self.linear = nn.Linear(width, parts * width)

    def forward(self, time: Tensor) -> tuple[Tensor, ...]:
        return self.linear(time)[:, None].chunk(self.parts, dim=2)


class Block(nn.Module):
    def __init__(self, config: DitConfig) -> None:
        super().__init__()
        self.attn_norm = Modulation(config.width, 6)
        self.attn = Attention(config)
        self.ff = FeedForward(config)

    def forward(self, hidden: Tensor, time: Tensor, valid: Tensor, turns: Tensor) -> Tensor:
        shift, scale, gate, ff_shift, ff_scale, ff_gate = self.attn_norm(time)
        hidden = torch.addcmul(hidden, gate, self.attn(modulate(hidden, shift, scale), valid, turns))
        return torch.addcmul(hidden, ff_gate, self.ff(modulate(hidden, ff_shift, ff_scale)))


class Dit(nn.Module):
    def __init__(self, config: DitConfig) -> None:
        super().__init__()
        self.time_embed = TimeEmbedding(config.width)
        self.d_embed = TimeEmbedding(config.width)
        self.text_embed = ConditionEmbedding(config.condition_width, config.condition_blocks)
        self.input_embed = InputEmbedding(config)
        self.rotary_embed = Rotary(config.head_width)
        self.transformer_blocks = nn.ModuleList(Block(config) for _ in range(config.depth))
        self.norm_out = Modulation(config.width, 2)
        self.proj_out = nn.Linear(config.width, FLOW_MELS)

    def forward(
        self, noisy: Tensor, prompt: Tensor, embedded: Tensor, valid: Tensor, time: Tensor, step_size: Tensor
    ) -> Tensor:
        """noisy, prompt: [batch, frames, mels]. valid: [batch, frames]. time, step_size: [batch].

        `embedded` is the condition after `text_embed`, which the caller runs once for all its steps.
        """
        time = F.silu(self.time_embed(time) + self.d_embed(step_size))
        hidden = self.input_embed(noisy, prompt, embedded)
        turns = self.rotary_embed(hidden.shape[1])
        for block in self.transformer_blocks:
            hidden = block(hidden, time, valid, turns)
        scale, shift = self.norm_out(time)
        return self.proj_out(modulate(hidden, shift, scale))
