"""Compiles a network's repeated blocks where they are, so that no tensor's name changes."""

import contextlib
import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path

import torch
from torch import nn

from voxtune_common.training.devices import reported


def keep_compiled_code(folder: Path) -> None:
    """By default it goes to a temporary folder, and a container would compile again for every job."""
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(folder)


class CompiledBlocks:
    """The blocks are compiled only within an update. Scoring has other shapes and modes, and is too short to gain."""

    def __init__(self, blocks: Sequence[nn.Module], notify: Callable[[str], None]) -> None:
        self._blocks, self._notify = list(blocks), notify
        self._warmed_up: set[Hashable] = set()
        self._calls: list[Callable[..., object]] = []

    def prepare(self, shape: Hashable, warm_up: Callable[[], None]) -> None:
        """Compiling happens on first use, partly in the backward pass. `warm_up` runs both and changes no weight."""
        if not self._blocks or shape in self._warmed_up:
            return
        self._warmed_up.add(shape)
        try:
            # With sizes left open, one compilation serves every bucket, and through the cache every later dataset.
            self._calls = self._calls or [torch.compile(block._call_impl, dynamic=True) for block in self._blocks]
            with self._installed(), torch._dynamo.config.patch(specialize_float=True):
                warm_up()
        except Exception as error:
            self._blocks, self._calls = [], []
            self._notify(f"The blocks could not be compiled ({reported(error)}). Training goes on without that.")

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        if not self._blocks:
            yield
            return
        # Nothing is compiled in a real update, which a failure would leave half made.
        with self._installed(), torch.compiler.set_stance("eager_on_recompile"):
            yield

    @contextlib.contextmanager
    def _installed(self) -> Iterator[None]:
        # This is all that `Module.compile` does, but that has no way back.
        for block, call in zip(self._blocks, self._calls, strict=True):
            block._compiled_call_impl = call
        try:
            yield
        finally:
            for block in self._blocks:
                block._compiled_call_impl = None
