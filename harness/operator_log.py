"""Records operators and runs them again, with the traps of a CUDA graph.

A graph holds operators and the memory that they ran on. No Python runs in a replay, so a number that was read or
computed on the host stays what it was, and an input that is not refilled in place goes unseen.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, UntypedStorage

SEQUENCES = (tuple, list)


class OperatorLog:
    def __init__(self) -> None:
        self.entries: list[Callable[[], object]] = []
        self._before: dict[UntypedStorage, UntypedStorage] = {}
        self._own: set[UntypedStorage] = set()

    def run(self, operator: Any, kernel: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """`kernel` computes the operator, now and in every replay."""
        if _computes_nothing(operator):
            return kernel(*args, **kwargs)
        names, written = _arguments_of(operator)
        given = dict(zip(names, args, strict=False)) | kwargs
        for storage in (each.untyped_storage() for each in tensors_in([given.get(name) for name in written])):
            if storage not in self._own and storage not in self._before:
                self._before[storage] = storage.clone()
        result = kernel(*args, **kwargs)
        inputs = {each.untyped_storage() for each in tensors_in(given)}
        made = {n: each.detach() for n, each in enumerate(tensors_in(result)) if each.untyped_storage() not in inputs}
        self._own.update(each.untyped_storage() for each in made.values())
        self.entries.append(partial(_run_again, kernel, *map_tensors(Tensor.detach, (args, kwargs)), made))
        return result

    def undo(self) -> None:
        """A capture computes nothing: what was there is as before, and what it made holds rubbish."""
        for storage, before in self._before.items():
            storage.copy_(before)
        for storage in self._own:
            storage.fill_(0x7F)

    @torch.no_grad()
    def replay(self) -> None:
        for entry in self.entries:
            entry()


def _run_again(kernel: Callable[..., Any], args: Any, kwargs: Any, made: dict[int, Tensor]) -> None:
    results = tensors_in(kernel(*args, **kwargs))
    for place, tensor in made.items():
        tensor.copy_(results[place])


@cache
def _computes_nothing(operator: Any) -> bool:
    return operator.namespace not in ("aten", "mkldnn") or operator.is_view or torch.Tag.inplace_view in operator.tags


@cache
def _arguments_of(operator: Any) -> tuple[list[str], list[str]]:
    """The names of all, and of those that it writes to."""
    schema = operator._schema.arguments
    return [each.name for each in schema], [
        each.name for each in schema if each.alias_info and each.alias_info.is_write
    ]


# These two run for every operator, and torch's general pytrees would take longer than a tiny network's arithmetic.
def tensors_in(values: Any) -> list[Tensor]:
    if isinstance(values, Tensor):
        return [values]
    if isinstance(values, dict):
        values = list(values.values())
    return [tensor for each in values for tensor in tensors_in(each)] if isinstance(values, SEQUENCES) else []


def map_tensors(change: Callable[[Tensor], Any], values: Any) -> Any:
    if isinstance(values, Tensor):
        return change(values)
    if isinstance(values, SEQUENCES):
        return type(values)([map_tensors(change, each) for each in values])
    return {name: map_tensors(change, each) for name, each in values.items()} if isinstance(values, dict) else values
