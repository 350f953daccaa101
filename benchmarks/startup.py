"""How long the smallest job takes beside `import torch`, and what a stack uses while it has no work.

python -m benchmarks.startup [--only TRAINER] [--runs N] [--idle-seconds S] [--json]
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks.stacks import new_home
from voxtune import Client
from voxtune.fields import TRAINERS, settings_from
from voxtune.local.record import RunFolder
from voxtune.smoke_inputs import write_recordings
from voxtune.v1.clips_pb2 import PreparationOptions
from voxtune.v1.jobs_pb2 import JOB_STATE_SUCCEEDED, JobSpec

# Without Python's own start and end, which would flatter the ratio.
TIMED_IMPORT = """
import time
wall, cpu = time.perf_counter(), time.process_time()
import torch
print(time.perf_counter() - wall, time.process_time() - cpu)
"""
# Until the stack has noticed that it is idle.
SETTLING_SECONDS = 12

Figures = dict[str, Any]


class Seconds(NamedTuple):
    wall: float
    cpu: float


def timed_import() -> Seconds:
    return Seconds(*map(float, subprocess.check_output([sys.executable, "-c", TIMED_IMPORT]).split()))


def processes_of(stack: psutil.Process) -> list[psutil.Process]:
    return [stack, *stack.children(recursive=True)]


def cpu_seconds(stack: psutil.Process) -> float:
    """Of the stack's processes, and of those that have ended."""
    total = 0.0
    for process in processes_of(stack):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def timed_job(client: Client, stack: psutil.Process, trainer: str) -> Seconds:
    """From the call until the job's end is heard. The clips are new, so no features are cached."""
    with tempfile.TemporaryDirectory() as folder:
        recordings = write_recordings(Path(folder) / "recordings")[0].parent
        dataset = client.add_dataset(recordings, options=PreparationOptions(language="en"))
    spec = JobSpec(trainer=trainer, base="smoke", settings=settings_from(trainer, {"steps": 2}))
    spec.training_sets.add(dataset_id=dataset.id)
    cpu_before, began = cpu_seconds(stack), time.perf_counter()
    job = client.create_job(spec)
    for _ in client.watch_job(job.id):
        pass
    spent = Seconds(time.perf_counter() - began, cpu_seconds(stack) - cpu_before)
    if (job := client.get_job(job.id)).state != JOB_STATE_SUCCEEDED:
        sys.exit(f"The {trainer} job failed: {job.failure.message}")
    return spent


def start_up(client: Client, stack: psutil.Process, trainer: str, runs: int) -> Figures:
    """The first job warms the stack. Then the import and a job take turns."""
    first = timed_job(client, stack, trainer)
    pairs = [(timed_import(), timed_job(client, stack, trainer)) for _ in range(runs)]
    ratios = [job.wall / imported.wall for imported, job in pairs]
    return {
        "name": trainer,
        "ratio": statistics.median(ratios),
        "worst_ratio": max(ratios),
        "cpu_ratio": statistics.median(job.cpu / imported.cpu for imported, job in pairs),
        "import_seconds": statistics.median(imported.wall for imported, _ in pairs),
        "job_seconds": statistics.median(job.wall for _, job in pairs),
        "job_cpu_seconds": statistics.median(job.cpu for _, job in pairs),
        "first_job_seconds": first.wall,
        "first_job_cpu_seconds": first.cpu,
    }


def idle(name: str, stack: psutil.Process, seconds: float) -> Figures:
    time.sleep(SETTLING_SECONDS)
    before = cpu_seconds(stack)
    time.sleep(seconds)
    percent = 100 * (cpu_seconds(stack) - before) / seconds
    memory = sum(process.memory_full_info().pss for process in processes_of(stack))
    return {"name": name, "percent_of_a_core": percent, "memory_mib": memory / 2**20}


@contextlib.contextmanager
def running_stack() -> Iterator[tuple[Client, psutil.Process]]:
    """Of `voxtune up`, since one that a command starts does not stay idle."""
    with new_home() as folder:
        quiet = subprocess.DEVNULL
        stack = psutil.Popen([sys.executable, "-m", "voxtune", "up"], stdout=quiet, stderr=quiet)
        while not (record := RunFolder(folder / "home").read()):
            if stack.poll() is not None:
                sys.exit("The stack did not start. `voxtune up` says why.")
            time.sleep(0.1)
        with Client(record.address, record.token) as client:
            yield client, stack


def measurements(trainers: list[str], runs: int, idle_seconds: float) -> Iterator[Figures]:
    with running_stack() as (client, stack):
        if idle_seconds:
            yield idle("idle, new", stack, idle_seconds)
        for trainer in trainers:
            yield start_up(client, stack, trainer, runs)
        if idle_seconds:
            yield idle("idle, warm", stack, idle_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", choices=TRAINERS)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--idle-seconds", type=float, default=60, help="0 leaves the idle figures out")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    for figures in measurements(options.only or list(TRAINERS), options.runs, options.idle_seconds):
        name, rounded = figures.pop("name"), {key: round(value, 2) for key, value in figures.items()}
        line = f"{name}: " + ", ".join(f"{key} {value}" for key, value in rounded.items())
        print(json.dumps({"name": name} | rounded) if options.json else line, flush=True)


if __name__ == "__main__":
    main()
