"""The DiT's blocks for inference on a CPU, where they are nearly all of the work. They compute in fp32."""

import torch
from f5_tts.model import DiT
from f5_tts.model.modules import DiTBlock
from torch import Tensor, nn
from torch.nn import functional as F

from voxtune_common.networks.cpu_linear import PREFERS_ONEDNN, onednn_product
from voxtune_common.networks.modulation import modulate

# This many attention scores stay in the processor's cache from their product to their softmax.
SCORES_AT_ONCE = 2**20


class CpuBlock(nn.Module):
    """Has an official block's layers and takes its arguments, for rows without padding."""

    def __init__(self, block: DiTBlock, through_onednn: bool = PREFERS_ONEDNN) -> None:
        super().__init__()
        self._through_onednn = through_onednn
        self.attn_norm, self.attn, self.ff = block.attn_norm, block.attn, block.ff

    def forward(self, stream: Tensor, time: Tensor, mask: None, rope: tuple[Tensor, float]) -> Tensor:
        """stream: [rows, frames, width]. time: [rows, width]."""
        # The position convolution leaves the stream transposed in memory, and every block would pay for that.
        stream = stream.contiguous()
        shift, scale, gate, ff_shift, ff_scale, ff_gate = self.attn_norm.linear(F.silu(time))[:, None].chunk(6, dim=2)
        stream = torch.addcmul(stream, gate, self._attend(modulate(stream, shift, scale), rope[0]))
        return stream.addcmul_(ff_gate, self.ff(modulate(stream, ff_shift, ff_scale)))

    def _attend(self, states: Tensor, angles: Tensor) -> Tensor:
        """angles: [1, frames, head width], the same for the two channels of a pair."""
        attention, angles = self.attn, angles[:, :, None, ::2]
        layers = attention.to_q, attention.to_k, attention.to_v
        queries, keys, values = (layer(states).unflatten(2, (attention.heads, -1)) for layer in layers)
        turns = torch.polar(torch.ones_like(angles), angles)
        for heads in (queries, keys):
            torch.view_as_complex(heads[:, :, : attention.processor.pe_attn_head].unflatten(3, (-1, 2))).mul_(turns)
        attend = _onednn_attention if self._through_onednn else _attention
        attended: Tensor = attention.to_out[0](attend(queries, keys, values).flatten(2))
        return attended


def _attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """All are [rows, frames, heads, head width]."""
    queries, keys, values = (each.transpose(1, 2) for each in (queries, keys, values))
    return F.scaled_dot_product_attention(queries, keys, values).transpose(1, 2)


def _onednn_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """The same, where torch's own would multiply with MKL."""
    _, frames, _, width = queries.shape
    result, count = torch.empty_like(queries), max(1, SCORES_AT_ONCE // frames)
    for row in zip(queries, keys, values, result, strict=True):
        for query, key, value, out in zip(*(each.unbind(dim=1) for each in row), strict=True):
            # oneDNN is fastest when its second factor is stored as it is multiplied.
            query, key, value = query * width**-0.5, key.T.contiguous().T, value.contiguous().T
            for some, place in zip(query.split(count), out.split(count), strict=True):
                scores = onednn_product(some, key)
                place.copy_(onednn_product(torch.softmax(scores, dim=1, out=scores), value))
    return result


def speed_up_blocks(transformer: nn.Module) -> None:
    """Call it once the network is on its device. It can then speak, but not train."""
    if isinstance(transformer, DiT) and transformer.proj_out.weight.is_cpu:
        for number, block in enumerate(transformer.transformer_blocks):
            if block.attn.q_norm is None:
                transformer.transformer_blocks[number] = CpuBlock(block)
