"""Plans a stage for a card, and measures its updates there."""

import gc
import time
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from voxtune.v1.settings_pb2 import CommonSettings, Settings
from voxtune_common.hardware.memory import MemoryModel
from voxtune_common.speedups import drop_speedups
from voxtune_common.training import devices
from voxtune_common.training.data.loader import UpdateBatch
from voxtune_hardware.planning.fit_stage import Fitted, plan_stage, workload_of
from voxtune_hardware.planning.memory_fit import Workload
from voxtune_hardware.planning.pipeline import Stage
from voxtune_hardware.planning.target import Target
from voxtune_hardware.selfcheck.random_recipes import random_recipe
from voxtune_hardware.selfcheck.runs import Run, hold_gradients

# Each of two shapes is captured, and then replayed on other rows.
UPDATES = range(6)
# As in a warm-up. Random weights have steep losses, on which two sound runs would soon drift apart.
RATE_FACTOR = 0.1
TIMED_SECONDS = 1.0


@dataclass(frozen=True)
class Case:
    stage: Stage
    fitted: Fitted
    workload: Workload
    memory: MemoryModel

    @classmethod
    def planned(cls, stage: Stage, target: Target) -> "Case":
        fitted = plan_stage(stage, target)
        common = fitted.plan.settings.common
        draft = stage.draft(target.device, common.precision)
        return cls(stage, fitted, workload_of(stage, draft, common), draft.memory)

    @property
    def common(self) -> CommonSettings:
        return self.fitted.plan.settings.common


@dataclass(frozen=True)
class Measured:
    losses: list[dict[str, float]]
    skipped: int
    movement: float
    seconds_per_update: float
    peak_bytes: int
    """What the allocator reserved, which is what a job's cap counts."""
    graph_fault: str


def measure(case: Case, device: torch.device, *, graphs: bool) -> Measured:
    """Raises MemoryError. Measure eagerly first: cuDNN's search for kernels takes memory that a job can do without."""
    settings, workload = Settings(), case.workload
    settings.CopyFrom(case.fitted.plan.settings)
    settings.common.loader_workers = 0
    if not graphs:
        drop_speedups(settings.common)
    # The two that the estimate is made for, each with two batches.
    shapes = (workload.longest_seconds, workload.short_seconds)
    lengths = [seconds for seconds in shapes for _ in range(2 * workload.batch.rows(seconds))]
    with devices.device_errors():
        _restart_peak()
        run = Run(random_recipe(case.stage, settings, device), lengths)
        updates = list(run.loader.updates(UPDATES))
        for step, update in enumerate(updates):
            run.update(update, step, RATE_FACTOR)
        movement, one_of_each = run.movement(), list({each.draw.bucket: each for each in updates}.values())
        seconds = _seconds_per_update(run, one_of_each)
        peak = torch.cuda.max_memory_reserved() if graphs else max(_eager_peak(run, each) for each in one_of_each)
    cache = run.stepper.graph_cache
    if cache and cache.lacked_memory:
        raise MemoryError(cache.fault)
    return Measured(run.losses, run.skipped, movement, seconds, peak, cache.fault if cache else "")


def _seconds_per_update(run: Run, updates: Sequence[UpdateBatch]) -> float:
    began, count = time.perf_counter(), 0
    while time.perf_counter() - began < TIMED_SECONDS:
        for update in updates:
            run.stepper.update(update.micro_batches, len(UPDATES), RATE_FACTOR)
        count += len(updates)
    torch.cuda.synchronize()
    return (time.perf_counter() - began) / count


def _eager_peak(run: Run, update: UpdateBatch) -> int:
    _restart_peak()
    hold_gradients(run.stepper)
    run.stepper.update(update.micro_batches, len(UPDATES), RATE_FACTOR)
    return torch.cuda.max_memory_reserved()


def _restart_peak() -> None:
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
