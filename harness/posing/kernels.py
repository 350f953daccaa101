"""Computes on the CPU what CUDA's kernels would, where the two differ."""

from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention as cpu_attention

from harness.operator_log import map_tensors
from harness.posing.state import device

aten = torch.ops.aten
PRODUCTS = {
    *(aten.convolution.default, aten.convolution_backward.default),
    *(aten.mm.default, aten.bmm.default, aten.addmm.default),
}
SOFTMAXES = {aten._softmax.default, aten._log_softmax.default}
SOFTMAX_GRADIENTS = {aten._softmax_backward_data.default, aten._log_softmax_backward_data.default}


@cache
def draws(operator: Any) -> bool:
    return torch.Tag.nondeterministic_seeded in operator.tags


def compute(operator: Any, generator: torch.Generator, /, *args: Any, **kwargs: Any) -> Any:
    if operator in PRODUCTS:
        return _product(operator, args, kwargs)
    if draws(operator):
        return _draw(operator, generator, args, kwargs)
    # Only CUDA takes a softmax of half precision straight to fp32.
    if operator in SOFTMAXES and args[2]:
        return operator(args[0].float(), args[1], False)
    if operator in SOFTMAX_GRADIENTS:
        return operator(*args[:3], args[0].dtype).to(args[3])
    if operator is aten._thnn_fused_gru_cell.default:
        return _gru_cell(*args)
    return operator(*args, **kwargs)


def _product(operator: Any, args: Any, kwargs: Any) -> Any:
    """A CPU's half-precision kernels are slow. A GPU adds up in fp32 and rounds once, and so does this."""
    dtype = args[0].dtype
    device.products[dtype] += 1
    if dtype not in (torch.float16, torch.bfloat16):
        return operator(*args, **kwargs)
    if len(types := {each.dtype for each in args if isinstance(each, Tensor)}) > 1:
        raise RuntimeError(f"{operator} was given {types}")
    result = operator(*(each.float() if isinstance(each, Tensor) else each for each in args), **kwargs)
    return map_tensors(lambda each: each.to(dtype), result)


def _draw(operator: Any, generator: torch.Generator, args: Any, kwargs: Any) -> Any:
    """Not every operator takes a generator, so the host's lends its place."""
    hosts = torch.get_rng_state()
    torch.set_rng_state(generator.get_state())
    try:
        return operator(*args, **kwargs)
    finally:
        generator.set_state(torch.get_rng_state())
        torch.set_rng_state(hosts)


def _gru_cell(
    inputs: Tensor, hidden: Tensor, previous: Tensor, input_bias: Tensor, hidden_bias: Tensor
) -> tuple[Tensor, Tensor]:
    input_reset, input_update, input_new = (inputs + input_bias).chunk(3, 1)
    hidden_reset, hidden_update, hidden_new = (hidden + hidden_bias).chunk(3, 1)
    candidate = (input_new + (input_reset + hidden_reset).sigmoid() * hidden_new).tanh()
    workspace = previous.new_empty(len(previous), 5 * previous.shape[1])
    return candidate + (input_update + hidden_update).sigmoid() * (previous - candidate), workspace


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    **options: Any,
) -> Tensor:
    """torch would ask the driver which kernel to choose."""
    if not query.is_cuda:
        return cpu_attention(query, key, value, attn_mask, dropout_p, is_causal, **options)
    if torch.is_autocast_enabled("cuda"):
        half = torch.get_autocast_dtype("cuda")
        query, key, value = query.to(half), key.to(half), value.to(half)
        if attn_mask is not None and attn_mask.is_floating_point():
            attn_mask = attn_mask.to(half)
    if not query.dtype == key.dtype == value.dtype:
        raise RuntimeError("Expected query, key, and value to have the same dtype")
    if attn_mask is not None and attn_mask.dtype is torch.bool:
        attn_mask = torch.where(attn_mask, 0.0, -torch.inf).to(query.dtype)
    with torch.autocast("cuda", enabled=False):
        return aten._scaled_dot_product_attention_math(query, key, value, attn_mask, dropout_p, is_causal, **options)[0]
