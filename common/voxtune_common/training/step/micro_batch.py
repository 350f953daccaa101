"""What an update is given: its micro-batches, and the same as tensors alone, which a graph can be refilled with."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from voxtune_common.training.batches import sent
from voxtune_common.training.recipe import Batch

# Starts the random draws afresh, from the seed of the micro-batch with this number and a salt.
Restart = Callable[[int, int], None]


@dataclass(frozen=True)
class MicroBatch:
    """A micro-batch. `counts` and `rows` are those of the whole update, which its losses are divided by."""

    batch: Batch
    seed: int
    counts: Mapping[str, float]
    rows: int
    filler: bool = False

    def share(self, loss: str) -> float:
        count = self.counts.get(loss, self.rows)
        return 0.0 if self.filler or not count else 1 / count


@dataclass(frozen=True)
class Inputs:
    batches: Sequence[Batch]
    # [micro-batches, counted]: the factor on each loss. The first column is for those that have no count of their own.
    shares: Tensor
    counted: tuple[str, ...]
    seeds: Sequence[int]

    @classmethod
    def of(cls, micro_batches: Sequence[MicroBatch], device: torch.device) -> "Inputs":
        counted = ("", *sorted({name for each in micro_batches for name in each.counts}))
        shares = sent(torch.tensor([[each.share(name) for name in counted] for each in micro_batches]), device)
        return cls([each.batch for each in micro_batches], shares, counted, [each.seed for each in micro_batches])

    def share(self, micro_batch: int, loss: str) -> Tensor:
        return self.shares[micro_batch, self.counted.index(loss) if loss in self.counted else 0]

    def seed(self, micro_batch: int, salt: int) -> int:
        return self.seeds[micro_batch] ^ salt

    @property
    def shape(self) -> Hashable:
        """Updates of one shape run the same kernels."""
        layouts = (tuple((name, each.shape, each.dtype) for name, each in batch.items()) for batch in self.batches)
        return self.counted, *layouts

    def copy(self) -> "Inputs":
        batches = [{name: tensor.clone() for name, tensor in batch.items()} for batch in self.batches]
        return replace(self, batches=batches, shares=self.shares.clone())

    def refill(self, other: "Inputs") -> None:
        self.shares.copy_(other.shares)
        for mine, theirs in zip(self.batches, other.batches, strict=True):
            for name, tensor in mine.items():
                tensor.copy_(theirs[name])
