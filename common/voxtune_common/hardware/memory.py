"""How much memory a training stage takes, from the figures that benchmarks/memory records."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

FIGURES_FILE = "memory.json"
# For each trainable parameter.
WEIGHT_BYTES = GRADIENT_BYTES = AVERAGE_BYTES = 4
MOMENTS_BYTES = 8
EIGHT_BIT_MOMENTS_BYTES = 2 + 8 / 256  # With two fp32 scales for each block of 256.


@dataclass(frozen=True)
class WorkingMemory:
    """What a step holds at its peak on top of weights, gradients and optimizer state."""

    least_bytes: int
    fixed_bytes: int
    row_bytes: tuple[float, float, float]
    """For each row: a constant, a term in its seconds, and a term in their square, which is attention's."""

    def at(self, rows: int, seconds: float) -> float:
        constant, linear, square = self.row_bytes
        return max(self.least_bytes, self.fixed_bytes + rows * (constant + linear * seconds + square * seconds**2))

    def scaled(self, factor: float) -> "WorkingMemory":
        constant, linear, square = self.row_bytes
        return replace(self, row_bytes=(constant * factor, linear * factor, square * factor))


def mode_name(half: bool, recompute: bool) -> str:
    return ("half" if half else "fp32") + ("+recompute" if recompute else "")


@dataclass(frozen=True)
class Figures:
    weight_bytes: int
    """Every parameter and buffer, frozen or not."""
    trainable_parameters: int
    gathered_bytes: int
    """The weights that FSDP2 holds whole at one time: two blocks, and all that is in no block."""
    working: Mapping[str, WorkingMemory]
    """By `mode_name`."""
    measured_on: str = ""
    """The GPU that confirmed the figures. Empty if they were only counted."""
    example_bytes: tuple[int, int] = (0, 0)
    """Of features: for each example, and for each second of it."""

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> "Figures":
        working = {
            mode: WorkingMemory(each["least_bytes"], each["fixed_bytes"], tuple(each["row_bytes"]))
            for mode, each in entry["working"].items()
        }
        sizes = entry["weight_bytes"], entry["trainable_parameters"], entry["gathered_bytes"]
        return cls(*sizes, working, entry["measured_on"], tuple(entry.get("example_bytes", (0, 0))))

    def working_bytes(self, rows: int, seconds: float, *, half: bool, recompute: bool) -> float:
        working = self.working.get(mode_name(half, recompute)) or self.working[mode_name(half, False)]
        return working.at(rows, seconds)


@dataclass(frozen=True)
class MemoryModel:
    """Names an entry of the memory.json in a trainer's package.

    `key` must tell apart whatever changes the need by much, such as the architecture, the stage and LoRA.
    Bases that share an architecture should share a key.
    """

    package: str
    key: str
    trainable_parameters: int | None = None
    """Replaces the calibrated number, where a setting such as a LoRA rank moves it."""
    row_factor: float = 1.0
    """Scales what each row takes, where a setting adds a pass."""

    def figures(self) -> Figures | None:
        """None if the entry has not been calibrated."""
        figures = _recorded(self.package).get(self.key)
        if figures is None:
            return None
        working = {mode: each.scaled(self.row_factor) for mode, each in figures.working.items()}
        trainable = self.trainable_parameters or figures.trainable_parameters
        return replace(figures, working=working, trainable_parameters=trainable)

    @property
    def digest(self) -> str:
        """Changes when the entry is recorded with other figures, as it is after a change to the network."""
        return hashlib.sha256(repr(_recorded(self.package).get(self.key)).encode()).hexdigest()[:16]


@cache
def _recorded(package: str) -> dict[str, Figures]:
    file = files(package) / FIGURES_FILE
    entries = json.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}
    return {key: Figures.from_json(entry) for key, entry in entries.items()}
