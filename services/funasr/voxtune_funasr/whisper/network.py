"""Whisper's network, under the tensor names that transformers uses.

It computes what the stock model computes. It is written out here for three things that the stock forward does not
offer: an encoder that takes a window shorter than 30 s, cross-attention that does not project the audio, and a step
with no host reads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from voxtune_common.networks.cpu_linear import linear
from voxtune_funasr.whisper.bases import Dimensions


@dataclass
class Past:
    """One decoder layer's keys and values for the tokens decoded so far: [batch, heads, tokens, head width]."""

    keys: Tensor | None = None
    values: Tensor | None = None

    def extend(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        if self.keys is not None and self.values is not None:
            keys, values = torch.cat([self.keys, keys], dim=2), torch.cat([self.values, values], dim=2)
        self.keys, self.values = keys, values
        return keys, values

    def keep(self, rows: list[int]) -> None:
        if self.keys is not None and self.values is not None:
            self.keys, self.values = self.keys[rows], self.values[rows]


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.q_proj = nn.Linear(width, width)
        self.k_proj = nn.Linear(width, width, bias=False)
        self.v_proj = nn.Linear(width, width)
        self.out_proj = nn.Linear(width, width)

    def forward(self, states: Tensor, source: Tensor, causal: bool = False, past: Past | None = None) -> Tensor:
        """Attend from states [batch, queries, width] to source [batch, positions, width]."""
        queries, keys, values = map(self.by_head, (self.q_proj(states), self.k_proj(source), self.v_proj(source)))
        if past is not None:
            keys, values = past.extend(keys, values)
        # After the prompt, decoding asks one query at a time, and that one may see everything.
        causal = causal and (past is None or states.size(1) > 1)
        mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=causal)
        return self.out_proj(mixed.transpose(1, 2).flatten(2))

    def by_head(self, states: Tensor) -> Tensor:
        return states.unflatten(2, (self.heads, -1)).transpose(1, 2)

    def folded(self, states: Tensor, source: Tensor) -> Tensor:
        """`forward` with its products regrouped, so that the key and value projections act on the few queries.

        q·(Ks) = (Kᵀq)·s, and a weighted mean of Vs + b is V(mean of s) + b. This is less work while there are fewer
        queries than a head is wide, and decoding needs no cache of projected audio.
        """
        queries = self.by_head(self.q_proj(states))
        to_keys, to_values = (layer.weight.unflatten(0, (self.heads, -1)) for layer in (self.k_proj, self.v_proj))
        probes = torch.einsum("bhqd,hdw->bhqw", queries * queries.size(-1) ** -0.5, to_keys).flatten(1, 2)
        means = (probes @ source.mT).softmax(dim=-1) @ source
        mixed = torch.einsum("bhqw,hdw->bqhd", means.unflatten(1, (self.heads, -1)), to_values)
        return self.out_proj(mixed.flatten(2) + self.v_proj.bias)


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, inner: int) -> None:
        super().__init__()
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.self_attn = Attention(width, heads)
        self.final_layer_norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, inner)
        self.fc2 = nn.Linear(inner, width)

    def forward(self, states: Tensor) -> Tensor:
        normed = self.self_attn_layer_norm(states)
        states = states + self.self_attn(normed, normed)
        return states + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(states))))


class DecoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, inner: int) -> None:
        super().__init__()
        self.head_width = width // heads
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.self_attn = Attention(width, heads)
        self.encoder_attn_layer_norm = nn.LayerNorm(width)
        self.encoder_attn = Attention(width, heads)
        self.final_layer_norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, inner)
        self.fc2 = nn.Linear(inner, width)

    def forward(self, states: Tensor, audio: Tensor, past: Past | None = None) -> Tensor:
        normed = self.self_attn_layer_norm(states)
        states = states + self.self_attn(normed, normed, causal=True, past=past)
        cross_attention = self.encoder_attn.folded if states.size(1) <= self.head_width else self.encoder_attn
        states = states + cross_attention(self.encoder_attn_layer_norm(states), audio)
        return states + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(states))))

    def attention_scores(self, states: Tensor, audio: Tensor, heads: list[int]) -> Tensor:
        """Of these heads of the cross-attention, before the softmax: [batch, heads, tokens, positions]."""
        normed, cross = self.self_attn_layer_norm(states), self.encoder_attn
        normed = self.encoder_attn_layer_norm(states + self.self_attn(normed, normed, causal=True))
        queries, keys = (cross.by_head(each)[:, heads] for each in (cross.q_proj(normed), cross.k_proj(audio)))
        return queries @ keys.mT * self.head_width**-0.5


def _embedding(count: int, width: int) -> nn.Embedding:
    weight = torch.empty(count, width)
    # On the meta device, a normal draw would import torch's compiler, which takes longer than all the rest of loading.
    return nn.Embedding(count, width, _weight=weight if weight.is_meta else weight.normal_())


class Encoder(nn.Module):
    def __init__(self, size: Dimensions) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(size.num_mel_bins, size.d_model, kernel_size=3, padding=1)
        self.conv2 = nn.Conv1d(size.d_model, size.d_model, kernel_size=3, padding=1, stride=2)
        self.embed_positions = _embedding(size.max_source_positions, size.d_model)
        self.layers = nn.ModuleList(
            EncoderLayer(size.d_model, size.encoder_attention_heads, size.encoder_ffn_dim)
            for _ in range(size.encoder_layers)
        )
        self.layer_norm = nn.LayerNorm(size.d_model)

    def forward(self, mel: Tensor) -> Tensor:
        """[batch, bins, frames] to [batch, frames / 2, width]."""
        states = functional.gelu(self.conv2(functional.gelu(self.conv1(mel)))).mT
        states = (states + self.embed_positions.weight[: states.size(1)]).contiguous()
        for layer in self.layers:
            states = layer(states)
        return self.layer_norm(states)


class Decoder(nn.Module):
    def __init__(self, size: Dimensions) -> None:
        super().__init__()
        self.embed_tokens = _embedding(size.vocab_size, size.d_model)
        self.embed_positions = _embedding(size.max_target_positions, size.d_model)
        self.layers = nn.ModuleList(
            DecoderLayer(size.d_model, size.decoder_attention_heads, size.decoder_ffn_dim)
            for _ in range(size.decoder_layers)
        )
        self.layer_norm = nn.LayerNorm(size.d_model)

    def forward(self, tokens: Tensor, audio: Tensor, pasts: list[Past] | None = None, start: int = 0) -> Tensor:
        """States [batch, tokens, width] for tokens that stand at position `start` and after."""
        states = self.embed_tokens(tokens) + self.embed_positions.weight[start : start + tokens.size(1)]
        for index, layer in enumerate(self.layers):
            states = layer(states, audio, pasts[index] if pasts else None)
        return self.layer_norm(states)

    def attending(self, tokens: Tensor, audio: Tensor, heads: Sequence[tuple[int, int]]) -> tuple[Tensor, Tensor]:
        """What `forward` gives, and the attention scores of these layers' heads."""
        states, scores = self.embed_tokens(tokens) + self.embed_positions.weight[: tokens.size(1)], []
        for index, layer in enumerate(self.layers):
            if own := [head for of_layer, head in heads if of_layer == index]:
                scores.append(cast(DecoderLayer, layer).attention_scores(states, audio, own))
            states = layer(states, audio)
        return self.layer_norm(states), torch.cat(scores, dim=1)

    def logits(self, states: Tensor) -> Tensor:
        # Given a strided slice, torch would go through the whole vocabulary once for each row.
        return linear(states.contiguous(), self.embed_tokens.weight)


class Whisper(nn.Module):
    def __init__(self, size: Dimensions) -> None:
        super().__init__()
        self.size = size
        self.encoder = Encoder(size)
        self.decoder = Decoder(size)

    def forward(self, tokens: Tensor, audio: Tensor, encoded: bool, skip: int) -> Tensor:
        """Logits for the token after each of `tokens` but the first `skip`. `audio` is a log-mel unless `encoded`."""
        states = self.decoder(tokens, audio if encoded else self.encoder(audio))
        return self.decoder.logits(states[:, skip:])

    @classmethod
    def empty(cls, size: Dimensions) -> "Whisper":
        """With shapes but no storage, since drawing weights that are about to be replaced takes seconds."""
        with torch.device("meta"):
            return cls(size)
