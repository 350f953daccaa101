"""Captures updates as CUDA graphs, all in one memory pool."""

import contextlib
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import torch

from voxtune_common.training.step.graph_cache import Replay

# A launch takes the host no time, so unchecked it would queue minutes of work, and be that late to report or stop.
MOST_QUEUED = 2

warnings.filterwarnings("ignore", message="This instance was constructed with capturable=True")


class CudaGraphCapture:
    def __init__(self, device: torch.device) -> None:
        self._stream = torch.cuda.Stream(device)
        self._index = self._stream.device.index
        self._pool = torch.cuda.graph_pool_handle()
        self._queued: deque[torch.cuda.Event] = deque()

    @contextlib.contextmanager
    def warming_up(self) -> Iterator[None]:
        # On the stream of the capture, since cuBLAS keeps a workspace for each.
        usual = torch.cuda.current_stream()
        self._stream.wait_stream(usual)
        with torch.cuda.stream(self._stream):
            yield
        usual.wait_stream(self._stream)

    def capture(self, update: Callable[[Callable[[], None]], None], restarts: int) -> Replay:
        # A generator cannot be seeded during a capture, but it can be switched to another state, and a replay reads
        # each state's seed anew. So every restart gets a state, and a replay draws what an eager update would.
        graph, generator = torch.cuda.CUDAGraph(), torch.cuda.default_generators[self._index]
        own, states = generator.graphsafe_get_state(), [generator.clone_state() for _ in range(restarts)]
        for state in states:
            graph.register_generator_state(state)
        upcoming = iter(states)

        def restart() -> None:
            generator.graphsafe_set_state(next(upcoming))

        # A failed capture leaves the state that it began with unusable, so that must not be the generator's own.
        generator.graphsafe_set_state(states[0])
        try:
            # The outer context restores the stream when the inner one fails to. Other threads go on pinning batches.
            with torch.cuda.stream(self._stream), torch.cuda.graph(graph, self._pool, self._stream, "thread_local"):
                update(restart)
        except Exception:
            self._leave_pool()
            raise
        finally:
            generator.graphsafe_set_state(own)
        torch.cuda.synchronize()

        def replay(seeds: Sequence[int]) -> None:
            for state, seed in zip(states, seeds, strict=True):
                state.manual_seed(seed)
            graph.replay()
            self._queued.append(torch.cuda.current_stream().record_event())
            if len(self._queued) > MOST_QUEUED:
                self._queued.popleft().synchronize()

        return replay

    def release(self) -> None:
        torch.cuda.synchronize()
        torch.cuda.empty_cache()

    def _leave_pool(self) -> None:
        """When CUDA itself refuses a capture, torch leaves its allocator in the pool. If not, the first call raises."""
        with contextlib.suppress(RuntimeError):
            torch._C._cuda_endAllocateToPool(self._index, self._pool)
            torch._C._cuda_releasePool(self._index, self._pool)
