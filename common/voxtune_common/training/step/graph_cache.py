"""Captures the update of each shape once, and from then on replays it without running any of its Python."""

import contextlib
import gc
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import torch

from voxtune_common.training.devices import is_out_of_memory, reported
from voxtune_common.training.seeds import reseed
from voxtune_common.training.step.micro_batch import Inputs, Restart

# A set of companions multiplies the eight buckets. Any further shapes run eagerly.
MOST_GRAPHS = 64
# A replay has the kernels and the draws of an eager update, so only the order of additions may differ.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 0.02, 1e-3
WITHOUT_GRAPHS = "Training goes on without graphs."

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

    def run(self, inputs: Inputs) -> None:
        self.inputs.refill(inputs)
        self.replay([inputs.seed(*restart) for restart in self.restarts])


class GraphCache:
    """`update` must keep nothing that it makes, since all graphs share their memory.

    `trial` runs an update so that it changes nothing, and returns its losses. `tidy` drops gradients.
    """

    def __init__(
        self,
        capture: GraphCapture,
        update: Callable[[Inputs, Restart], None],
        trial: Callable[[Callable[[], object]], dict[str, float]],
        tidy: Callable[[], None],
        device: torch.device,
        notify: Callable[[str], None],
    ) -> None:
        self._capture, self._update, self._tidy, self._device, self._notify = capture, update, tidy, device, notify
        self._trial = trial
        self.graphs: dict[Hashable, Graph] = {}
        self._unchecked: set[Hashable] = set()
        # Why a capture failed or a replay was wrong, after which no more are tried.
        self.fault = ""
        self.lacked_memory = False

    def run(self, inputs: Inputs) -> None:
        if inputs.shape in self._unchecked and (fault := self._check_replay(inputs)):
            self._give_up("A CUDA graph did not give the losses of an ordinary update", fault)
        if graph := self.graphs.get(inputs.shape):
            graph.run(inputs)
        elif self.fault or len(self.graphs) >= MOST_GRAPHS:
            self._run_eagerly(inputs)
        else:
            with self._capture.warming_up():
                restarts = self._run_eagerly(inputs)
            if fault := self._add_graph(inputs, restarts):
                self._give_up("The update could not be captured in a CUDA graph", fault)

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
            self.lacked_memory = is_out_of_memory(error)
            return reported(error)
        self.graphs[inputs.shape] = Graph(kept, restarts, replay)
        self._unchecked.add(inputs.shape)
        return ""

    def _check_replay(self, inputs: Inputs) -> str:
        """Says how it differs, if it does. Other inputs than the capture's also show what the graph has frozen."""
        self._unchecked.remove(inputs.shape)
        with self._capture.warming_up():
            eager = self._trial(partial(self._run_eagerly, inputs))
        replayed = self._trial(partial(self.graphs[inputs.shape].run, inputs))
        for name, expected in eager.items():
            close = math.isclose(replayed[name], expected, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
            if not close and (math.isfinite(expected) or math.isfinite(replayed[name])):
                return f"{name} was {replayed[name]:.4g} against {expected:.4g}"
        return ""

    def _give_up(self, what: str, fault: str) -> None:
        self.fault = fault
        self.graphs.clear()
        self._unchecked.clear()
        self._tidy()
        gc.collect()
        self._capture.release()
        self._notify(f"{what} ({fault}). {WITHOUT_GRAPHS}")
