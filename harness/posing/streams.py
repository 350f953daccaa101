"""Streams, events and graphs. All work is done as it is given, so nothing here ever has to wait."""

import contextlib
import time
from collections.abc import Iterator

from torch.utils._python_dispatch import _disable_current_modes

from harness.operator_log import OperatorLog
from harness.posing.state import GPU, DeviceGenerator, device


def synchronize(*_: object) -> None:
    device.refuse_in_capture("a wait for the device")


class Event:
    synchronize = synchronize

    def __init__(self, **_: bool) -> None:
        self.record()

    def record(self, stream: object = None) -> None:
        self._seconds = time.perf_counter()

    def elapsed_time(self, end: "Event") -> float:
        return 1000 * (end._seconds - self._seconds)


class Stream:
    device, synchronize = GPU, synchronize

    def __init__(self, *_: object) -> None:
        pass

    def wait_stream(self, other: "Stream") -> None:
        pass

    def record_event(self) -> Event:
        return Event()


# The default stream, and those that were entered since.
entered = [Stream()]


@contextlib.contextmanager
def on_stream(stream: Stream) -> Iterator[None]:
    entered.append(stream)
    try:
        yield
    finally:
        entered.pop()


class Graph:
    def __init__(self) -> None:
        self.log = OperatorLog()

    def register_generator_state(self, state: DeviceGenerator) -> None:
        device.refuse_in_capture("registering a generator")

    def replay(self) -> None:
        device.replays += 1
        with _disable_current_modes():
            self.log.replay()


@contextlib.contextmanager
def capturing(graph: Graph, *_: object, **__: object) -> Iterator[None]:
    device.log = graph.log
    try:
        yield
    finally:
        device.log = None
        with _disable_current_modes():
            graph.log.undo()
