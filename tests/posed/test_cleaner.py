"""The cleaner's networks on this card, but for the voice encoder: posing swaps tensors, which an LSTM forbids."""

from pathlib import Path

import torch

from tests.cleaner.rig import cleaned
from tests.cleaner.test_sound import small_separator
from tests.datasets.rig import prepared

EXAMPLES = Path(__file__).parents[2] / "examples/pharmacy/test"
GPU = torch.device("cuda", 0)


def test_cleaning_gives_what_it_gives_on_a_cpu(gpu, tmp_path, monkeypatch):
    monkeypatch.setenv("VOXTUNE_MODELS_DIR", str(tmp_path / "models"))
    small_separator(tmp_path / "models")
    parent = prepared(tmp_path, {"1.opus": (EXAMPLES / "01-john.opus").read_bytes()})
    on_gpu = cleaned(parent, device=GPU, score_quality=True, find_speakers=False)
    assert gpu.products
    assert on_gpu.clips == cleaned(parent, score_quality=True, find_speakers=False).clips
    assert cleaned(parent, device=GPU, separate=True, find_speakers=False).outcome("separate") == "done"
