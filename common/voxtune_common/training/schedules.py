"""The shapes of learning rate that several trainers use. In each, `warmup` counts the updates before the full rate."""

import math
from collections.abc import Callable

# The factor on each parameter group's learning rate, given the update (from 0) and the number of updates.
Schedule = Callable[[int, int], float]


def constant(warmup: int) -> Schedule:
    return lambda step, total: min(1.0, _rise(step, warmup))


def linear(warmup: int) -> Schedule:
    """Falls in a line, to reach 0 just after the last update."""
    return lambda step, total: min(_rise(step, warmup), (total - step) / max(1, total - warmup))


def cosine(warmup: int) -> Schedule:
    """Falls along half a cosine, between the same ends as `linear`."""
    line = linear(warmup)
    return lambda step, total: line(step, total) if step < warmup else (1 - math.cos(math.pi * line(step, total))) / 2


def exponential(warmup: int, decay: float, updates_per_epoch: int, first_epoch: int = 0) -> Schedule:
    """`decay` to the power of the epoch's number."""
    return with_warmup(warmup, lambda step, total: decay ** (first_epoch + step // updates_per_epoch))


def with_warmup(warmup: int, schedule: Schedule) -> Schedule:
    """For a schedule that has no rise of its own."""
    rise = constant(warmup)
    return lambda step, total: rise(step, total) * schedule(step, total)


def _rise(step: int, warmup: int) -> float:
    return (step + 1) / (warmup + 1)
