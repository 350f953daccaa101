"""Records operators and runs them again, with the traps of a CUDA graph.

A graph holds operators and the memory that they ran on. No Python runs in a replay, so a number that was read or
computed on the host stays what it was, and an input that is not refilled in place goes unseen.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, UntypedStorage
from torch.utils._pytree import tree_leaves, tree_map_only


class OperatorLog:
    def __init__(self) -> None:
        self.entries: list[Callable[[], object]] = []
        self._before: dict[UntypedStorage, UntypedStorage] = {}
        self._own: set[UntypedStorage] = set()

    def run(self, operator: Any, kernel: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """`kernel` computes the operator, now and in every replay."""
        if operator.namespace != "aten" or operator.is_view or torch.Tag.inplace_view in operator.tags:
            return kernel(*args, **kwargs)
        schema = operator._schema.arguments
        given = dict(zip((each.name for each in schema), args, strict=False)) | kwargs
        written = [given.get(each.name) for each in schema if each.alias_info and each.alias_info.is_write]
        for storage in (each.untyped_storage() for each in tensors_in(written)):
            if storage not in self._own and storage not in self._before:
                self._before[storage] = storage.clone()
        result = kernel(*args, **kwargs)
        inputs = {each.untyped_storage() for each in tensors_in(given)}
        made = {n: each.detach() for n, each in enumerate(tensors_in(result)) if each.untyped_storage() not in inputs}
        self._own.update(each.untyped_storage() for each in made.values())
        self.entries.append(partial(_run_again, kernel, *tree_map_only(Tensor, Tensor.detach, (args, kwargs)), made))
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


def tensors_in(values: Any) -> list[Tensor]:
    return [each for each in tree_leaves(values) if isinstance(each, Tensor)]
