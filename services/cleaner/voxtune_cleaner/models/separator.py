"""Takes the vocals out of music, with Kimberley Jensen's Mel-Band RoFormer."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np
import torch
import yaml
from torch import Tensor, nn

from voxtune.errors import InvalidInput
from voxtune_cleaner.models.denoiser import fitted
from voxtune_common.audio import Audio, Samples, resample
from voxtune_common.training import hub
from voxtune_common.training.weights import load_pickled, load_strictly

FILE = "MelBandRoformer.ckpt"
WEIGHTS = hub.Need("KimberleyJSN/melbandroformer", (FILE,))
CONFIG = "configs/config_vocals_mel_band_roformer.yaml"
# Of a chunk. The network is least sure at a chunk's ends.
OVERLAP = 0.25


def network(**sizes: int) -> nn.Module:
    """In the published layout, but for these sizes."""
    from mel_band_roformer import MelBandRoformer

    config = _config()["model"]
    del config["multi_stft_resolutions_window_sizes"]  # Only its training loss reads it.
    built: nn.Module = MelBandRoformer(**config | sizes, match_input_audio_length=True)
    return built


class Separator:
    def __init__(self, device: torch.device) -> None:
        weights = load_pickled(hub.fetch(WEIGHTS) / FILE, FILE)
        self._network, self._device, config = network(**_sizes_of(weights)), device, _config()
        load_strictly(self._network, weights, FILE)
        self._network.to(device).eval()
        self._rate, self._chunk = config["model"]["sample_rate"], config["inference"]["chunk_size"]

    def vocals(self, audio: Audio) -> Samples:
        """The package's own loop prints to the terminal, and keeps the whole track on the device."""
        mix, fade = resample(audio.samples, audio.rate, self._rate), int(OVERLAP * self._chunk)
        total, weights = np.zeros_like(mix), np.zeros_like(mix)
        ramp = np.minimum(1, np.minimum(np.arange(self._chunk) + 1, np.arange(self._chunk, 0, -1)) / fade)
        for start in range(0, max(1, len(mix) - fade), self._chunk - fade):
            part = slice(start, start + self._chunk)
            # Its spectrogram needs more than a window.
            chunk = torch.from_numpy(np.pad(mix[part], (0, max(0, fade - len(mix[part])))))
            stereo = self._network(chunk.to(self._device).expand(1, 2, -1))[0]
            window = ramp[: len(mix[part])]
            total[part] += stereo.mean(dim=0)[: len(window)].nan_to_num().cpu().numpy() * window
            weights[part] += window
        return fitted(resample(total / weights, self._rate, audio.rate), len(audio.samples))


def _config() -> Any:
    return yaml.safe_load((files("mel_band_roformer") / CONFIG).read_text(encoding="utf-8"))


def _sizes_of(weights: Mapping[str, Tensor]) -> dict[str, int]:
    try:
        heads, width = weights["layers.0.0.layers.0.0.to_gates.weight"].shape
        head_width = len(weights["layers.0.0.layers.0.0.to_qkv.weight"]) // (3 * heads)
    except (KeyError, TypeError):
        raise InvalidInput(f"{FILE} does not hold a Mel-Band RoFormer. Fetch it again.") from None
    depth = len({name.split(".")[1] for name in weights if name.startswith("layers.")})
    return {"dim": width, "depth": depth, "heads": heads, "dim_head": head_width}
