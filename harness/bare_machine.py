"""Runs code as on a borrowed GPU machine: Voxtune is not installed, nor the servers' packages or those for audio."""

import os
import subprocess
import sysconfig
import venv
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

CHECKOUT = Path(__file__).resolve().parents[1]
SOURCE_FOLDERS = [CHECKOUT / "client", CHECKOUT / "common", *sorted(CHECKOUT.glob("services/*"))]
ABSENT = [
    *("voxtune", "av", "soundfile", "soxr", "faiss-cpu", "jiwer", "bitsandbytes", "f5-tts", "funasr", "nvidia-ml-py"),
    *("grpcio", "obstore", "pydantic-settings", "sqlalchemy", "structlog", "langcodes", "language-data"),
    *("whisper-normalizer", "cn2an", "text2num", "ctranslate2"),
]


def python_without(packages: Iterable[str], folder: Path) -> Path:
    """A new environment with links to all else that this one has, so that the processes it starts lack them too."""
    names = {name.lower().replace("_", "-") for name in packages}
    absent = [each for each in distributions() if each.name.lower().replace("_", "-") in names]
    hidden = {file.parts[0] for each in absent for file in each.files or ()}
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": str(folder)}))
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if entry.name not in hidden:
            (site / entry.name).symlink_to(entry)
    return folder / "bin/python"


def run_on_bare_machine(script: str) -> None:
    """Raises CalledProcessError if it fails."""
    with TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, SOURCE_FOLDERS))}
        subprocess.run([python_without(ABSENT, Path(folder)), "-c", script], check=True, cwd=CHECKOUT, env=environment)
