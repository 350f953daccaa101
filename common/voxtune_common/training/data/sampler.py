"""Which examples make up each update, and how an update is split. Both are pure functions of the update's number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from voxtune_common.batch_rule import BatchRule

MAX_BUCKETS = 8
# Another shape is worth having only if it saves this share of the padded audio.
MIN_SAVING = 0.02
# The second update is the first with the optimizer's state in memory.
LARGEST_FIRST = 2

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Bucket:
    members: Indices
    seconds: float
    rows: int


@dataclass(frozen=True)
class Draw:
    """The examples of one update, all from one bucket."""

    epoch: int
    split: int
    bucket: int
    examples: Indices


class Sampler:
    def __init__(
        self, seconds: Sequence[float], weights: Sequence[float], rule: BatchRule, seed: int, splits: int = 1
    ) -> None:
        """An epoch takes each example `weight` times. It reads the `splits` runs of examples one after another."""
        self.rule = rule
        self.buckets = make_buckets(np.asarray(seconds), rule)
        self._weights = np.asarray(weights)
        self._seed = seed
        self._splits = max(1, min(splits, len(seconds) // self.buckets[0].rows))
        self._epoch = (0, self._draw_epoch(0))
        self.updates_per_epoch = len(self._epoch[1])

    def draw(self, step: int) -> Draw:
        epoch, index = divmod(step, self.updates_per_epoch)
        if self._epoch[0] != epoch:
            self._epoch = (epoch, self._draw_epoch(epoch))
        return self._epoch[1][index]

    def micro_rows(self, bucket: int, micro_batch_size: int) -> int:
        return self.rule.micro_rows(micro_batch_size, self.buckets[bucket].seconds, self.buckets[-1].seconds)

    def _draw_epoch(self, epoch: int) -> list[Draw]:
        generator = np.random.default_rng([self._seed, epoch])
        draws: list[Draw] = []
        for split in range(self._splits):
            in_split = []
            for number, bucket in enumerate(self.buckets):
                members = bucket.members[bucket.members * self._splits // len(self._weights) == split]
                if len(members):
                    pool = self._weighted(members, generator)
                    # Repeats fill the last batch, so that its shape is the bucket's too.
                    batches = np.resize(pool, (math.ceil(len(pool) / bucket.rows), bucket.rows))
                    in_split += [Draw(epoch, split, number, batch) for batch in batches]
            in_split = [in_split[index] for index in generator.permutation(len(in_split))]
            draws += _largest_first(in_split) if epoch == split == 0 else in_split
        return draws

    def _weighted(self, members: Indices, generator: np.random.Generator) -> Indices:
        weights = self._weights[members]
        alike = [(weight, generator.permutation(members[weights == weight])) for weight in np.unique(weights)]
        taken = [np.resize(group, max(1, round(weight * len(group)))) for weight, group in alike]
        return generator.permutation(np.concatenate(taken))


def _largest_first(draws: list[Draw]) -> list[Draw]:
    """If the largest batch does not fit, the run learns it at once and not hours in."""
    first = sorted(range(len(draws)), key=lambda index: -draws[index].bucket)[:LARGEST_FIRST]
    return [draws[index] for index in first] + [draw for index, draw in enumerate(draws) if index not in first]


def make_buckets(seconds: NDArray[np.float64], rule: BatchRule) -> list[Bucket]:
    """Cut the examples by length, again and again where that saves most padding. Each bucket can fill a batch."""
    order = np.argsort(seconds, kind="stable")
    lengths = seconds[order]
    rows = np.array([rule.rows(length) for length in lengths])
    edges = [0, len(lengths)]
    while len(edges) <= MAX_BUCKETS:
        saving, cut = max(_best_cut(lengths, rows, start, end) for start, end in pairwise(edges))
        if saving <= MIN_SAVING * lengths.sum():
            break
        edges = sorted([*edges, cut])
    return [
        Bucket(np.sort(order[start:end]), float(lengths[end - 1]), int(min(rows[end - 1], end - start)))
        for start, end in pairwise(edges)
    ]


def _best_cut(lengths: NDArray[np.float64], rows: Indices, start: int, end: int) -> tuple[float, int]:
    cuts = np.arange(start + 1, end)
    cuts = cuts[(cuts - start >= rows[cuts - 1]) & (end - cuts >= rows[end - 1])]
    if not len(cuts):
        return 0.0, start
    savings = (cuts - start) * (lengths[end - 1] - lengths[cuts - 1])
    return float(savings.max()), int(cuts[savings.argmax()])


def split_rows(examples: Indices, micro_rows: int, ranks: int) -> list[Indices]:
    """Near-equal micro-batches, as many for each rank. Some are empty if there are fewer rows than that."""
    return np.array_split(examples, ranks * math.ceil(len(examples) / (micro_rows * ranks)))
