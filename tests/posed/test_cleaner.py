"""The cleaner's networks on this card."""

from pathlib import Path

from harness.posing.state import GPU
from tests.cleaner.rig import cleaned
from tests.cleaner.test_sound import small_separator
from tests.datasets.rig import prepared

EXAMPLES = Path(__file__).parents[2] / "examples/pharmacy/test"


def test_cleaning_gives_what_it_gives_on_a_cpu(gpu, tmp_path, monkeypatch):
    monkeypatch.setenv("VOXTUNE_MODELS_DIR", str(tmp_path / "models"))
    small_separator(tmp_path / "models")
    parent = prepared(tmp_path, {"1.opus": (EXAMPLES / "01-john.opus").read_bytes()})
    on_gpu = cleaned(parent, device=GPU, score_quality=True)
    assert gpu.products
    assert on_gpu.clips == cleaned(parent, score_quality=True).clips
    assert cleaned(parent, device=GPU, separate=True, find_speakers=False).outcome("separate") == "done"
