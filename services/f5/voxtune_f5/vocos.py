"""The Vocos decoder, under the published tensors' names.

The vocos package is not used: it imports encodec, which may not be used commercially.
"""

from collections.abc import Mapping
from pathlib import Path

import torch
import yaml
from torch import Tensor, nn
from torch.nn import functional

from voxtune.errors import InvalidInput
from voxtune_common.training.weights import load_pickled, load_strictly, same_every_time
from voxtune_f5.architecture import HOP, MEL_BANDS, WINDOW

_KERNEL = 7
_LOUDEST_MAGNITUDE = 100
# How many samples of the overlapped frames lie beyond each end of the sound.
_OVERHANG = {"center": WINDOW // 2, "same": (WINDOW - HOP) // 2}


def _norm(width: int) -> nn.LayerNorm:
    return nn.LayerNorm(width, eps=1e-6)


class _Block(nn.Module):
    def __init__(self, width: int, inner_width: int) -> None:
        super().__init__()
        self.dwconv = nn.Conv1d(width, width, _KERNEL, padding="same", groups=width)
        self.norm = _norm(width)
        self.pwconv1 = nn.Linear(width, inner_width)
        self.pwconv2 = nn.Linear(inner_width, width)
        self.gamma = nn.Parameter(torch.ones(width))

    def forward(self, frames: Tensor) -> Tensor:
        mixed = self.norm(self.dwconv(frames.mT).mT)
        return frames + self.gamma * self.pwconv2(functional.gelu(self.pwconv1(mixed)))


class Vocos(nn.Module):
    """A log-mel spectrogram, [bands, frames], to samples."""

    def __init__(self, width: int, inner_width: int, layers: int, overhang: int) -> None:
        super().__init__()
        self.backbone = nn.ModuleDict(
            {
                "embed": nn.Conv1d(MEL_BANDS, width, _KERNEL, padding="same"),
                "norm": _norm(width),
                "convnext": nn.Sequential(*(_Block(width, inner_width) for _ in range(layers))),
                "final_layer_norm": _norm(width),
            }
        )
        self.head = nn.ModuleDict({"out": nn.Linear(width, WINDOW + 2)})
        self._overhang = overhang

    def forward(self, mel: Tensor) -> Tensor:
        parts = self.backbone
        frames = parts["final_layer_norm"](parts["convnext"](parts["norm"](parts["embed"](mel[None]).mT)))[0]
        log_magnitudes, phases = self.head["out"](frames).float().chunk(2, dim=1)
        spectra = torch.polar(log_magnitudes.exp().clamp(max=_LOUDEST_MAGNITUDE), phases)
        window = torch.hann_window(WINDOW, device=mel.device)
        pieces = torch.fft.irfft(spectra) * window
        return self._overlap(pieces) / self._overlap(window.square().expand_as(pieces))

    def _overlap(self, pieces: Tensor) -> Tensor:
        length = (len(pieces) - 1) * HOP + WINDOW
        summed = functional.fold(pieces.T, (1, length), (1, WINDOW), stride=(1, HOP))
        return summed.flatten()[self._overhang : -self._overhang]


def load_vocos(folder: Path, name: str) -> Vocos:
    """From a folder with the published `config.yaml` and `pytorch_model.bin`."""
    try:
        config = yaml.safe_load((folder / "config.yaml").read_bytes())
        backbone, head = (config[part]["init_args"] for part in ("backbone", "head"))
        sizes = [int(backbone[key]) for key in ("dim", "intermediate_dim", "num_layers")]
        overhang = _OVERHANG[head.get("padding", "same")] if head["hop_length"] == HOP and min(sizes) > 0 else None
    except (yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError):
        overhang = None
    if overhang is None:
        raise InvalidInput(f"The config.yaml of {name} is not that of a Vocos with a hop of {HOP}. Fetch it again.")
    # Building it draws random weights, which must not change what a seed gives.
    with same_every_time():
        vocos = Vocos(sizes[0], sizes[1], sizes[2], overhang)
    load_strictly(vocos, _learnt(load_pickled(folder / "pytorch_model.bin", name)), name)
    return vocos.eval()


def _learnt(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The file also holds two windows and the mel filters."""
    return {key: tensor for key, tensor in weights.items() if not key.startswith(("feature_extractor.", "head.istft."))}
