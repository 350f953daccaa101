"""After CUDA has refused a capture, training must go on eagerly as if none had been tried."""

from collections.abc import Callable

import torch

from voxtune.internal.v1.selfcheck_pb2 import CheckResult
from voxtune_common.training import devices
from voxtune_common.training.step.cuda_graphs import CudaGraphCapture
from voxtune_common.training.step.graph_cache import Replay
from voxtune_hardware.selfcheck.bench import Bench, CheckFailed, passed
from voxtune_hardware.selfcheck.runs import difference_between
from voxtune_hardware.selfcheck.small_recipe import small_run

UPDATES = range(4)


class SpoiledCapture(CudaGraphCapture):
    """Reads a value back at the end of the update, which no graph can hold."""

    def capture(self, update: Callable[[Callable[[], None]], None], restarts: int) -> Replay:
        def reading(restart: Callable[[], None]) -> None:
            update(restart)
            torch.ones((), device=self._stream.device).item()

        return super().capture(reading, restarts)


def run(bench: Bench) -> CheckResult:
    card, device = bench.cards[0], bench.device
    devices.tune(device, 0)
    eager = small_run(card, device).train(UPDATES)
    spoiled = small_run(card, device, capture=SpoiledCapture(device), cuda_graphs=True).train(UPDATES)
    graphs = spoiled.stepper.graph_cache
    if not (graphs and graphs.fault) or graphs.graphs:
        raise CheckFailed("A capture that reads a value back was not refused.")
    if torch.cuda.current_stream() != torch.cuda.default_stream():
        raise CheckFailed("A refused capture left training on the capture's stream.")
    if fault := difference_between(spoiled, eager):
        raise CheckFailed(f"After a refused capture, {fault}.")
    return passed("CUDA refused it, and training went on as it does without graphs.")
