"""Brings each update's micro-batches to one rank."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.utils._pytree import tree_map_only
from torch.utils.data import DataLoader, Dataset

from voxtune_common.batch_rule import BatchRule
from voxtune_common.training.batches import Shapes, collate, enclosing, moved, sent, shapes_of
from voxtune_common.training.data.feature_cache import Subset
from voxtune_common.training.data.sampler import Draw, Indices, Sampler, split_rows
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.pinning import pinned
from voxtune_common.training.recipe import Batch, Example, Recipe
from voxtune_common.training.seeds import derived_seed
from voxtune_common.training.step.micro_batch import MicroBatch

# Examples are padded on the host this many at a time, on their way to the device.
ROWS_MOVED_AT_ONCE = 64


@dataclass(frozen=True)
class UpdateBatch:
    draw: Draw
    micro_batches: list[MicroBatch]
    audio_seconds: float


@dataclass(frozen=True)
class MicroBatchRows:
    """A micro-batch before it is assembled. `number` counts the update's micro-batches over all ranks."""

    number: int
    examples: Indices
    # It only keeps this rank in step with the others, and counts for nothing.
    filler: bool


class Stream:
    """One set of examples that every update draws from."""

    def __init__(self, examples: Sequence[Example], sampler: Sampler, micro_batch_size: int, ranks: Ranks) -> None:
        self.examples, self.sampler = examples, sampler
        self._micro_batch_size, self._rank, self._ranks = micro_batch_size, ranks.rank, ranks.count
        self.shapes: list[Shapes] = [
            enclosing(shapes_of(examples[index]) for index in bucket.members) for bucket in sampler.buckets
        ]

    def rows_of_rank(self, draw: Draw) -> list[MicroBatchRows]:
        micro_rows = self.sampler.micro_rows(draw.bucket, self._micro_batch_size)
        split = enumerate(split_rows(draw.examples, micro_rows, self._ranks))
        parts = [MicroBatchRows(n, rows if len(rows) else draw.examples[:1], not len(rows)) for n, rows in split]
        return parts[self._rank :: self._ranks]

    def batches(self, step: int, padding: Mapping[str, float]) -> list[Batch]:
        draw = self.sampler.draw(step)
        shapes = self.shapes[draw.bucket]
        return [collate([self.examples[i] for i in part.examples], padding, shapes) for part in self.rows_of_rank(draw)]


class DeviceCache:
    """A stream's examples on the device, padded once, with a table for each bucket."""

    def __init__(self, stream: Stream, padding: Mapping[str, float], device: torch.device) -> None:
        self._stream, self._device = stream, device
        self._tables: list[Batch] = []
        for bucket, shapes in zip(stream.sampler.buckets, stream.shapes, strict=True):
            table: Batch = {}
            for start in range(0, len(bucket.members), ROWS_MOVED_AT_ONCE):
                rows = slice(start, start + ROWS_MOVED_AT_ONCE)
                for name, part in collate([stream.examples[i] for i in bucket.members[rows]], padding, shapes).items():
                    if not start:
                        table[name] = part.new_empty((len(bucket.members), *part.shape[1:]), device=device)
                    table[name][rows] = part
            self._tables.append(table)

    def batches(self, step: int) -> list[Batch]:
        draw = self._stream.sampler.draw(step)
        members, table = self._stream.sampler.buckets[draw.bucket].members, self._tables[draw.bucket]
        indices = (torch.from_numpy(members.searchsorted(part.examples)) for part in self._stream.rows_of_rank(draw))
        return [
            {name: column.index_select(0, rows) for name, column in table.items()}
            for rows in (sent(each, self._device) for each in indices)
        ]


@dataclass(frozen=True)
class HostBatches:
    """An update's batches, for each stream."""

    streams: list[list[Batch]]

    def pin_memory(self) -> "HostBatches":
        """A DataLoader calls this in place of its own pinning, which would raise at a refusal."""
        return HostBatches(tree_map_only(torch.Tensor, pinned, self.streams))


class BatchDataset(Dataset[HostBatches]):
    """What loader processes run. It holds no recipe, so that it can be sent to a spawned one."""

    def __init__(self, streams: Sequence[Stream], padding: Mapping[str, float]) -> None:
        self._streams, self._padding = streams, dict(padding)

    def __getitem__(self, step: int) -> HostBatches:
        return HostBatches([stream.batches(step, self._padding) for stream in self._streams])


class Loader:
    def __init__(self, recipe: Recipe, examples: Sequence[Example], weights: Sequence[float], ranks: Ranks) -> None:
        self._recipe = recipe
        common, stage = recipe.context.settings.common, recipe.context.stage
        self._seed = derived_seed(common.seed, stage)
        rule = BatchRule(common.batch_size, common.batch_seconds)

        def sampled(places: Sequence[int], rule: BatchRule, seed: int) -> tuple[Subset, Sampler]:
            some = Subset(examples, places)
            seconds, own_weights = [each.seconds for each in some], [weights[place] for place in places]
            return some, Sampler(seconds, own_weights, rule, seed, common.data_splits)

        apart, rows_apart = recipe.drawn_apart(examples)
        ordinary, sampler = sampled(sorted(set(range(len(examples))).difference(apart)), rule, self._seed)
        micro_batch_size = common.micro_batch_size or sampler.buckets[-1].rows
        self._streams = [Stream(ordinary, sampler, micro_batch_size, ranks)]
        if apart:
            self._streams.append(
                Stream(*sampled(apart, BatchRule(rows_apart), self._seed + 2), micro_batch_size, ranks)
            )
        if companions := recipe.companions(examples):
            seconds = [each.seconds for each in companions.examples]
            drawn = Sampler(seconds, np.ones(len(seconds)).tolist(), BatchRule(companions.rows), self._seed + 1)
            self._streams.append(Stream(companions.examples, drawn, micro_batch_size, ranks))
        self.updates_per_epoch = sampler.updates_per_epoch

    def updates(self, steps: range) -> Iterator[UpdateBatch]:
        wanted = steps and self._recipe.context.settings.common.data_on_device
        assembled = (self._from_device(steps) if wanted else None) or self._from_host(steps)
        for step, batches in zip(steps, assembled, strict=True):
            yield self._update(step, batches)

    def _from_device(self, steps: range) -> Iterator[list[list[Batch]]] | None:
        context = self._recipe.context
        try:
            caches = [DeviceCache(stream, self._recipe.padding(), context.device) for stream in self._streams]
        except torch.OutOfMemoryError:
            context.notify("The features do not fit in the device's memory, so each batch is brought from the host.")
            return None
        return ([cache.batches(step) for cache in caches] for step in steps)

    def _from_host(self, steps: range) -> Iterator[list[list[Batch]]]:
        device, workers = self._recipe.context.device, self._recipe.context.settings.common.loader_workers
        loader = DataLoader(
            BatchDataset(self._streams, self._recipe.padding()),
            batch_size=None,
            sampler=steps,
            num_workers=workers,
            pin_memory=device.type == "cuda",
            multiprocessing_context=("fork" if sys.platform == "linux" else "spawn") if workers else None,
            generator=torch.Generator(),
        )
        for batches in loader:
            yield batches.streams

    def _update(self, step: int, batches: list[list[Batch]]) -> UpdateBatch:
        micro_batches = []
        for number, stream in enumerate(self._streams):
            draw = stream.sampler.draw(step)
            examples = [stream.examples[index] for index in draw.examples]
            counts = self._recipe.counts(examples)
            for part, batch in zip(stream.rows_of_rank(draw), batches[number], strict=True):
                seed = derived_seed(self._seed, step, number, part.number)
                micro_batches.append(
                    MicroBatch(moved(batch, self._recipe.context.device), seed, counts, len(examples), part.filler)
                )
            if number == 0:
                main_draw, seconds = draw, sum(example.seconds for example in examples)
        return UpdateBatch(main_draw, micro_batches, seconds)
