"""Linear and mel spectrograms, always in fp32."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torchaudio.functional import melscale_fbanks

MEL_FLOOR = 1e-5

# The shortest windows of RVC's multi-scale loss have bands narrower than a bin, as in the original.
warnings.filterwarnings("ignore", message="At least one mel filterbank has all zero values")


class _Float64Grids(TorchFunctionMode):
    """`melscale_fbanks` takes no dtype, and follows its `linspace`s. The default dtype would affect every thread."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        dtype = {"dtype": torch.float64} if func is torch.linspace else {}
        return func(*args, **{**dtype, **(kwargs or {})})


def mel_bank(rate: int, n_fft: int, bands: int, low: float = 0, high: float | None = None, htk: bool = False) -> Tensor:
    """Triangular filters of equal area, [bands, bins], on Slaney's scale unless `htk`.

    Computed in float64 and then rounded, as librosa's are, which the published models were trained with.
    """
    high, scale = rate / 2 if high is None else high, "htk" if htk else "slaney"
    # It reads its own result, which the meta device cannot do.
    with torch.device("cpu"), _Float64Grids():
        bank = melscale_fbanks(n_fft // 2 + 1, low, high, bands, rate, norm="slaney", mel_scale=scale)
    return bank.T.float().contiguous().to(torch.get_default_device())


class Spectrogram(nn.Module):
    """Adds nothing to a state dict. It gives samples // hop frames, or one more if `centred`."""

    window: Tensor
    bank: Tensor

    def __init__(self, n_fft: int, hop: int, bank: Tensor, *, epsilon: float, centred: bool = False) -> None:
        super().__init__()
        self.n_fft = n_fft
        self.hop = hop
        self.epsilon = epsilon
        self.padding = n_fft // 2 if centred else (n_fft - hop) // 2
        self.register_buffer("window", torch.hann_window(n_fft), persistent=False)
        self.register_buffer("bank", bank, persistent=False)

    def linear(self, audio: Tensor) -> Tensor:
        """Magnitudes, [batch, bins, frames], of audio shaped [batch, samples] or [batch, 1, samples]."""
        padded = F.pad(audio.flatten(1).float(), (self.padding, self.padding), mode="reflect")
        spectrum = torch.stft(padded, self.n_fft, self.hop, window=self.window, center=False, return_complex=True)
        real, imaginary = torch.view_as_real(spectrum).square().unbind(-1)
        return (real + imaginary + self.epsilon).sqrt()

    def log_mel_of_linear(self, magnitudes: Tensor) -> Tensor:
        with torch.autocast(magnitudes.device.type, enabled=False):
            return (self.bank @ magnitudes.float()).clamp(min=MEL_FLOOR).log()

    def log_mel(self, audio: Tensor) -> Tensor:
        return self.log_mel_of_linear(self.linear(audio))
