"""The network that is never trained: the vocoder, which turns log-mel spectrograms, [bands, frames], into sound."""

from collections.abc import Callable

import torch
from torch import Tensor
from torchaudio.functional import griffinlim, melscale_fbanks

from voxtune_common.networks.cpu_linear import speed_up_linears
from voxtune_common.trainer import is_smoke
from voxtune_common.training.hub import fetch
from voxtune_f5.architecture import HOP, MEL_BANDS, SAMPLE_RATE, WINDOW, Architecture
from voxtune_f5.published import VOCOS
from voxtune_f5.vocos import load_vocos

Vocoder = Callable[[Tensor], Tensor]

# Above any sound at full scale. An untrained network can go far past it.
LOUDEST_LOG_MEL = 8.0


def load_vocoder(architecture: Architecture, device: torch.device, name: str = "") -> Vocoder:
    if name == "griffin-lim" or (not name and is_smoke(architecture.name)):
        return griffin_lim
    vocos = load_vocos(fetch(VOCOS), VOCOS.repository).to(device)
    speed_up_linears(vocos)
    return vocos


def griffin_lim(mel: Tensor) -> Tensor:
    """Rough, but it needs no weights."""
    bands = melscale_fbanks(WINDOW // 2 + 1, 0, SAMPLE_RATE / 2, MEL_BANDS, SAMPLE_RATE)
    magnitudes = (torch.linalg.pinv(bands.T) @ mel.cpu().clamp(max=LOUDEST_LOG_MEL).exp()).clamp(min=0)
    window = torch.hann_window(WINDOW)
    wave: Tensor = griffinlim(
        magnitudes, window, WINDOW, HOP, WINDOW, power=1, n_iter=24, momentum=0.99, length=None, rand_init=True
    )
    return wave
