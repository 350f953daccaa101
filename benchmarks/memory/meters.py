"""Two ways to learn a step's peak memory: ask a GPU's allocator, or count live tensors without computing them."""

import contextlib
import weakref
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, Protocol

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.autograd.graph import _engine_run_backward
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from voxtune_common.networks.cpu_linear import as_on_a_gpu

aten = torch.ops.aten
# CUDA's autocast runs these in fp32 and then casts the result for the next product. The CPU's leaves them in half.
_WIDENED_ON_CUDA = {aten._softmax.default, aten._log_softmax.default, aten.native_layer_norm.default}
# While a network is built, tensors up to this size are really computed, since its constructor may read them.
_TABLE_ELEMENTS = 1 << 17

# Makes an operation's result from its arguments.
Maker = Callable[[Any, Any], Any]


class Meter(Protocol):
    device: torch.device
    gpu_name: str

    def watching(self, *, updating: bool = False) -> contextlib.AbstractContextManager[None]: ...

    def live_bytes(self) -> int: ...

    def take_peak_bytes(self) -> int:
        """The most that was live since the last call."""


class CudaMeter:
    def __init__(self) -> None:
        self.device = torch.device("cuda", torch.cuda.current_device())
        self.gpu_name = torch.cuda.get_device_name()

    def watching(self, *, updating: bool = False) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def live_bytes(self) -> int:
        return torch.cuda.memory_allocated()

    def take_peak_bytes(self) -> int:
        peak = torch.cuda.max_memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        return peak


class CountingMeter(TorchDispatchMode):
    """Adds up the storages that operations return, until each is freed. It sees no workspaces or fragmentation.

    Unless `compute` is set, results hold rubbish, as will any cache that the network fills: use a process of its own.
    """

    device = torch.device("cpu")
    gpu_name = ""

    def __init__(self, *, compute: bool = False) -> None:
        super().__init__()
        self._compute, self._updating = compute, False
        self._hollow = _HollowResults()
        self._seen: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()
        self._live = self._peak = 0
        self.saw_unfused_attention = False
        """The count is then above what a GPU takes."""

    @contextlib.contextmanager
    def watching(self, *, updating: bool = False) -> Iterator[None]:
        self._updating = updating
        with self, as_on_a_gpu(), _WithoutAttentionDropout() if updating else contextlib.nullcontext():
            yield

    def live_bytes(self) -> int:
        return self._live

    def take_peak_bytes(self) -> int:
        peak, self._peak = self._peak, self._live
        return peak

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = self._result(operation, args, kwargs or {})
        self.saw_unfused_attention |= operation is aten._safe_softmax.default
        for tensor in result if isinstance(result, tuple | list) else (result,):
            if isinstance(tensor, Tensor) and (storage := tensor.untyped_storage()) not in self._seen:
                widened = operation in _WIDENED_ON_CUDA and tensor.element_size() == 2
                size = storage.nbytes() * (3 if widened else 1)
                self._seen.add(storage)
                weakref.finalize(storage, self._release, size)
                self._live += size
        self._peak = max(self._peak, self._live)
        return result

    def _result(self, operation: Any, args: Any, kwargs: Any) -> Any:
        if self._compute or operation.is_view or operation.namespace != "aten":
            return operation(*args, **kwargs)
        if not self._updating and all(each.numel() <= _TABLE_ELEMENTS for each in _tensors(args)):
            return operation(*args, **kwargs)
        if operation is aten._local_scalar_dense.default:
            return args[0].dtype is torch.bool or 1  # An unfused optimizer asks whether the gradients are finite.
        return self._hollow.of(operation, args, kwargs)

    def _release(self, size: int) -> None:
        self._live -= size


class _WithoutAttentionDropout(TorchFunctionMode):
    """A GPU's fused attention has dropout at no cost. The CPU's has none, and would give way to whole matrices."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function is torch.nn.functional.scaled_dot_product_attention:
            return function(*args[:4], **{**kwargs, **dict(zip(["is_causal"], args[5:], strict=False)), "dropout_p": 0})
        if function is Tensor.backward:
            # A mode is off inside the call that it handles, but recomputed blocks must run as they did before.
            seeds = (torch.ones_like(args[0]),)
            with self:
                return _engine_run_backward(args, seeds, False, False, (), allow_unreachable=True, accumulate_grad=True)
        return function(*args, **kwargs)


class _HollowResults:
    """Results of the right shape whose pages are never touched, so that a model of any size takes no real memory.

    Fake tensors give the shapes, once for each kind of call. Running the whole step on them is several times slower.
    """

    def __init__(self) -> None:
        self._fake = FakeTensorMode()
        self._makers: dict[Hashable, Maker] = {}

    def of(self, operation: Any, args: Any, kwargs: Any) -> Any:
        key = operation, _signature(args), tuple(kwargs), _signature(tuple(kwargs.values()))
        if key not in self._makers:
            self._makers[key] = self._learn(operation, args, kwargs)
        return self._makers[key](args, kwargs)

    def _learn(self, operation: Any, args: Any, kwargs: Any) -> Maker:
        def really(args: Any, kwargs: Any) -> Any:
            return operation(*args, **kwargs)

        if torch.Tag.inplace_view in operation.tags:
            return really
        if operation._schema.is_mutable and not operation._schema.returns:
            return lambda args, kwargs: None
        if operation._schema.name.endswith("_"):
            return lambda args, kwargs: args[0]
        with self._fake:
            fake_args, fake_kwargs = tree_map_only(Tensor, lambda each: _blank(each)(), (args, kwargs))
            result = operation(*fake_args, **fake_kwargs)
        given = {each.untyped_storage() for each in _tensors((fake_args, fake_kwargs))}
        if any(each.untyped_storage() in given for each in _tensors(result)):
            return really  # A view that its schema does not declare.
        if not isinstance(result, tuple | list):
            blank = _blank(result)
            return lambda args, kwargs: blank()
        blanks = [_blank(each) for each in result]
        return lambda args, kwargs: tuple(blank() for blank in blanks)


def _tensors(values: Any) -> list[Tensor]:
    return [value for value in tree_leaves(values) if isinstance(value, Tensor)]


def _blank(value: Any) -> Callable[[], Any]:
    if isinstance(value, Tensor):
        return partial(torch.empty_strided, value.shape, value.stride(), dtype=value.dtype)
    return lambda: value


def _signature(value: Any) -> Hashable:
    if isinstance(value, Tensor):
        return value.shape, value.stride(), value.dtype
    if isinstance(value, tuple | list):
        return tuple(map(_signature, value))
    return type(value).__name__, value
