"""The records that the probe fills in and the planner reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

MIB = 1 << 20
GIB = 1 << 30


def size_text(size_bytes: float) -> str:
    return f"{size_bytes / GIB:.1f} GiB" if size_bytes >= GIB else f"{size_bytes / MIB:.0f} MiB"


class DeviceKind(StrEnum):
    CUDA = "cuda"
    MPS = "mps"
    CPU = "cpu"


class System(StrEnum):
    LINUX = "linux"
    WINDOWS = "windows"
    MACOS = "macos"


class Version(NamedTuple):
    """A compute capability or a CUDA release."""

    major: int
    minor: int

    @classmethod
    def parse(cls, text: str) -> "Version":
        major, _, minor = text.partition(".")
        return cls(int(major), int(minor or 0))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


NO_CAPABILITY = Version(0, 0)


@dataclass(frozen=True)
class GpuFault:
    """Why a GPU is missing or cannot be used. Both parts are clauses, with no capital or full stop of their own."""

    cause: str
    remedy: str = ""

    @property
    def remedy_sentence(self) -> str:
        return f"{self.remedy[0].upper()}{self.remedy[1:]}." if self.remedy else ""

    def as_clause(self) -> str:
        return f"{self.cause}; {self.remedy}" if self.remedy else self.cause

    def as_sentences(self) -> str:
        return f"{self.cause}. {self.remedy_sentence}" if self.remedy else f"{self.cause}."


@dataclass(frozen=True)
class Device:
    id: str
    """The same for every service that sees the device. For CUDA it is the UUID, fit for CUDA_VISIBLE_DEVICES."""
    kind: DeviceKind
    name: str
    total_bytes: int
    free_bytes: int
    capability: Version = NO_CAPABILITY
    index: int = 0
    """The card's number in nvidia-smi. The slices of one card share it."""
    utilization: float | None = None
    mig_slice: bool = False
    unified_memory: bool = False
    unusable: str = ""
    """Why the installed torch cannot run on the device, and what to do about it. Empty if it can."""
    fault: GpuFault | None = None
    """What `unusable` was made from. A worker of release 0.1.0 does not send it."""

    def with_fault(self, fault: GpuFault | None) -> "Device":
        return replace(self, fault=fault, unusable=fault.as_sentences() if fault else "")


@dataclass(frozen=True)
class Host:
    """What this process may use of its machine, which in a container is less than the machine has."""

    name: str
    system: System
    cpus: int
    memory_bytes: int
    free_memory_bytes: int
    shared_memory_bytes: int | None = None
    """The size of /dev/shm. Only Linux has such a limit."""


@dataclass(frozen=True)
class Driver:
    version: str
    cuda: Version
    """The newest CUDA release that the driver supports."""


@dataclass(frozen=True)
class Machine:
    host: Host
    devices: tuple[Device, ...]
    """Accelerators first. The last one is always the CPU."""
    torch_version: str = ""
    driver: Driver | None = None
    notes: tuple[str, ...] = ()
    """Why a GPU that one might expect is not listed."""
    faults: tuple[GpuFault, ...] = ()
    """What `notes` were made from. A worker of release 0.1.0 does not send them."""

    def with_faults(self, faults: Sequence[GpuFault]) -> "Machine":
        return replace(self, faults=tuple(faults), notes=tuple(fault.as_clause() for fault in faults))
