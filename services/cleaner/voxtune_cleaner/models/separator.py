"""Takes the vocals out of music, with Kimberley Jensen's Mel-Band RoFormer."""

from collections.abc import Iterable, Iterator, Mapping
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
        self.rate, self._chunk = config["model"]["sample_rate"], config["inference"]["chunk_size"]

    def vocals(self, audio: Audio) -> Samples:
        mix = np.repeat(resample(audio.samples, audio.rate, self.rate)[:, np.newaxis], 2, axis=1)
        sung = np.concatenate([vocals.mean(axis=1) for _, vocals in self.separated([mix])])
        return fitted(resample(sung, self.rate, audio.rate), len(audio.samples))

    def separated(self, blocks: Iterable[Samples]) -> Iterator[tuple[Samples, Samples]]:
        """Each stretch of a stereo mix, with its vocals. The package's own loop holds the whole track."""
        fade, coming = int(OVERLAP * self._chunk), iter(blocks)
        rising = np.linspace(0, 1, fade + 2, dtype=np.float32)[1:-1, np.newaxis]
        mix = tail = np.zeros((0, 2), np.float32)
        while True:
            while len(mix) <= self._chunk and (block := next(coming, None)) is not None:
                mix = np.concatenate([mix, block])
            vocals = self._vocals_of(mix[: self._chunk], fade)
            vocals[: len(tail)] = tail + rising[: len(tail)] * (vocals[: len(tail)] - tail)
            if len(mix) <= self._chunk:
                yield mix, vocals
                return
            done = self._chunk - fade
            yield mix[:done], vocals[:done]
            mix, tail = mix[done:], vocals[done:]

    def _vocals_of(self, mix: Samples, shortest: int) -> Samples:
        # Its spectrogram needs more than a window.
        chunk = torch.from_numpy(np.pad(mix, ((0, max(0, shortest - len(mix))), (0, 0))).T.copy())
        stereo = self._network(chunk.to(self._device)[None])[0]
        return np.array(stereo[:, : len(mix)].nan_to_num().T.cpu().numpy())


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
