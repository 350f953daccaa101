"""The networks that are never trained, by name: the content encoder and the pitch tracker."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from voxtune_common.networks.cpu_linear import speed_up_linears
from voxtune_common.trainer import SMOKE
from voxtune_common.training.hub import fetch
from voxtune_common.training.weights import load_pickled, load_strictly
from voxtune_rvc import yin
from voxtune_rvc.networks.content import ContentModel, load_content_model, smoke_content_model
from voxtune_rvc.networks.fcpe import Fcpe
from voxtune_rvc.networks.rmvpe import Rmvpe
from voxtune_rvc.published import RMVPE, content_source

# [rows, samples] at 16 kHz to [rows, samples // 160 + 1] in Hz, 0 where unvoiced.
PitchTracker = Callable[[np.ndarray], np.ndarray]


def content_model(name: str, version: str, device: torch.device) -> ContentModel:
    model = smoke_content_model(version) if name == SMOKE else load_content_model(_content_folder(name), version)
    speed_up_linears(model.to(device))
    return model


def _content_folder(name: str) -> Path:
    source = content_source(name)
    return source if isinstance(source, Path) else fetch(source)


def pitch_tracker(method: str, device: torch.device) -> PitchTracker:
    if method == "yin":
        return lambda rows: np.stack([yin.track_pitch(row) for row in rows])
    network = (Fcpe() if method == "fcpe" else _rmvpe()).eval().to(device)

    @torch.no_grad()
    def track(rows: np.ndarray) -> np.ndarray:
        return network(torch.from_numpy(rows).to(device)).cpu().numpy()

    return track


def _rmvpe() -> Rmvpe:
    network = Rmvpe()
    load_strictly(network, load_pickled(fetch(RMVPE) / "rmvpe.pt", "rmvpe.pt"), "rmvpe.pt")
    return network
