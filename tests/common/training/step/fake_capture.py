"""Stands in for the GPU driver's graphs, with the same traps.

A graph holds operators and the memory that they ran on. No Python runs in a replay, so a number that was read or
computed on the host stays what it was, and an input that is not refilled in place goes unseen.
"""

import contextlib

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from harness.operators import Watch

RESTART = object()


class OperatorLog(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.entries, self._before, self._own = [], {}, set()

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        keywords = keywords or {}
        if operator.namespace != "aten" or operator.is_view or torch.Tag.inplace_view in operator.tags:
            return operator(*arguments, **keywords)
        schema = operator._schema.arguments
        given = dict(zip((each.name for each in schema), arguments, strict=False)) | keywords
        written = [given.get(each.name) for each in schema if each.alias_info and each.alias_info.is_write]
        for storage in (each.untyped_storage() for each in tensors_in(written)):
            if storage not in self._own and storage not in self._before:
                self._before[storage] = storage.clone()
        result = operator(*arguments, **keywords)
        inputs = {each.untyped_storage() for each in tensors_in(given)}
        made = {n: each.detach() for n, each in enumerate(tensors_in(result)) if each.untyped_storage() not in inputs}
        self._own.update(each.untyped_storage() for each in made.values())
        self.entries.append((operator, *tree_map_only(Tensor, Tensor.detach, (arguments, keywords)), made))
        return result

    def undo(self):
        """A capture computes nothing: what was there is as before, and what it made holds rubbish."""
        for storage, before in self._before.items():
            storage.copy_(before)
        for storage in self._own:
            storage.fill_(0x7F)

    @torch.no_grad()
    def replay(self, seeds):
        seeds = iter(seeds)
        for entry in self.entries:
            if entry is RESTART:
                torch.default_generator.manual_seed(next(seeds))
                continue
            operator, arguments, keywords, made = entry
            results = tensors_in(operator(*arguments, **keywords))
            for place, tensor in made.items():
                tensor.copy_(results[place])


class FakeGraphCapture:
    def warming_up(self):
        return contextlib.nullcontext()

    def capture(self, update, restarts):
        log, watch = OperatorLog(), Watch()
        try:
            with log, watch.watching():
                update(lambda: log.entries.append(RESTART))
        finally:
            log.undo()
        if watch.host_reads or watch.host_writes:
            raise RuntimeError(f"read {dict(watch.host_reads)} and sent {watch.host_writes} during a capture")
        assert log.entries.count(RESTART) == restarts
        return log.replay

    def release(self):
        pass


def tensors_in(values):
    return [each for each in tree_leaves(values) if isinstance(each, Tensor)]
