import pytest

from tests.datasets.rig import wav
from voxtune_sovits import bases


@pytest.fixture(scope="session")
def few_clips(rig):
    files = {f"{number}.wav": wav(f"few {number}") for number in range(5)}
    return rig.dataset(files | {f"{number}.txt": "this is a clip" for number in range(5)})


@pytest.fixture
def speaker_network(tmp_path, monkeypatch):
    """Where it is looked for first. The file is empty until a test fills it."""
    path = tmp_path / bases.REPOSITORY / bases.SPEAKER_NETWORK
    path.parent.mkdir(parents=True)
    path.touch()
    monkeypatch.setenv("VOXTUNE_MODELS_DIR", str(tmp_path))
    return path
