"""Turns audio into what the encoders read: stacked filterbank frames, normalised as the model's folder says."""

import numpy as np
import torch
from funasr.frontends.wav_frontend import WavFrontend
from numpy.typing import NDArray
from torch import Tensor

from voxtune.errors import InvalidInput
from voxtune_funasr.toolkit.checkpoints import CMVN, ModelFolder, explained, tidied


class Frontend:
    def __init__(self, folder: ModelFolder) -> None:
        cmvn = folder.files.get(CMVN)
        # Dither is noise, which would make two passes over a clip differ.
        settings = {**folder.config.get("frontend_conf", {}), "dither": 0.0}
        with explained(cmvn.name if cmvn else "frontend_conf"), tidied(cmvn) as cmvn_file:
            self._official = WavFrontend(**settings, cmvn_file=cmvn_file)
            self.bands: int = self._official.n_mels
            self.width: int = self._official.output_size()
            self.frame_seconds: float = self._official.frame_shift * self._official.lfr_n / 1000
        if cmvn and self._official.cmvn.size(-1) < self.width:
            raise InvalidInput(f"{cmvn.name} lacks {self.width} shifts and scales. Copy the base model's.")

    def __call__(self, samples: NDArray[np.float32]) -> Tensor:
        """[frames, width] of at least 25 ms at 16 kHz."""
        features, _ = self._official(torch.tensor(samples)[None], [len(samples)])
        speech: Tensor = features[0]
        return speech
