"""Applies recomputation, DDP and FSDP2 from outside, to networks written for one device."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel


def recompute(blocks: Sequence[nn.Module]) -> None:
    # This form hooks the block where it is, and so no tensor's name changes.
    from torch.distributed._composable import checkpoint

    for block in blocks:
        checkpoint(block)


def replicate(root: nn.Module) -> nn.Module:
    return DistributedDataParallel(root, broadcast_buffers=False, gradient_as_bucket_view=True)


def shard(root: nn.Module, blocks: Sequence[nn.Module], device: torch.device, ranks: int) -> None:
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    mesh = init_device_mesh(device.type, (ranks,))
    for module in (*blocks, root):
        fully_shard(module, mesh=mesh)


@contextlib.contextmanager
def accumulating(root: nn.Module, last_micro_batch: bool) -> Iterator[None]:
    """DDP exchanges gradients once an update. FSDP2 does it for every micro-batch, or it would hold them whole."""
    held_back = isinstance(root, DistributedDataParallel) and not last_micro_batch
    with root.no_sync() if held_back else contextlib.nullcontext():  # type: ignore[operator]
        yield


def whole(tensor: Any) -> Tensor:
    """Every rank must call this together for a sharded tensor."""
    return tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor


def local_part(tensor: Any) -> Tensor:
    return tensor._local_tensor if hasattr(tensor, "full_tensor") else tensor


def in_place_of(tensor: Any, part: Tensor) -> Tensor:
    """`part` as this rank's shard of a tensor like that one, whichever device it is on."""
    return type(tensor)(part, tensor._spec, requires_grad=False) if hasattr(tensor, "full_tensor") else part
