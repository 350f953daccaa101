"""Our side: the real loop, with its loader, its reports and its checks, but no scoring and no checkpoints."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from benchmarks.steps.cases import Job
from benchmarks.steps.planned import PLANNED_STEPS, recipe_and_examples
from benchmarks.steps.stopwatch import Enough, Stopwatch
from harness.operators import Watch
from voxtune.fields import enum_word
from voxtune.home import default_home
from voxtune.internal.v1.work_pb2 import Assignment
from voxtune_common.networks.cpu_linear import linear
from voxtune_common.training import devices
from voxtune_common.training.data.loader import Loader, UpdateBatch
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.loop import Loop
from voxtune_common.training.step.micro_batch import Inputs, Restart
from voxtune_common.training.step.stepper import HALF_TYPES, Stepper
from voxtune_common.worker.attempt import Attempt


class TimedLoader(Loader):
    stopwatch: Stopwatch
    waited_seconds = 0.0

    def updates(self, steps: range) -> Iterator[UpdateBatch]:
        asked = time.perf_counter()
        for update in super().updates(steps):
            self.waited_seconds += (time.perf_counter() - asked) * self.stopwatch.timing
            yield update
            self.stopwatch.lap(update.audio_seconds)
            asked = time.perf_counter()


class WatchedStepper(Stepper):
    """Watches the part of an update that a graph holds, for as many updates as `to_watch` says."""

    watch: Watch
    to_watch = 0

    def _run(self, inputs: Inputs, restart: Restart, warming_up: bool = False) -> None:
        watched = self.to_watch > 0 and not warming_up
        self.to_watch -= watched
        with self.watch.watching() if watched else contextlib.nullcontext():
            super()._run(inputs, restart, warming_up)


def run(job: Job, stopwatch: Stopwatch) -> dict[str, Any]:
    notices: list[str] = []
    devices.tune(torch.device(job.device), 0)
    recipe, examples = recipe_and_examples(job, notices.append)
    common = recipe.context.settings.common
    common.evaluate_every_steps = common.checkpoint_every_steps = PLANNED_STEPS
    stepper, loader = (
        WatchedStepper(recipe, recipe.build()),
        TimedLoader(recipe, examples, [1.0] * len(examples), Ranks()),
    )
    loader.stopwatch, stepper.watch = stopwatch, Watch()
    # Where every update is the same work, the warm-up is watched, since another would cost a CPU many seconds.
    stepper.to_watch = watched = 1 if job.turn == 1 else 0
    with TemporaryDirectory() as scratch, contextlib.suppress(Enough):
        attempt = Attempt(Assignment(), None, Path(scratch), default_home() / "cache", lambda _: None)  # type: ignore[arg-type]
        Loop(attempt, recipe, stepper, loader, None, Ranks()).run()

    graphs = len(stepper.graph_cache.graphs) if stepper.graph_cache else 0
    if not watched:
        watched = loader.updates_per_epoch if job.on_gpu else job.turn
        stepper.graph_cache, stepper.to_watch = None, watched
        for step, update in enumerate(Loader.updates(loader, range(watched))):
            stepper.update(update.micro_batches, step, 1.0)
    if not job.on_gpu:
        stopwatch.figures["waiting_share"] = loader.waited_seconds / stopwatch.seconds
    floor_seconds = stepper.watch.flop / watched / _best_rate(job, HALF_TYPES.get(common.precision, torch.float32))
    return {
        "host_reads": stepper.watch.host_reads.total() / watched,
        "flop_per_update": stepper.watch.flop / watched,
        "floor_share": floor_seconds / (stopwatch.seconds / job.updates),
        "precision": enum_word(common.DESCRIPTOR.fields_by_name["precision"], common.precision),
        "turned_on": [name for name in ("cuda_graphs", "compile_blocks", "data_on_device") if getattr(common, name)],
        "graphs": graphs,
        "notices": notices,
    }


def _best_rate(job: Job, dtype: torch.dtype) -> float:
    """Of one large matrix product, in operations a second. On some CPUs the library for convolutions is the faster."""
    size, best = 8192 if job.on_gpu else 1024, 0.0
    matrix = torch.randn(size, size, device=job.device, dtype=dtype)
    signal, kernel = matrix.view(4, size // 8, -1), matrix[: size // 8].reshape(size // 8, size // 8, 8)
    for product in 10 * [lambda: linear(matrix, matrix), lambda: torch.conv1d(signal, kernel)]:
        began = time.perf_counter()
        result = product()
        result.flatten()[0].item()
        best = max(best, 2 * result.numel() * size / (time.perf_counter() - began))
    return best
