"""The losses of a VITS step, in fp32 and one value per row.

A batch's loss is the sum of its rows over a count (of rows, or of frames for the KL), so it can be split freely.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from voxtune_common.vits.discriminators import FeatureMaps
from voxtune_common.vits.latent import Gaussian

MEL_WEIGHT = 45
FEATURE_WEIGHT = 2

Discriminate = Callable[[Tensor], list[FeatureMaps]]


class AdversarialLosses(NamedTuple):
    adversarial: Tensor
    feature_matching: Tensor


def _row_mean(x: Tensor) -> Tensor:
    return x.mean(dim=[*range(1, x.ndim)], dtype=torch.float32)


def _total(terms: Iterable[Tensor]) -> Tensor:
    return torch.stack([*terms]).sum(0)


def discriminator_loss(discriminator: Discriminate, real: Tensor, fake: Tensor) -> Tensor:
    """Least squares, with real and fake audio in a single pass. No gradient reaches the generator."""
    rows = real.shape[0]
    audio = torch.cat([real, fake.detach()])
    targets = (torch.arange(2 * rows, device=audio.device) < rows).float()[:, None]
    errors = _total(_row_mean((maps[-1].flatten(1) - targets).square()) for maps in discriminator(audio))
    return errors.view(2, rows).sum(0)


def adversarial_losses(discriminator: Discriminate, real: Tensor, fake: Tensor) -> AdversarialLosses:
    """The generator's side, weighted. Freeze the discriminator first, or its gradients are computed for nothing."""
    with torch.no_grad():
        real_maps = discriminator(real)
    fake_maps = discriminator(fake)
    gaps = (
        _row_mean((fake_map - real_map).abs())
        for reals, fakes in zip(real_maps, fake_maps, strict=True)
        for real_map, fake_map in zip(reals, fakes, strict=True)
    )
    adversarial = _total(_row_mean((maps[-1].float() - 1).square()) for maps in fake_maps)
    return AdversarialLosses(adversarial, FEATURE_WEIGHT * _total(gaps))


def mel_distance(real_mel: Tensor, fake_mel: Tensor) -> Tensor:
    """The mean absolute gap between log mels, before MEL_WEIGHT."""
    return _row_mean((fake_mel - real_mel).abs())


def kl_divergence(flowed: Tensor, posterior: Gaussian, prior: Gaussian, mask: Tensor) -> Tensor:
    """A one-sample estimate, summed over each row's channels and frames. Divide by the number of frames."""
    prior_log_std = prior.log_std.float()
    spread = (flowed.float() - prior.mean.float()).square() * torch.exp(-2 * prior_log_std)
    return ((prior_log_std - posterior.log_std.float() + 0.5 * (spread - 1)) * mask).sum(dim=(1, 2))
