"""What the checks need where they run from a checkout, beside torch and transformers. It imports none of that."""

import os
import sys
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path

TO_START = ("protobuf", "psutil")
# A job reads and writes audio, and keeps its files in a store.
FOR_JOBS = (
    "torchaudio",
    "scipy",
    "av",
    "soundfile",
    "soxr",
    "obstore",
    "pydantic-settings",
    "jiwer",
    "whisper-normalizer",
)


def install_command(packages: Iterable[str]) -> str:
    """For those that are missing. Empty if none is."""
    missing = [name for name in packages if not any(distributions(name=name))]
    return f"pip install {' '.join(missing)}" if missing else ""


def remedy_for(module: str | None, trainer: str) -> str:
    remedy = install_command(FOR_JOBS) or f"pip install '.[{trainer or 'training'}]'"
    return f"It needs {module}, which is not installed. Run: {remedy}"


def declare_trainers(names: Iterable[str], scratch: Path) -> None:
    """A job finds its trainer by an entry point. After this, so do this process and those that it starts."""
    folder = scratch / "declared" / "voxtune_checkout-0.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text("Name: voxtune-checkout\nVersion: 0\n")
    entries = [f"{name} = voxtune_{name}.plan:TRAINER" for name in names]
    (folder / "entry_points.txt").write_text("\n".join(["[voxtune.trainers]", *entries]))
    sys.path.append(str(folder.parent))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(folder.parent)]))
