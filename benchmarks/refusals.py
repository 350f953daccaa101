"""What it costs to refuse each small upload that expands to very much: `python -m benchmarks.refusals`."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.preparation import peak_megabytes, prepare_folder
from harness.bombs import BOMBS
from voxtune.errors import InvalidInput


def write(folder: Path, name: str) -> int:
    return (folder / name).write_bytes(BOMBS[name](scale=1))


def measure(folder: Path) -> str:
    try:
        prepare_folder(folder, processes=1)
    except InvalidInput as refusal:
        return f"{time.process_time():.1f} | {peak_megabytes():.0f} | {str(refusal).splitlines()[1].strip()}"
    raise AssertionError("The upload was not refused.")


def main() -> None:
    print("| Upload | MB | CPU s, with start-up | Peak MB | Reason |")
    print("|---" * 5 + "|")
    # A child inherits its parent's peak, so even the writing has a process of its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        for name in BOMBS:
            with tempfile.TemporaryDirectory() as folder:
                size = fresh.submit(write, Path(folder), name).result()
                print(f"| {name} | {size / 1e6:.3f} | {fresh.submit(measure, Path(folder)).result()} |", flush=True)


if __name__ == "__main__":
    main()
