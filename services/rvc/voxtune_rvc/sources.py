"""Gives the networks a source's weights: a user's own, the published pair's, or some of each."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from voxtune.errors import InvalidInput
from voxtune_common.trainer import SMOKE
from voxtune_common.training.hub import fetch
from voxtune_common.training.weights import load_strictly
from voxtune_common.vits.discriminators import Discriminator
from voxtune_rvc.architecture import Variant
from voxtune_rvc.bases import UNTRAINED, published_file
from voxtune_rvc.checkpoints import GeneratorFile, read_discriminator, read_generator
from voxtune_rvc.model_folder import ModelFolder
from voxtune_rvc.networks.generator import Generator
from voxtune_rvc.published import network_need


def load_pretrained(generator: Generator, discriminator: Discriminator, base: str, own: ModelFolder | None) -> None:
    """What a user's own model lacks comes from the published pair or, at smoke size, stays random."""
    variant = generator.size.variant
    published = own.generator.scale != SMOKE if own else base not in UNTRAINED
    weights = generator.state_dict()
    if published and not (own and own.generator.for_training):
        weights |= published_generator(variant).weights
    if own:
        weights |= own.generator.weights
    weights["emb_g.weight"] = _with_rows(weights["emb_g.weight"], generator.size.speakers)
    load_strictly(generator, weights, base)

    d_weights: Mapping[str, Tensor] | None = own.discriminator if own else None
    if d_weights is None and published:
        d_weights = read_discriminator(_published("D", variant), generator.size)
    if d_weights is not None:
        discriminator.load_state_dict(d_weights)


def published_generator(variant: Variant) -> GeneratorFile:
    file = read_generator(_published("G", variant))
    if file.size.variant != variant or file.scale != "full" or not file.for_training:
        kind = "G file" if file.for_training else "voice"
        raise InvalidInput(
            f"The server's {published_file('G', variant)} should be the published G file of {variant}, "
            f"but is a {file.scale}-size {kind} of {file.size.variant}. Replace it."
        )
    return file


def _published(network: str, variant: Variant) -> Path:
    need = network_need(network, variant)
    return fetch(need) / need.required[0]


def _with_rows(table: Tensor, rows: int) -> Tensor:
    """Speakers beyond the base's table start as its average speaker."""
    average = table.float().mean(0, keepdim=True)
    return torch.cat([table[:rows].float(), average.expand(max(0, rows - len(table)), -1)])
