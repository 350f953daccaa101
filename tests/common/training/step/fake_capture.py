"""Stands in for the GPU driver's graphs on plain CPU tensors, so it can run in the tests' own process."""

import contextlib
from collections import deque

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from harness.operator_log import OperatorLog
from harness.operators import Watch


class Logging(TorchDispatchMode):
    def __init__(self, log):
        super().__init__()
        self._log = log

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        return self._log.run(operator, operator, arguments, keywords or {})


class FakeGraphCapture:
    def warming_up(self):
        return contextlib.nullcontext()

    def capture(self, update, restarts):
        log, watch, upcoming = OperatorLog(), Watch(), deque()

        def restart():
            torch.default_generator.manual_seed(upcoming.popleft())

        try:
            with Logging(log), watch.watching():
                update(lambda: log.entries.append(restart))
        finally:
            log.undo()
        if watch.host_reads or watch.host_writes:
            raise RuntimeError(f"read {dict(watch.host_reads)} and sent {watch.host_writes} during a capture")
        assert log.entries.count(restart) == restarts

        def replay(seeds):
            upcoming.extend(seeds)
            log.replay()

        return replay

    def release(self):
        pass
