"""Runs one side of a comparison of training steps."""

import contextlib
from importlib import import_module

from benchmarks.steps.cases import Job
from benchmarks.turns import EndTurn, Figures


def measure(job: Job, side: str, end_turn: EndTurn) -> Figures:
    """`side` is MODULE:FUNCTION in this package."""
    import torch

    from benchmarks.steps.stopwatch import Enough, Stopwatch

    if job.on_gpu and not torch.cuda.is_available():
        raise SystemExit("torch finds no GPU here. Use --device cpu --small.")
    module, _, function = side.partition(":")
    stopwatch, more = Stopwatch(job, end_turn), {}
    with contextlib.suppress(Enough):
        more = getattr(import_module(f"benchmarks.steps.{module}"), function)(job, stopwatch)
    device = torch.cuda.get_device_name() if job.on_gpu else f"CPU, threads: {torch.get_num_threads()}"
    return {"device": device, **stopwatch.figures, **more}
