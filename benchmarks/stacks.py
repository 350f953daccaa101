"""A local stack in a new home folder, for the length of one measurement."""

import contextlib
import os
import signal
import tempfile
from collections.abc import Iterator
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


def peaks_mib(folder: Path) -> list[float]:
    """The most memory that each of the stack's processes has held so far."""
    peaks = []
    for process in psutil.Process(RunFolder(folder / "home").read().pid).children(recursive=True):
        with contextlib.suppress(OSError, IndexError):
            peaks.append(peak_bytes(process.pid) / 2**20)
    return peaks


def peak_bytes(pid: int) -> int:
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
