"""Runs code as on a borrowed GPU machine, which has none of the packages of the servers or for audio files."""

import subprocess
import sys
from pathlib import Path

ABSENT = [
    *("av", "soundfile", "soxr", "faiss", "jiwer", "bitsandbytes", "f5_tts", "funasr"),
    *("grpc", "obstore", "pydantic_settings", "sqlalchemy", "structlog", "langcodes", "language_data"),
]


def run_on_bare_machine(script: str) -> None:
    """Raises CalledProcessError if it fails."""
    hiding = f"import sys\nsys.modules.update(dict.fromkeys({ABSENT}))\n"
    subprocess.run([sys.executable, "-c", hiding + script], check=True, cwd=Path(__file__).parents[1])
