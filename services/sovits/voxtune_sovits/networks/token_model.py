"""Stage 1: a transformer that reads phonemes and continues a sequence of 25 Hz semantic tokens."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from voxtune_common.networks.cpu_linear import is_plain, linear
from voxtune_sovits.architecture import END_TOKEN, TokenModelConfig

# oneDNN compiles and keeps a kernel for each new length, so trimming leaves few of them.
LENGTH_STEP = 8


@dataclass(frozen=True)
class Sequences:
    """Each row is its phonemes, at once followed by its tokens, and then padding.

    With all padding at the end, a batch has one length to bucket by, and the causal mask alone hides the padding.
    A row therefore gives the same result in any batch.
    """

    ids: Tensor  # [batch, positions]
    bert: Tensor  # [batch, positions, bert width], or [batch, 1, bert width] of zeros where no row is Chinese
    phoneme_counts: Tensor  # [batch]
    token_counts: Tensor  # [batch]

    def trimmed(self) -> "Sequences":
        """Without the padding that all the rows have. It reads the lengths back, which a graph cannot do."""
        width = LENGTH_STEP * math.ceil(int((self.phoneme_counts + self.token_counts).max()) / LENGTH_STEP)
        return replace(self, ids=self.ids[:, :width], bert=self.bert[:, :width])


class KeyValueCache:
    """One layer's keys and values for the positions so far, in a buffer that is allocated once."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._length = 0
        self._buffer: Tensor | None = None

    def extend(self, keys_and_values: Tensor) -> Tensor:
        """Append [2, batch, heads, positions, head width] and return all that is held."""
        if self._buffer is None:
            *leading, _, head_width = keys_and_values.shape
            self._buffer = keys_and_values.new_empty(*leading, self._capacity, head_width)
        start, self._length = self._length, self._length + keys_and_values.shape[3]
        self._buffer[:, :, :, start : self._length] = keys_and_values
        return self._buffer[:, :, :, : self._length]


class SelfAttention(nn.Module):
    def __init__(self, config: TokenModelConfig) -> None:
        super().__init__()
        self.heads, self.dropout = config.heads, nn.Dropout(config.dropout)
        self.in_proj_weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(3 * config.width, config.width)))
        self.in_proj_bias = nn.Parameter(torch.zeros(3 * config.width))
        self.out_proj = nn.Linear(config.width, config.width)
        self.in_proj: nn.Module | None = None

    def split_off_projection(self) -> None:
        layer = nn.Linear(self.in_proj_weight.shape[1], len(self.in_proj_weight), device="meta")
        layer.weight, layer.bias, self.in_proj = self.in_proj_weight, self.in_proj_bias, layer
        del self.in_proj_weight, self.in_proj_bias

    def forward(self, hidden: Tensor, mask: Tensor | None, cache: KeyValueCache | None) -> Tensor:
        projected = self.in_proj(hidden) if self.in_proj else linear(hidden, self.in_proj_weight, self.in_proj_bias)
        projected = projected.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        query, key, value = projected.unbind()
        if cache is not None:
            key, value = cache.extend(projected[1:]).unbind()
        rate = self.dropout.p if self.training else 0.0
        if rate and mask is not None and is_plain(hidden):
            # A CPU has no fused attention with dropout, and written out it can have the faster dropout layer.
            scores = (query * query.shape[3] ** -0.5 @ key.mT).add_(mask)
            attended = self.dropout(scores.softmax(dim=3)) @ value
        else:
            attended = F.scaled_dot_product_attention(query, key, value, mask, rate)
        return self.out_proj(attended.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    def __init__(self, config: TokenModelConfig) -> None:
        super().__init__()
        self.self_attn = SelfAttention(config)
        self.linear1 = nn.Linear(config.width, 4 * config.width)
        self.linear2 = nn.Linear(4 * config.width, config.width)
        self.norm1 = nn.LayerNorm(config.width)
        self.norm2 = nn.LayerNorm(config.width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, hidden: Tensor, mask: Tensor | None, cache: KeyValueCache | None = None) -> Tensor:
        hidden = self.norm1(hidden + self.dropout(self.self_attn(hidden, mask, cache)))
        return self.norm2(hidden + self.dropout(self.linear2(self.dropout(F.relu(self.linear1(hidden))))))


class Embedding(nn.Module):
    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.word_embeddings = nn.Embedding(count, width)

    def forward(self, ids: Tensor) -> Tensor:
        return self.word_embeddings(ids)


class Position(nn.Module):
    """Sinusoids with a learned strength: sines on the even channels and cosines on the odd ones."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.alpha = nn.Parameter(torch.ones(1))

    def forward(self, positions: Tensor) -> Tensor:
        channels = torch.arange(0, self.width, 2, device=positions.device)
        angles = positions[..., None] * torch.exp(channels * (-math.log(10000) / self.width))
        return self.alpha * torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)


class Transformer(nn.Module):
    def __init__(self, config: TokenModelConfig) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.layers))


class TokenModel(nn.Module):
    def __init__(self, config: TokenModelConfig) -> None:
        super().__init__()
        self.config = config
        self.bert_proj = nn.Linear(config.bert_width, config.width)
        self.ar_text_embedding = Embedding(config.phonemes, config.width)
        self.ar_text_position = Position(config.width)
        self.ar_audio_embedding = Embedding(END_TOKEN + 1, config.width)
        self.ar_audio_position = Position(config.width)
        self.dropout = nn.Dropout(config.dropout)
        self.h = Transformer(config)
        self.ar_predict_layer = nn.Linear(config.width, END_TOKEN + 1, bias=False)

    def forward(self, sequences: Sequences, caches: list[KeyValueCache] | None = None) -> Tensor:
        """Logits for what follows each position: [batch, positions, tokens + 1]."""
        ids, phoneme_counts = sequences.ids, sequences.phoneme_counts[:, None]
        positions = torch.arange(ids.shape[1], device=ids.device)
        is_text = positions < phoneme_counts
        text = self.ar_text_embedding(ids * is_text) + self.bert_proj(sequences.bert) + self.ar_text_position(positions)
        audio = self._embed_tokens(ids, positions - phoneme_counts)
        hidden = self.dropout(torch.where(is_text[..., None], text, audio))

        # Every position sees all the text, and the tokens up to itself. One additive mask serves all heads and layers.
        visible = is_text[:, None, None, :] | (positions <= positions[:, None])
        mask = torch.where(visible, 0.0, -math.inf).to(attention_dtype(hidden))
        for index, layer in enumerate(self.h.layers):
            hidden = layer(hidden, mask, caches[index] if caches else None)
        return self.ar_predict_layer(hidden)

    def split_off_projections(self) -> None:
        """For inference: the attention's input projections become linear layers like the others, under new names."""
        for module in list(self.modules()):
            if isinstance(module, SelfAttention):
                module.split_off_projection()

    def advance(self, token: Tensor, position: Tensor, caches: list[KeyValueCache]) -> Tensor:
        """Logits after one more token, given the caches of all before it. token, position: [1, 1]."""
        hidden = self._embed_tokens(token, position)
        for layer, cache in zip(self.h.layers, caches, strict=True):
            hidden = layer(hidden, None, cache)
        return self.ar_predict_layer(hidden)

    def _embed_tokens(self, tokens: Tensor, positions: Tensor) -> Tensor:
        return self.ar_audio_embedding(tokens) + self.ar_audio_position(positions)


def attention_dtype(hidden: Tensor) -> torch.dtype:
    """The type that attention will run in. A mask made in it is not cast, and kept, once for each layer."""
    device = hidden.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else hidden.dtype
