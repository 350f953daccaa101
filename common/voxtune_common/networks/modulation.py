"""The adaptive layer norm of diffusion transformers."""

import torch
from torch import Tensor
from torch.nn import functional as F


def modulate(hidden: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    return torch.addcmul(shift, F.layer_norm(hidden, hidden.shape[-1:], eps=1e-6), 1 + scale)
