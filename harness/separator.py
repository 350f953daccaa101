"""The separator in its published layout, small and with random weights."""

from pathlib import Path

import torch

from voxtune_cleaner.models import separator


def small_separator(folder: Path) -> None:
    """`folder` is for VOXTUNE_MODELS_DIR."""
    torch.manual_seed(0)
    (folder / separator.WEIGHTS.repository).mkdir(parents=True)
    weights = separator.network(dim=8, depth=1, heads=2, dim_head=4).state_dict()
    torch.save(weights, folder / separator.WEIGHTS.repository / separator.FILE)
