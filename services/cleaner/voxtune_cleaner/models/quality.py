"""Predicts listeners' opinion of a clip's sound, with Microsoft's Distill-MOS."""

import math

import numpy as np
import torch

from voxtune_common.audio import Audio, Samples, resample

RATE, WINDOW, COLUMN = 16_000, 122_880, 320
# The convolutions see this many columns to each side, and a few more.
REACH = 8
# More windows of a long clip tell little more.
MOST_WINDOWS = 3


class QualityModel:
    def __init__(self, device: torch.device) -> None:
        import distillmos

        self.network, self._device = distillmos.ConvTransformerSQAModel().to(device).eval(), device

    def score(self, audio: Audio) -> float:
        """From 1 to 5."""
        samples = resample(audio.samples, audio.rate, RATE)
        count, spare = min(MOST_WINDOWS, max(1, round(len(samples) / WINDOW))), max(0, len(samples) - WINDOW)
        starts = [spare // 2] if count == 1 else np.linspace(0, spare, count).astype(int)
        return float(np.mean([self._window_score(samples[start : start + WINDOW]) for start in starts]))

    def _window_score(self, samples: Samples) -> float:
        """The network pads to its window. Padding gives one column over and over, so that is computed once."""
        columns = min(WINDOW // COLUMN, math.ceil(len(samples) / COLUMN) + 2 * REACH + 1)
        padded = np.pad(samples / (np.abs(samples).max() + np.float32(1e-8)), (0, columns * COLUMN - len(samples)))
        features = self.network.cnn(torch.from_numpy(padded)[None].to(self._device)).mT
        silence = features[:, -REACH - 1 : -REACH].expand(-1, WINDOW // COLUMN - columns, -1)
        whole = torch.cat([features[:, :-REACH], silence, features[:, -REACH:]], dim=1)
        return 1 + 4 * float(self.network.transformer_pool_attn(whole))
