"""Another way to run `python -m benchmarks.memory`, for scripts that call this file."""

import runpy
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])
runpy.run_module("benchmarks.memory", run_name="__main__")
