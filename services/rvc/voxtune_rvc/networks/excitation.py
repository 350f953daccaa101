"""The signal that tells a vocoder the pitch: a sine where the voice is voiced, and noise where it is not."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def excitation(turns: Tensor, voiced: Tensor, noise: Tensor) -> Tensor:
    """[batch, samples, 1]. turns: [batch, frames, hop], how far the sine has turned since each frame's start."""
    # Dropping whole turns frame by frame keeps the running phase small, and so precise.
    advance = turns[:, :-1, -1:]
    phase = turns + F.pad((advance - advance.round()).cumsum(1).frac(), (0, 0, 1, 0))
    noise = noise.view_as(phase)
    signal = torch.where(voiced, 0.1 * torch.sin(2 * math.pi * phase) + 0.003 * noise, 0.1 / 3 * noise)
    return signal.flatten(1)[..., None]
