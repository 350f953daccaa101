"""Sees what an update does that a CUDA graph cannot hold, on any device, and how much arithmetic it has."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

aten = torch.ops.aten
# On a CPU these reach no operator.
_READERS = {Tensor.tolist, Tensor.numpy, Tensor.cpu, Tensor.__array__}
_INDEXING = {aten.index.Tensor, aten.index_put.default, aten.index_put_.default}
# torch counts only the GPU's kernels, as this many matrix products.
_ATTENTION_PRODUCTS = {
    aten._scaled_dot_product_flash_attention_for_cpu.default: 2,
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default: 5,
}


class Watch(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.host_reads: Counter[str] = Counter()
        # Tensors made from Python's numbers, each of which a GPU would be sent from the host.
        self.host_writes = 0
        self.flop = 0

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with self, _Readers(self.host_reads):
            yield

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = operation(*args, **kwargs or {})
        if _reads_values(operation, args, kwargs or {}):
            self.host_reads[str(operation)] += 1
        self.host_writes += operation is aten.lift_fresh.default and result.ndim > 0
        if operation is aten.convolution_backward.default:
            # Each gradient is the forward pass's work again. torch's own count forgets the groups.
            gradient, signal, kernel, transposed, wanted = *args[:3], args[7], args[10]
            self.flop += 2 * (signal if transposed else gradient).numel() * kernel.shape[1:].numel() * sum(wanted[:2])
        elif operation.name() == "mkldnn::_linear_pointwise":
            self.flop += 2 * result.numel() * args[0].shape[-1]
        elif products := _ATTENTION_PRODUCTS.get(operation):
            queries, keys = args[:2] if products == 2 else args[1:3]
            self.flop += 2 * products * queries.numel() * keys.shape[2]
        elif count := flop_registry.get(operation.overloadpacket):
            self.flop += count(*args, **kwargs or {}, out_val=result)
        return result


def _reads_values(operation: Any, args: Any, kwargs: Any) -> bool:
    """Whether the host must see values: for a number that it returns, or for the shape of its result."""
    if operation in _INDEXING:
        return any(index is not None and index.dtype is torch.bool for index in args[1])
    shaped_by_values = torch.Tag.dynamic_output_shape in operation.tags and kwargs.get("output_size") is None
    return shaped_by_values or torch.Tag.data_dependent_output in operation.tags


class _Readers(TorchFunctionMode):
    def __init__(self, seen: Counter[str]) -> None:
        super().__init__()
        self._seen = seen

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in _READERS:
            self._seen[function.__name__] += 1
        return function(*args, **kwargs or {})
