"""What a stage is planned for."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from voxtune.internal.v1.selfcheck_pb2 import MeasuredPeaks
from voxtune_common.hardware.machine import MIB, Device, DeviceKind, Host

# Taken by each process outside torch's allocator: the CUDA context and its libraries, or on a CPU Python and torch.
PROCESS_BYTES = 512 * MIB
NCCL_BYTES = 256 * MIB


@dataclass(frozen=True)
class Target:
    host: Host
    device: Device
    """Of several, the least memory and the weakest arithmetic that any of them has."""
    count: int = 1
    """Of devices, or of processes on a CPU."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The worker's environment."""
    why: str = ""
    """What the user should know about this choice of device."""
    described: bool = False
    measured: MeasuredPeaks = field(default_factory=MeasuredPeaks)
    """What the worker has of the self-check, which may be of another card or torch."""
    torch_version: str = ""

    @property
    def most_free_bytes(self) -> int:
        """What waiting could free. Nothing runs on a described card, so there it is what is free now."""
        return self.device.free_bytes if self.described else self.device.total_bytes

    @property
    def is_cuda(self) -> bool:
        return self.device.kind is DeviceKind.CUDA

    @property
    def name(self) -> str:
        return self.device.name if self.count == 1 or not self.is_cuda else f"{self.count} × {self.device.name}"

    @property
    def budget_bytes(self) -> int:
        """What the tensors of each process may take."""
        return max(0, self.device.free_bytes // self._sharers - self._overhead_bytes)

    def free_bytes_for(self, peak_bytes: int) -> int:
        """What the device must have free for that budget."""
        return (peak_bytes + self._overhead_bytes) * self._sharers

    @property
    def _sharers(self) -> int:
        return 1 if self.is_cuda else self.count

    @property
    def _overhead_bytes(self) -> int:
        return PROCESS_BYTES + (NCCL_BYTES if self.is_cuda and self.count > 1 else 0)
