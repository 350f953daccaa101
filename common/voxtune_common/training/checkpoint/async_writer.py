"""Writes tensors out on a second thread, from buffers that are kept, so that training waits only for a copy."""

import gc
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from torch import Tensor

from voxtune_common.hardware.host import probe_host
from voxtune_common.hardware.machine import MIB
from voxtune_common.training.pinning import pinned, pinned_bytes
from voxtune_common.training.step.parallelize import in_place_of, local_part

# Less than this is stored in about the time of an update, so it is not worth a second copy in memory.
LEAST_BYTES = 32 * MIB
# Buffers may take this share of the host's free memory. Without the room, training waits for the write.
MOST_OF_FREE_MEMORY = 0.5

T = TypeVar("T")
Tensors = Mapping[str, Tensor]


class AsyncWriter:
    """Work is done in the order given. What follows it runs in that order too, but on the thread that calls `poll`.

    So only the training thread talks to the orchestrator, and a failed write is raised there.
    """

    def __init__(self, writers: int = 1) -> None:
        """`writers` ranks may be asking for buffers in the same memory at the same time."""
        self._share = MOST_OF_FREE_MEMORY / writers
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="writer")
        self._pending: deque[tuple[str, Future[Any], Callable[[Any], None]]] = deque()
        self._buffers: dict[str, dict[str, Tensor]] = {}
        self._has_frozen = False

    def reserve(self, purpose: str, tensors: Tensors) -> None:
        """Make the buffers ahead of their use. A copy into pages that are new takes several times as long."""
        if sum(local_part(tensor).nbytes for tensor in tensors.values()) >= LEAST_BYTES:
            # A write makes enough small objects to start a full collection, which would stop training for as long as
            # it takes to visit all of torch's.
            gc.freeze()
            self._has_frozen = True
            self._submit(purpose, lambda: self._buffers_for(purpose, tensors), lambda _: None)

    def write(
        self, purpose: str, tensors: Tensors, store: Callable[[Tensors], T], then: Callable[[T], None], wait: bool
    ) -> None:
        """Once this returns, the tensors may change. Each `purpose` has one set of buffers."""
        while any(purpose == pending for pending, _, _ in self._pending):
            self._finish_oldest()
        buffers = None if wait else self._buffers_for(purpose, tensors)
        given = tensors if buffers is None else _copied(tensors, buffers)
        self._submit(purpose, lambda: store(given), then)
        if buffers is None:
            self.finish()

    def afterwards(self, then: Callable[[], None]) -> None:
        """Once all that was given so far is done."""
        if self._pending:
            self._submit("", lambda: None, lambda _: then())
        else:
            then()

    def poll(self) -> None:
        while self._pending and self._pending[0][1].done():
            self._finish_oldest()

    def finish(self) -> None:
        while self._pending:
            self._finish_oldest()

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._buffers.clear()
        # Unfreezing also thaws what the fork server froze, which costs the next collection about a second.
        if self._has_frozen:
            gc.unfreeze()

    def _submit(self, purpose: str, work: Callable[[], T], then: Callable[[T], None]) -> None:
        self._pending.append((purpose, self._thread.submit(work), then))

    def _finish_oldest(self) -> None:
        _, future, then = self._pending.popleft()
        try:
            then(future.result())
        except BaseException:
            # A checkpoint that is told of after a lost one would resume without the best weights that it counts on.
            self._pending.clear()
            raise

    def _buffers_for(self, purpose: str, tensors: Tensors) -> dict[str, Tensor] | None:
        buffers = self._buffers.setdefault(purpose, {})
        lacking = {name: local_part(tensor) for name, tensor in tensors.items() if name not in buffers}
        size = sum(tensor.nbytes for tensor in lacking.values())
        room = self._share * probe_host().free_memory_bytes if size else 0
        if (not buffers and size < LEAST_BYTES) or size > room:
            return None
        pins = sum(pinned_bytes(tensor.nbytes) for tensor in lacking.values()) <= room
        for name, tensor in lacking.items():
            buffer = torch.zeros(tensor.shape, dtype=tensor.dtype)
            buffers[name] = pinned(buffer) if pins and tensor.is_cuda else buffer
        return buffers


@torch.no_grad()
def _copied(tensors: Tensors, buffers: Tensors) -> Tensors:
    parts = {name: local_part(tensor) for name, tensor in tensors.items()}
    for name, part in parts.items():
        buffers[name].copy_(part, non_blocking=part.is_cuda)
    if any(part.is_cuda for part in parts.values()):
        torch.cuda.current_stream().synchronize()
    return {name: in_place_of(tensor, buffers[name]) for name, tensor in tensors.items()}
