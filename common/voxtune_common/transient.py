"""The kinds of failure after which work is tried again."""

from pathlib import Path

from voxtune.errors import Diverged, Unavailable, VoxtuneError


class TransientError(Unavailable):
    """An outage, a full disk or a lost peer: it is no fault of the work, and may pass."""


class DiskFull(TransientError):
    """A write found no space, or no quota."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.folder = folder

    def __str__(self) -> str:
        return (
            f"The disk that holds {self.folder} is full. `voxtune storage` shows what takes the space, and "
            "`voxtune storage free` and the delete commands work on a full disk."
        )


class DeviceFault(VoxtuneError):
    """An unexpected error of CUDA or its libraries. The process that met it cannot use the GPU any more."""


class Overflowed(Diverged):
    """Training diverged in fp16, whose small range may be the only cause."""
