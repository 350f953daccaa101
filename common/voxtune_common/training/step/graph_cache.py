"""Captures the update of each shape once, and from then on replays it without running any of its Python."""

import contextlib
import gc
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch

from voxtune_common.training.devices import reported
from voxtune_common.training.seeds import reseed
from voxtune_common.training.step.micro_batch import Inputs, Restart

# A set of companions multiplies the eight buckets. Any further shapes run eagerly.
MOST_GRAPHS = 64

# Takes the seed for each restart of the draws, in order.
Replay = Callable[[Sequence[int]], None]


class GraphCapture(Protocol):
    def warming_up(self) -> contextlib.AbstractContextManager[None]:
        """Within this an update really runs, so that whatever is made on first use is there for the capture."""

    def capture(self, update: Callable[[Callable[[], None]], None], restarts: int) -> Replay:
        """Changes no tensor. `update` calls its argument at each of the `restarts` of the random draws."""

    def release(self) -> None:
        """Give back the memory of all graphs, which must be unreachable by now."""


@dataclass(frozen=True)
class Graph:
    inputs: Inputs
    restarts: Sequence[tuple[int, int]]
    replay: Replay


class GraphCache:
    """`update` must keep nothing that it makes, since all graphs share their memory. `tidy` drops gradients."""

    def __init__(
        self,
        capture: GraphCapture,
        update: Callable[[Inputs, Restart], None],
        tidy: Callable[[], None],
        device: torch.device,
        notify: Callable[[str], None],
    ) -> None:
        self._capture, self._update, self._tidy, self._device, self._notify = capture, update, tidy, device, notify
        self.graphs: dict[Hashable, Graph] = {}
        # Why a capture failed, after which no more are tried.
        self.fault = ""

    def run(self, inputs: Inputs) -> None:
        if graph := self.graphs.get(inputs.shape):
            graph.inputs.refill(inputs)
            graph.replay([inputs.seed(*restart) for restart in graph.restarts])
        elif self.fault or len(self.graphs) >= MOST_GRAPHS:
            self._run_eagerly(inputs)
        else:
            with self._capture.warming_up():
                restarts = self._run_eagerly(inputs)
            if fault := self._add_graph(inputs, restarts):
                self._give_up(fault)

    def _run_eagerly(self, inputs: Inputs) -> list[tuple[int, int]]:
        restarts = []

        def restart(micro_batch: int, salt: int) -> None:
            restarts.append((micro_batch, salt))
            reseed(inputs.seed(micro_batch, salt), self._device)

        self._update(inputs, restart)
        return restarts

    def _add_graph(self, inputs: Inputs, restarts: Sequence[tuple[int, int]]) -> str:
        """Says what went wrong, if anything did. The update has been made by now, so a failure costs nothing."""
        try:
            kept = inputs.copy()
            replay = self._capture.capture(lambda restart: self._update(kept, lambda *_: restart()), len(restarts))
        except Exception as error:
            return reported(error)
        self.graphs[inputs.shape] = Graph(kept, restarts, replay)
        return ""

    def _give_up(self, fault: str) -> None:
        self.fault = fault
        self.graphs.clear()
        self._tidy()
        gc.collect()
        self._capture.release()
        self._notify(f"The update could not be captured in a CUDA graph ({fault}). Training goes on without graphs.")
