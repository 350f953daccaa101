"""What the posing device holds, for its own parts and for tests that look into it or plant a fault."""

import weakref
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from harness.operator_log import OperatorLog

GPU, CPU = torch.device("cuda", 0), torch.device("cpu")


class Memory:
    """The bytes of live tensors. Workspaces, fragmentation and the pools of graphs are not in it."""

    def __init__(self) -> None:
        self.limit = self.used = self.peak = 0
        self._counted: set[int] = set()

    def check_room(self, size: int) -> None:
        if self.used + size > self.limit:
            raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to allocate {size} bytes.")

    def count(self, tensor: Tensor) -> None:
        storage = tensor.untyped_storage()
        if id(storage) not in self._counted:
            self.check_room(size := storage.nbytes())
            self._counted.add(id(storage))
            self.used += size
            self.peak = max(self.peak, self.used)
            weakref.finalize(storage, self._free, id(storage), size)

    def _free(self, key: int, size: int) -> None:
        self._counted.discard(key)
        self.used -= size


class DeviceGenerator:
    """As on CUDA, it is apart from the host's, and points to a state that others can share."""

    def __init__(self, state: torch.Generator) -> None:
        self.state = state

    def manual_seed(self, seed: int) -> None:
        device.refuse_in_capture("seeding the generator")
        self.state.manual_seed(seed)

    def graphsafe_get_state(self) -> "DeviceGenerator":
        return DeviceGenerator(self.state)

    def graphsafe_set_state(self, other: "DeviceGenerator") -> None:
        self.state = other.state

    def clone_state(self) -> "DeviceGenerator":
        return DeviceGenerator(self.state.clone_state())


@dataclass
class Device:
    memory: Memory = field(default_factory=Memory)
    generator: DeviceGenerator = field(default_factory=lambda: DeviceGenerator(torch.Generator()))
    # Of the capture that is under way.
    log: OperatorLog | None = None
    # What captures did that a graph cannot hold.
    capture_faults: list[str] = field(default_factory=list)
    replays: int = 0
    # How often memory was pinned, and how many matrix products and convolutions ran in each type.
    pins: int = 0
    products: Counter[torch.dtype] = field(default_factory=Counter)
    # To plant a fault, raise it from one of these. The first is called with each operator that runs on the device.
    before_operator: Callable[[Any], None] = lambda operator: None
    before_pinning: Callable[[], None] = lambda: None

    def refuse_in_capture(self, what: str) -> None:
        if self.log:
            self.capture_faults.append(what)
            raise torch.AcceleratorError(f"CUDA error: operation not permitted when stream is capturing: {what}")

    def pin(self) -> None:
        self.before_pinning()
        self.pins += 1


device = Device()
