"""The networks that are never trained, by name: the content encoder and the pitch tracker."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from voxtune.errors import InvalidInput
from voxtune_common.config import load_config
from voxtune_common.trainer import SMOKE
from voxtune_common.training.hub import fetch
from voxtune_common.training.weights import load_pickled, load_strictly
from voxtune_rvc import yin
from voxtune_rvc.bases import (
    APPLIO_REPOSITORY,
    CONTENT_MODELS,
    OWN_CONTENT_FOLDER,
    WEBUI_REPOSITORY,
    check_content_name,
)
from voxtune_rvc.networks.content import WEIGHT_FILES, ContentModel, load_content_model, smoke_content_model
from voxtune_rvc.networks.rmvpe import Rmvpe

# [rows, samples] at 16 kHz to [rows, samples // 160 + 1] in Hz, 0 where unvoiced.
PitchTracker = Callable[[np.ndarray], np.ndarray]


def content_model(name: str, version: str, device: torch.device) -> ContentModel:
    model = smoke_content_model(version) if name == SMOKE else load_content_model(_content_folder(name), version)
    return model.to(device)


def _content_folder(name: str) -> Path:
    check_content_name(name)
    offered = _own_content_folders()
    if name in offered:
        return offered[name]
    if folder := CONTENT_MODELS.get(name):
        return fetch(APPLIO_REPOSITORY, [f"{folder}/config.json", f"{folder}/pytorch_model.bin"]) / folder
    raise InvalidInput(
        f"This server has no content model named {name!r}. Set content_model to one of "
        f"{', '.join([*CONTENT_MODELS, *offered])}, or put its config.json and {' or '.join(WEIGHT_FILES)} "
        f"in VOXTUNE_MODELS_DIR/{OWN_CONTENT_FOLDER}/{name}."
    )


def _own_content_folders() -> dict[str, Path]:
    models_dir = load_config().models_dir
    configs = sorted(models_dir.glob(f"{OWN_CONTENT_FOLDER}/*/config.json")) if models_dir else []
    folders = (config.parent for config in configs)
    return {folder.name: folder for folder in folders if any((folder / file).exists() for file in WEIGHT_FILES)}


def pitch_tracker(method: str, device: torch.device) -> PitchTracker:
    if method == "yin":
        return lambda rows: np.stack([yin.track_pitch(row) for row in rows])
    network = Rmvpe().eval()
    load_strictly(network, load_pickled(fetch(WEBUI_REPOSITORY, ["rmvpe.pt"]) / "rmvpe.pt", "rmvpe.pt"), "rmvpe.pt")
    network.to(device)

    @torch.no_grad()
    def track(rows: np.ndarray) -> np.ndarray:
        return network(torch.from_numpy(rows).to(device)).cpu().numpy()

    return track
