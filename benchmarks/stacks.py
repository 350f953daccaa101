"""A local stack in a new home folder, for the length of one measurement."""

import contextlib
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from voxtune.local.record import RunFolder


@contextlib.contextmanager
def new_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        os.environ.pop("VOXTUNE_ADDRESS", None)
        os.environ["VOXTUNE_HOME"] = str(Path(name) / "home")
        try:
            yield Path(name)
        finally:
            if record := RunFolder(Path(name) / "home").read():
                os.kill(record.pid, signal.SIGTERM)
                psutil.Process(record.pid).wait()


def run_cases(usage: str, *cases: Callable[[Path, Path], None]) -> None:
    """For a command line of SPEECH [CASE...]. Each case gets that folder and a new home's."""
    if len(sys.argv) < 2:
        sys.exit(usage)
    named = {each.__name__: each for each in cases}
    for name in sys.argv[2:] or named:
        with new_home() as folder:
            named[name](Path(sys.argv[1]), folder)


def peaks_mib(folder: Path) -> list[float]:
    """The most memory that each of the stack's processes has held so far."""
    peaks = []
    for process in psutil.Process(RunFolder(folder / "home").read().pid).children(recursive=True):
        with contextlib.suppress(OSError, IndexError):
            peaks.append(peak_bytes(process.pid) / 2**20)
    return peaks


def peak_bytes(pid: int) -> int:
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
