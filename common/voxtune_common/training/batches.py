"""Stacks examples into batches of fixed shapes."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor

from voxtune_common.training.pinning import pinned
from voxtune_common.training.recipe import Batch, Example

Shapes = Mapping[str, tuple[int, ...]]


def enclosing(shapes: Iterable[Shapes]) -> Shapes:
    """The smallest shapes that hold all of these."""
    largest: dict[str, tuple[int, ...]] = {}
    for each in shapes:
        for name, shape in each.items():
            largest[name] = tuple(map(max, largest.get(name, shape), shape))
    return largest


def shapes_of(example: Example) -> Shapes:
    return {name: tuple(tensor.shape) for name, tensor in example.tensors.items()}


def collate(examples: Sequence[Example], padding: Mapping[str, float], shapes: Shapes | None = None) -> Batch:
    """Pad to `shapes`, or else to the largest of the examples."""
    batch: Batch = {}
    for name, shape in (shapes or enclosing(map(shapes_of, examples))).items():
        rows = [example.tensors[name] for example in examples]
        batch[name] = torch.full((len(rows), *shape), padding.get(name, 0), dtype=rows[0].dtype)
        for padded, row in zip(batch[name], rows, strict=True):
            padded[tuple(map(slice, row.shape))] = row
        if shape:
            batch[f"{name}_lengths"] = torch.tensor([len(row) for row in rows])
    return batch


def moved(batch: Batch, device: torch.device) -> Batch:
    return {name: tensor.to(device, non_blocking=device.type == "cuda") for name, tensor in batch.items()}


def sent(small: Tensor, device: torch.device) -> Tensor:
    """From ordinary memory, a copy to a GPU may wait for all the work that is queued there."""
    return pinned(small).to(device, non_blocking=True) if device.type == "cuda" else small.to(device)
