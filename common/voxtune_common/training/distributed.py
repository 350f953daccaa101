"""The processes of one run, and the little that they agree on outside the gradients."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

import torch
import torch.distributed as dist
from torch.distributed.checkpoint import CheckpointException

from voxtune_common.transient import TransientError

# The other ranks wait while the first computes features or scores. A rank that dies ends them all at once anyway.
PATIENCE = timedelta(days=7)

T = TypeVar("T")


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    count: int = 1
    # On the host, so that agreeing never waits for a GPU.
    control: dist.ProcessGroup | None = None
    # Among the ranks of one worker. Only they share a disk.
    local_rank: int = 0

    @property
    def first(self) -> bool:
        return self.rank == 0

    @property
    def local_first(self) -> bool:
        return self.local_rank == 0

    def share(self, value: T) -> T:
        """The first rank's value."""
        return self.gather(value if self.first else None)[0]  # type: ignore[return-value]

    def gather(self, value: T) -> list[T]:
        values = [value] * self.count
        if self.count > 1:
            dist.all_gather_object(values, value, group=self.control)
        return values

    def from_any(self, flags: Sequence[bool]) -> list[bool]:
        if self.count == 1:
            return list(flags)
        shared = torch.tensor(flags, dtype=torch.int32)
        dist.all_reduce(shared, dist.ReduceOp.MAX, group=self.control)
        return shared.bool().tolist()

    def from_first(self, values: Sequence[float]) -> list[float]:
        if self.count == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64)
        dist.broadcast(shared, 0, group=self.control)
        return shared.tolist()

    def wait_for_all(self) -> None:
        if self.count > 1:
            dist.barrier(self.control)

    def finish_exchanges(self, device: torch.device) -> None:
        """NCCL only queues its work. A rank that left with some still queued would make the others wait for good."""
        if self.count > 1 and device.type == "cuda":
            torch.cuda.synchronize(device)
        self.wait_for_all()

    @contextlib.contextmanager
    def first_then_rest(self) -> Iterator[None]:
        if not self.first:
            self.wait_for_all()
        yield
        if self.first:
            self.wait_for_all()


def join_ranks(device_type: str, meeting_file: Path) -> tuple[Ranks, torch.device]:
    """Join the group that torchrun started, if it did, and take this rank's device."""
    rank, local_rank = int(os.environ.get("RANK", 0)), int(os.environ.get("LOCAL_RANK", 0))
    count = int(os.environ.get("WORLD_SIZE", 1))
    device = torch.device("cuda", local_rank) if device_type == "cuda" else torch.device(device_type)
    if device_type == "cuda":
        torch.cuda.set_device(device)
    if count == 1:
        return Ranks(), device
    backend = "cpu:gloo,cuda:nccl" if device_type == "cuda" else "gloo"
    # Ranks on several workers meet at torchrun's own store.
    store = dist.FileStore(str(meeting_file), count) if count == int(os.environ["LOCAL_WORLD_SIZE"]) else None
    dist.init_process_group(backend, store=store, rank=rank, world_size=count)
    return Ranks(rank, count, dist.new_group(backend="gloo", timeout=PATIENCE), local_rank), device


@contextlib.contextmanager
def lost_peers() -> Iterator[None]:
    """A rank that has gone is no fault of the job. gloo raises a plain RuntimeError, with its source file's name."""
    try:
        yield
    except (RuntimeError, CheckpointException) as error:
        if isinstance(error, dist.DistError) or "gloo/transport" in str(error):
            raise TransientError("It lost touch with another of its processes.") from error
        raise
