"""Writes and reads all of a stepper's tensors with torch.distributed.checkpoint, on any number of ranks."""

import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
import torch.distributed.checkpoint as dcp
from torch import Tensor

from voxtune_common.training.distributed import Ranks
from voxtune_common.training.step.stepper import Stepper

warnings.filterwarnings("ignore", message="torch.distributed is disabled, unavailable or uninitialized")


def state_of(stepper: Stepper) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The live tensors, and the layout of the optimizers' state, which `read_state` needs.

    An optimizer makes its state as it goes and only for parameters that had a gradient, so a new one cannot tell what
    there is to load.
    """
    tensors, layout = _fixed_tensors(stepper), {}
    for name, _, state in _optimizer_states(stepper):
        layout[name] = {
            key: {"shape": list(value.shape), "dtype": str(value.dtype).removeprefix("torch.")}
            if isinstance(value, Tensor)
            else value
            for key, value in state.items()
        }
        tensors |= {f"optimizer/{name}/{key}": value for key, value in state.items() if isinstance(value, Tensor)}
    return tensors, layout


def write_state(tensors: Mapping[str, Tensor], folder: Path, ranks: Ranks) -> None:
    """Each rank writes a file of its own, and the first an index as well. All are there when this returns."""
    # Copying ahead would use the first GPU, from whichever thread and rank this runs on.
    writer = dcp.FileSystemWriter(folder, sync_files=False, per_thread_copy_ahead=0)
    dcp.save(dict(tensors), storage_writer=writer, process_group=ranks.control, no_dist=ranks.count == 1)


def read_state(stepper: Stepper, folder: Path, layout: dict[str, Any], ranks: Ranks) -> None:
    tensors = _fixed_tensors(stepper)
    for name, parameter, state in _optimizer_states(stepper):
        for key, entry in layout[name].items():
            if not isinstance(entry, dict):
                state[key] = entry
                continue
            if key not in state:
                state[key] = _room_for(parameter, entry["shape"], getattr(torch, entry["dtype"]))
            tensors[f"optimizer/{name}/{key}"] = state[key]
    dcp.load(tensors, checkpoint_id=folder, process_group=ranks.control, no_dist=ranks.count == 1)
    for optimizer in stepper.optimizers.values():
        optimizer.drop_unused_scale()


def _room_for(parameter: Tensor, shape: list[int], dtype: torch.dtype) -> Tensor:
    """A moment is sharded as its parameter is."""
    if shape == list(parameter.shape):
        return torch.empty_like(parameter, dtype=dtype)
    return torch.empty(shape, dtype=dtype, device=parameter.device)


def _fixed_tensors(stepper: Stepper) -> dict[str, Tensor]:
    tensors = {f"weights/{name}": tensor.detach() for name, tensor in stepper.weights.items()}
    tensors |= {f"ema/{name}": tensor for name, tensor in stepper.ema.items()}
    for phase, optimizer in stepper.optimizers.items():
        tensors |= {f"loss_scale/{phase}": optimizer.loss_scale, f"streak/{phase}": optimizer.streak}
    return tensors


def _optimizer_states(stepper: Stepper) -> Iterator[tuple[str, Tensor, dict[str, Any]]]:
    names = {id(tensor): name for name, tensor in stepper.weights.items()}
    for optimizer in stepper.optimizers.values():
        for parameter in optimizer.parameters:
            yield names[id(parameter)], parameter, optimizer.inner.state[parameter]
