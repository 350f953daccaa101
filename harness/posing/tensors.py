"""Tensors that report cuda:0 and keep their values on the CPU, and CUDA's rules for operators on them."""

import math
from functools import cache, partial
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing

from harness.operator_log import map_tensors, tensors_in
from harness.posing.kernels import compute, draws
from harness.posing.state import CPU, GPU, device

aten = torch.ops.aten
COPYING = {aten._to_copy.default, aten.copy_.default}
INDEXING = {aten.index.Tensor, aten.index_put.default, aten.index_put_.default, aten._index_put_impl_.default}
READING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
# Operators with these in their names take only the shape or the type of a tensor on another device.
BY_EXAMPLE = ("_like", "new_", "shallow")


class PosedTensor(Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    held: Tensor

    @staticmethod
    def __new__(cls, held: Tensor) -> "PosedTensor":
        if not device.log:
            device.memory.count(held)
        layout = held.shape, held.stride(), held.storage_offset()
        posed = Tensor._make_wrapper_subclass(cls, *layout, dtype=held.dtype, device=GPU)
        posed.held = held
        return posed

    @classmethod
    def __torch_dispatch__(cls, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return dispatch(operator, args, kwargs or {})

    def __repr__(self) -> str:
        return f"PosedTensor({self.held})"

    def tolist(self) -> Any:
        device.refuse_in_capture("tolist")
        return self.held.tolist()

    def numpy(self, force: bool = False) -> np.ndarray:
        if not force:
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        device.refuse_in_capture("numpy")
        return self.held.numpy()

    def data_ptr(self) -> int:
        return self.held.data_ptr()

    def untyped_storage(self) -> torch.UntypedStorage:
        return self.held.untyped_storage()

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise RuntimeError("A CUDA tensor was pickled, so the file would need a GPU to load.")


class Posing(TorchDispatchMode):
    """Sees the operators that are given no posed tensor, such as those that make one."""

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return dispatch(operator, args, kwargs or {})


def dispatch(operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    tensors = tensors_in((args, kwargs))
    from_gpu, asked = any(isinstance(each, PosedTensor) for each in tensors), kwargs.get("device")
    to_gpu = from_gpu if asked is None else asked.type == "cuda"
    if kwargs.get("pin_memory"):
        device.pin()
        kwargs = kwargs | {"pin_memory": False}
    if not from_gpu and not to_gpu:
        # CUDA lets this pass, and every replay then has the same numbers.
        if device.log and draws(operator):
            device.capture_faults.append(f"a draw on the host ({operator})")
        return operator(*args, **kwargs)

    device.before_operator(operator)
    on_host = [each for each in tensors if not isinstance(each, PosedTensor) and each.device.type == "cpu"]
    _check(operator, args, kwargs, on_host, from_gpu, to_gpu)
    held_args, held_kwargs = map_tensors(_held, (args, kwargs))
    if asked is not None and to_gpu:
        held_kwargs["device"] = CPU
    kernel = partial(compute, operator, device.generator.state)
    if device.log:
        result = device.log.run(operator, kernel, held_args, held_kwargs)
    else:
        result = kernel(*held_args, **held_kwargs)

    if _changes_layout(operator):
        return return_and_correct_aliasing(operator, args, kwargs, args[0])
    # An operator that works in place returns the very tensor that it was given.
    given = {id(_held(each)): each for each in tensors} if operator._schema.is_mutable else {}
    return map_tensors(
        lambda each: given[id(each)] if id(each) in given else PosedTensor(each) if to_gpu else each, result
    )


def _held(tensor: Tensor) -> Tensor:
    return tensor.held if isinstance(tensor, PosedTensor) else tensor


@cache
def _changes_layout(operator: Any) -> bool:
    return torch.Tag.inplace_view in operator.tags


@cache
def _reads_values(operator: Any) -> bool:
    return not READING.isdisjoint(operator.tags)


def _check(operator: Any, args: Any, kwargs: Any, on_host: list[Tensor], from_gpu: bool, to_gpu: bool) -> None:
    """Raises what CUDA would."""
    mixed = f"Expected all tensors to be on the same device, but found cuda:0 and cpu ({operator})"
    if operator in COPYING:
        if on_host or not to_gpu:
            device.refuse_in_capture(f"a copy between host and device ({operator})")
    elif operator in INDEXING:
        if not isinstance(args[0], PosedTensor):
            raise RuntimeError("indices should be either on cpu or on the same device as the indexed tensor (cpu)")
        if len(args) > 2 and not isinstance(args[2], PosedTensor) and args[2].ndim:
            raise RuntimeError(mixed)
        if on_host or any(index is not None and index.dtype is torch.bool for index in args[1]):
            device.refuse_in_capture(f"indexing by a mask or from the host ({operator})")
    elif from_gpu and any(each.ndim or (operator._schema.is_mutable and each is args[0]) for each in on_host):
        if not any(part in operator._schema.name for part in BY_EXAMPLE):
            raise RuntimeError(mixed)
    elif operator is aten.empty.memory_format:
        device.memory.check_room(math.prod(args[0]) * (kwargs.get("dtype") or torch.float32).itemsize)
    elif _reads_values(operator) and "output_size" not in kwargs:
        device.refuse_in_capture(f"a read of values ({operator})")
    if isinstance(kwargs.get("generator"), torch.Generator):
        raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
