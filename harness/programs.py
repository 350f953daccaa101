"""Finds the programs that `.ci/install` brings, and runs Voxtune's own apart from the user's settings."""

import os
import shutil
import sys
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[1] / ".tools/bin"
VOXTUNE = [sys.executable, "-m", "voxtune"]


def find_program(name: str) -> str:
    debians_postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    if found := shutil.which(name, path=os.pathsep.join(map(str, [TOOLS, *debians_postgres, os.environ["PATH"]]))):
        return found
    raise FileNotFoundError(f"{name} is not installed; .ci/run shows where it comes from")


def environment_for(home: Path, **variables: str) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("VOXTUNE_")}
    return inherited | {"VOXTUNE_HOME": str(home)} | variables
