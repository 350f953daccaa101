"""Makes a stage fit in memory: a smaller micro-batch, recomputation, then 8-bit moments or sharding."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace

from voxtune_common.batch_rule import BatchRule
from voxtune_common.hardware.memory import (
    AVERAGE_BYTES,
    EIGHT_BIT_MOMENTS_BYTES,
    GRADIENT_BYTES,
    MOMENTS_BYTES,
    WEIGHT_BYTES,
    Figures,
)

UNCONFIRMED_HEADROOM = 0.25
CONFIRMED_HEADROOM = 0.05


@dataclass(frozen=True)
class Headroom:
    """The shares that are added to what is counted for an update, and for its graphs."""

    update: float
    graphs: float


NO_HEADROOM = Headroom(0, 0)


@dataclass(frozen=True)
class Workload:
    """What a stage asks of memory, however its batch is split."""

    figures: Figures | None
    batch: BatchRule
    longest_seconds: float
    mean_seconds: float
    half: bool
    ema: bool = False
    trains: bool = True
    measured: Headroom | None = None
    """Takes the place of the figures' own headroom."""

    @property
    def headroom(self) -> Headroom:
        usual = headroom(self.figures) if self.figures else 0
        return self.measured or Headroom(usual, usual)

    @property
    def short_seconds(self) -> float:
        return min(self.mean_seconds, self.longest_seconds) / 2

    def whole_micro_batch(self, ranks: int) -> int:
        """The micro-batch at which no update is split. Rounding up leaves room for the updates of shorter clips."""
        return math.ceil(self.batch.room(self.longest_seconds) / ranks) if self.trains else 1

    def passes(self, micro_batch: int, ranks: int) -> int:
        return math.ceil(math.ceil(self.batch.rows(self.longest_seconds) / ranks) / micro_batch) if self.trains else 1


@dataclass(frozen=True)
class Split:
    micro_batch: int = 1
    recompute: bool = False
    eight_bit: bool = False
    sharded: bool = False


@dataclass(frozen=True)
class SearchSpace:
    """What the planner may change, starting from what the user or an earlier attempt has settled."""

    start: Split
    micro_batch: bool = True
    recompute: bool = False
    eight_bit: bool = False
    shard: bool = False
    micro_batch_ceiling: int | None = None


def headroom(figures: Figures) -> float:
    return CONFIRMED_HEADROOM if figures.measured_on else UNCONFIRMED_HEADROOM


def peak_bytes(workload: Workload, split: Split, ranks: int) -> int:
    """On each device, with headroom. 0 if there are no figures."""
    if (figures := workload.figures) is None:
        return 0
    counted = _resident_bytes(workload, figures, split, ranks) + _working_bytes(workload, figures, split, ranks)
    if split.sharded:
        counted = max(counted, _sharded_scoring_bytes(workload, figures, ranks))
    return math.ceil(counted * (1 + workload.headroom.update))


def graph_pool_bytes(workload: Workload, split: Split) -> int:
    """Graphs keep an update's gradients and working memory to themselves, and each new shape first runs beside them."""
    if (figures := workload.figures) is None:
        return 0
    counted = GRADIENT_BYTES * figures.trainable_parameters + _working_bytes(workload, figures, split, 1)
    return math.ceil(counted * (1 + workload.headroom.graphs))


def _resident_bytes(workload: Workload, figures: Figures, split: Split, ranks: int) -> float:
    if not workload.trains:
        return figures.weight_bytes
    gradients = GRADIENT_BYTES * figures.trainable_parameters
    state = _lasting_bytes(workload, figures, split.eight_bit) + gradients
    if split.sharded:
        # Gathered weights have whole gradients too, and the first rank keeps a whole model to score with.
        return state / ranks + 2 * figures.gathered_bytes + figures.weight_bytes
    # DDP's buckets outlast an update, and the next one's gradients add up beside them until its last pass. Any update
    # may have several passes, since a recipe's companions get their own.
    return state + (gradients if ranks > 1 else 0)


def _lasting_bytes(workload: Workload, figures: Figures, eight_bit: bool) -> float:
    """What is held between updates."""
    moments = EIGHT_BIT_MOMENTS_BYTES if eight_bit else MOMENTS_BYTES
    return figures.weight_bytes + figures.trainable_parameters * (moments + (AVERAGE_BYTES if workload.ema else 0))


def _sharded_scoring_bytes(workload: Workload, figures: Figures, ranks: int) -> float:
    """On the first rank, beside the whole model that it scores with."""
    gathered = WEIGHT_BYTES * figures.trainable_parameters
    # The base is scored before the model that trains is sharded.
    beside = max(figures.weight_bytes, _lasting_bytes(workload, figures, eight_bit=False) / ranks + gathered)
    return figures.weight_bytes + beside + _running_bytes(workload, figures)


def _running_bytes(workload: Workload, figures: Figures) -> float:
    """Of one row without gradients, which takes no more than it does when recomputed."""
    return figures.working_bytes(1, workload.longest_seconds, half=False, recompute=True)


def _working_bytes(workload: Workload, figures: Figures, split: Split, ranks: int) -> float:
    if not workload.trains:
        return _running_bytes(workload, figures)

    def at(seconds: float) -> float:
        micro_rows = workload.batch.micro_rows(split.micro_batch, seconds, workload.longest_seconds)
        rows = min(math.ceil(workload.batch.rows(seconds) / ranks), micro_rows)
        return figures.working_bytes(rows, seconds, half=workload.half, recompute=split.recompute)

    # Under a budget in seconds, short clips come in more rows, which costs more if a row has a large fixed part.
    short = workload.short_seconds
    return max(at(workload.longest_seconds), at(short) if workload.batch.seconds and short else 0)


def ways_to_fit(space: SearchSpace, ranks: int) -> Iterator[Split]:
    """Each way to run the smallest micro-batch that is allowed, from the fastest and most exact to the most frugal."""
    split = space.start
    yield split
    if space.recompute:
        split = replace(split, recompute=True)
        yield split
    if space.shard and ranks > 1 and not split.eight_bit:
        yield replace(split, sharded=True)
    if space.eight_bit and not split.sharded:
        yield replace(split, eight_bit=True)


def least_bytes(workload: Workload, space: SearchSpace, ranks: int) -> int:
    return min(peak_bytes(workload, split, ranks) for split in ways_to_fit(space, ranks))


def fit(workload: Workload, space: SearchSpace, ranks: int, budget_bytes: int) -> Split:
    """The first way that fits a budget of `least_bytes` or more."""
    split = next(each for each in ways_to_fit(space, ranks) if peak_bytes(workload, each, ranks) <= budget_bytes)
    # A frugal way keeps its one row. If it spent what it saved on more, a smaller card would get a larger micro-batch.
    if split != space.start or not space.micro_batch:
        return split
    whole = workload.whole_micro_batch(ranks)
    sizes = range(1, min(whole, space.micro_batch_ceiling or whole) + 1)
    largest = bisect_right(
        sizes, budget_bytes, key=lambda size: peak_bytes(workload, replace(split, micro_batch=size), ranks)
    )
    if largest == space.micro_batch_ceiling:
        return replace(split, micro_batch=largest)  # The same split gives the same numbers after a resume.
    # Even passes are as few as uneven ones, and need less memory.
    return replace(split, micro_batch=math.ceil(whole / math.ceil(whole / largest)))
