"""Answers, in the driver's place, what torch and its callers ask of CUDA."""

import atexit
import contextlib
import ctypes
import sys
import threading
from types import SimpleNamespace
from typing import Any

import torch
import torch._dynamo  # It lists torch.cuda's functions as it loads, so it must come before the pose.
from torch import Tensor
from torch.optim.optimizer import _foreach_supported_types as optimizers_foreach_types
from torch.utils._foreach_utils import _foreach_supported_types as foreach_types

from harness.posing import Card, kernels, streams
from harness.posing.state import device
from harness.posing.tensors import PosedTensor, Posing

# In the table of virtual functions of torch 2.11's CUDAHooks, which has two words before its first slot.
HAS_PRIMARY_CONTEXT, TABLE_WORDS, HEADER_WORDS = 4, 80, 2
# C++ points into these until Python ends.
_kept: list[object] = []


def install(card: Card) -> None:
    """From here on this process, in all its threads to come, has this card as cuda:0."""
    device.memory.limit = card.memory_bytes
    _claim_a_context()
    torch._C._ensureCUDADeviceGuardSet()
    torch._C._set_only_lift_cpu_tensors(True)
    torch._C._cuda_endAllocateToPool = torch._C._cuda_releasePool = _nothing
    torch.autograd.set_multithreading_enabled(False)
    torch.__future__.set_swap_module_params_on_conversion(True)
    torch.backends.cudnn.enabled = False
    vars(torch.cuda).update(_card_answers(card) | _memory_answers(card) | _generator_answers() | _stream_answers())
    torch.nn.functional.scaled_dot_product_attention = kernels.attention
    Tensor.pin_memory = _pin_memory
    # A view of a tensor's subclass cannot be made in inference mode, so that becomes plain no_grad.
    torch.inference_mode.__enter__, torch.inference_mode.__exit__ = torch.no_grad.__enter__, torch.no_grad.__exit__
    optimizers_foreach_types.append(PosedTensor)
    foreach_types.append(PosedTensor)
    Posing().__enter__()
    threading.setprofile(_pose_in_this_thread)


def _pose_in_this_thread(*_: object) -> None:
    sys.setprofile(None)
    torch._C._set_only_lift_cpu_tensors(True)
    torch.autograd.set_multithreading_enabled(False)
    Posing().__enter__()


def _claim_a_context() -> None:
    """The autograd engine asks the driver, from C++, whether cuda:0 has a context."""
    get_hooks = ctypes.CDLL(f"{torch.__path__[0]}/lib/libtorch_cpu.so")._ZN2at6detail12getCUDAHooksEv
    get_hooks.restype = ctypes.c_void_p
    pointer, word = ctypes.c_void_p.from_address(get_hooks()), ctypes.sizeof(ctypes.c_void_p)
    original = ctypes.string_at(pointer.value - HEADER_WORDS * word, TABLE_WORDS * word)
    table = (ctypes.c_void_p * TABLE_WORDS).from_buffer_copy(original)
    answer = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_int8)(lambda *_: True)
    table[HEADER_WORDS + HAS_PRIMARY_CONTEXT] = ctypes.cast(answer, ctypes.c_void_p)
    # Python frees the copy as it ends, and torch calls the hooks' destructor after that.
    atexit.register(setattr, pointer, "value", pointer.value)
    pointer.value = ctypes.addressof(table) + HEADER_WORDS * word
    _kept.extend((table, answer))


def _card_answers(card: Card) -> dict[str, Any]:
    major, minor = card.capability
    properties = SimpleNamespace(name=card.name, total_memory=card.memory_bytes, major=major, minor=minor, uuid="0")
    return {
        "_lazy_init": _nothing,
        "set_device": _nothing,
        "device": lambda _: contextlib.nullcontext(),
        "is_available": lambda: True,
        "is_bf16_supported": lambda including_emulation=True: including_emulation or major >= 8,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "get_device_name": lambda *_: card.name,
        "get_device_capability": lambda *_: card.capability,
        "get_device_properties": lambda *_: properties,
    }


def _memory_answers(card: Card) -> dict[str, Any]:
    memory = device.memory
    return {
        "empty_cache": _nothing,
        "mem_get_info": lambda *_: (card.memory_bytes - memory.used, card.memory_bytes),
        "set_per_process_memory_fraction": lambda share, *_: setattr(memory, "limit", share * card.memory_bytes),
        "reset_peak_memory_stats": lambda *_: setattr(memory, "peak", memory.used),
        **dict.fromkeys(("memory_allocated", "memory_reserved"), lambda *_: memory.used),
        **dict.fromkeys(("max_memory_allocated", "max_memory_reserved"), lambda *_: memory.peak),
    }


def _generator_answers() -> dict[str, Any]:
    generator = device.generator
    return {
        "default_generators": (generator,),
        "manual_seed": generator.manual_seed,
        "manual_seed_all": generator.manual_seed,
        "get_rng_state": lambda *_, **__: generator.state.get_state(),
        "set_rng_state": lambda state, *_, **__: generator.state.set_state(state),
    }


def _stream_answers() -> dict[str, Any]:
    return {
        "synchronize": streams.synchronize,
        "Event": streams.Event,
        "Stream": streams.Stream,
        "stream": streams.on_stream,
        "default_stream": lambda *_: streams.entered[0],
        "current_stream": lambda *_: streams.entered[-1],
        "CUDAGraph": streams.Graph,
        "graph": streams.capturing,
        "graph_pool_handle": lambda: (0, 1),
        "is_current_stream_capturing": lambda: device.log is not None,
    }


def _pin_memory(tensor: Tensor, *_: object) -> Tensor:
    device.pin()
    return tensor


def _nothing(*_: object, **__: object) -> None:
    pass
