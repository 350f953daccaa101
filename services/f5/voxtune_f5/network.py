"""Builds the network and gives it a source's weights."""

import torch
from torch import Tensor

from voxtune_common.trainer import is_smoke
from voxtune_common.training.weights import load_strictly, same_every_time
from voxtune_f5.checkpoints import EMBEDDING
from voxtune_f5.flow import FlowMatching
from voxtune_f5.sources import Pretrained
from voxtune_f5.vocabulary import Vocabulary


def load_network(base: Pretrained, vocabulary: Vocabulary, *, mask_attention: bool = False) -> FlowMatching:
    """On the CPU, with an embedding for `vocabulary`, which need not be the base's."""
    weights = _smoke_weights(base) if base.checkpoint is None and is_smoke(base.name) else base.weights()
    network = FlowMatching(base.architecture, len(vocabulary), mask_attention=mask_attention)
    if weights is not None:
        if len(weights[EMBEDDING]) == len(base.vocabulary) + 1:
            weights = {**weights, EMBEDDING: embedding_for(vocabulary, base.vocabulary, weights[EMBEDDING])}
        load_strictly(network, weights, base.name)
    return network


def embedding_for(vocabulary: Vocabulary, known: Vocabulary, rows: Tensor) -> Tensor:
    """Each known token keeps its row, wherever it now stands. A new one starts somewhere among the others."""
    rows = rows.float()
    spread, centre = torch.std_mean(rows, dim=0)
    new_tokens = known.lacking(vocabulary.tokens)
    noise = torch.randn(len(new_tokens), rows.shape[1], generator=torch.Generator().manual_seed(0))
    places = known.extended(new_tokens).encode(vocabulary.tokens)
    return torch.cat((rows, centre + spread * noise))[[0, *(place + 1 for place in places)]]


def _smoke_weights(base: Pretrained) -> dict[str, Tensor]:
    """The same every time. A new DiT's gates and head are zero, which would leave most of it without a gradient."""
    with same_every_time():
        weights = FlowMatching(base.architecture, len(base.vocabulary)).state_dict()
        return {name: tensor if tensor.any() else 0.02 * torch.randn_like(tensor) for name, tensor in weights.items()}
