"""The networks that are never trained: HuBERT, BERT, the speaker network and the vocoders.

Each is the published one or, for the smoke base, a small random one that is the same every time.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from voxtune.errors import InvalidInput
from voxtune_common.networks import hubert
from voxtune_common.training.hub import Need, fetch
from voxtune_common.training.weights import load_strictly, same_every_time
from voxtune_common.vits.convs import fold_weight_norm
from voxtune_sovits import bases
from voxtune_sovits.checkpoints import read_weights
from voxtune_sovits.networks import signals
from voxtune_sovits.networks.bigvgan import BigVgan, BigVganConfig
from voxtune_sovits.networks.speaker import SpeakerConfig, SpeakerNetwork
from voxtune_sovits.versions import Version

# Stage 1 reads BERT's third layer from the end, so the last two are never built.
UNUSED_BERT_LAYERS = 2
SMOKE_TRANSFORMER = {"num_attention_heads": 2, "intermediate_size": 64}
SMOKE_CHARACTERS = 512


def published(need: Need) -> list[Path]:
    folder = fetch(need)
    return [folder / name for name in need.required]


def load_hubert(smoke: bool) -> nn.Module:
    if smoke:
        sizes = {"hidden_size": bases.SMOKE_SIZES.content_width, "conv_dim": [16] * 7, "num_conv_pos_embeddings": 4}
        with same_every_time():
            return hubert.build_hubert(SMOKE_TRANSFORMER | sizes | {"num_hidden_layers": 1})
    config, weights = published(bases.HUBERT)
    return hubert.load_hubert(read_json(config), read_weights(weights), f"{bases.HUBERT.folder}/{weights.name}")


class Bert(nn.Module):
    """A vector for each character of normalised Mandarin."""

    def __init__(self, smoke: bool) -> None:
        super().__init__()
        # Seconds to import, which inspecting a file or resuming from cached features need not pay.
        from transformers import BertConfig, BertModel

        def build(config: dict[str, Any]) -> nn.Module:
            return BertModel(BertConfig.from_dict(config), add_pooling_layer=False).eval()

        self.token_id: Callable[[str], int]
        if smoke:
            sizes = {"hidden_size": bases.SMOKE_BERT_WIDTH, "vocab_size": SMOKE_CHARACTERS, "num_hidden_layers": 1}
            with same_every_time():
                self.model = build(SMOKE_TRANSFORMER | sizes)
            self.token_id = lambda token: sum(map(ord, token)) % SMOKE_CHARACTERS
            return
        config_file, tokenizer, weights = published(bases.BERT)
        config, vocabulary = read_json(config_file), read_json(tokenizer)["model"]["vocab"]
        config["num_hidden_layers"] -= UNUSED_BERT_LAYERS
        self.model = with_weights(build(config), weights, "bert.")
        self.token_id = lambda token: vocabulary.get(token, vocabulary["[UNK]"])

    def forward(self, text: str) -> Tensor:
        ids = [self.token_id(token) for token in ("[CLS]", *text, "[SEP]")]
        return self.model(torch.tensor([ids], device=next(self.parameters()).device)).last_hidden_state[0, 1:-1]


def with_weights(network: nn.Module, path: Path, prefix: str) -> nn.Module:
    """A file may hold more than the network needs, but never less: transformers would leave such a tensor random."""
    stored = {key.removeprefix(prefix): tensor for key, tensor in read_weights(path).items()}
    needed = {key: stored[key] for key in network.state_dict() if key in stored}
    load_strictly(network, needed, f"{path.parent.name}/{path.name}")
    return network


def read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InvalidInput(f"{path.parent.name}/{path.name} is not whole JSON ({error}). Fetch it again.") from error


def load_speaker_network(smoke: bool) -> SpeakerNetwork:
    if smoke:
        with same_every_time():
            return SpeakerNetwork(SpeakerConfig(width=4, blocks=(1, 1, 1, 1))).eval()
    (path,) = published(bases.need_of(bases.SPEAKER_NETWORK))
    network = SpeakerNetwork(SpeakerConfig())
    load_strictly(network, read_weights(path), path.name)
    return network.eval()


def load_vocoder(version: Version, smoke: bool) -> nn.Module:
    """It turns [batch, mels, frames] of plain log mels into [batch, 1, samples]."""
    vocoder: nn.Module
    if smoke:
        with same_every_time():
            if version is Version.V3:
                vocoder = BigVgan(BigVganConfig(width=64, block_kernels=(3,), block_dilations=((1,),)))
            else:
                shape = replace(signals.V4_VOCODER, channels=64, resblock_kernels=(3,), resblock_dilations=((1,),))
                vocoder = signals.v4_vocoder(shape)
    elif version is Version.V3:
        config, path = published(bases.V3_VOCODER)
        vocoder = BigVgan(BigVganConfig.from_published(read_json(config)))
        load_strictly(vocoder, read_weights(path, "generator"), path.name)
    else:
        (path,) = published(bases.V4_VOCODER)
        vocoder = signals.v4_vocoder()
        load_strictly(vocoder, read_weights(path), path.name)
    fold_weight_norm(vocoder)
    return vocoder.eval()
