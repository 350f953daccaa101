"""Reads the files of Applio and RVC WebUI: exported voices, and the G and D files of training."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from voxtune.errors import InvalidInput
from voxtune_common.trainer import SMOKE
from voxtune_common.training.weights import load_pickled, load_strictly
from voxtune_common.vits.convs import with_classic_norm_names
from voxtune_common.vits.discriminators import Discriminator
from voxtune_rvc.architecture import (
    FEATURE_WIDTHS,
    FRAMES_PER_SECOND,
    HIFI_GAN,
    REFINEGAN,
    VARIANTS,
    VOCODER_NAMES,
    Architecture,
    Variant,
    full_size,
    smoke_size,
)
from voxtune_rvc.networks.generator import Generator, Voice

# The start of a tensor name that only this vocoder has.
_MRF_PREFIX, _REFINEGAN_PREFIX = "dec.mrfs.", "dec.upsample_conv_blocks."


@dataclass(frozen=True)
class Metadata:
    """What a generator's file says about its training. The original tools record little or none of it."""

    content_model: str = ""
    pitch_method: str = ""
    precision: str = ""
    speakers: Mapping[str, int] = field(default_factory=dict)
    # How many rows of the speaker table were trained; 0 if unknown.
    speaker_count: int = 0
    # The median pitch of each row's training data in Hz, where it is known.
    pitches: Mapping[int, float] = field(default_factory=dict)


@dataclass(frozen=True)
class GeneratorFile:
    name: str
    size: Architecture
    weights: Mapping[str, Tensor]
    metadata: Metadata

    @property
    def for_training(self) -> bool:
        """Whether it is a G file, which has the posterior encoder, rather than an exported voice."""
        return "enc_q.pre.weight" in self.weights

    @property
    def scale(self) -> str:
        """One of "full", "smoke" and, for an exported voice with sizes of its own, "custom"."""
        if self.size.variant not in VARIANTS:
            return "custom"
        known = {full_size(self.size.variant): "full", smoke_size(self.size.variant): SMOKE}
        return known.get(replace(self.size, speakers=Architecture.speakers), "custom")

    def voice(self) -> Voice:
        with torch.device("meta"):
            voice = Voice(self.size)
        weights = {name: tensor for name, tensor in self.weights.items() if not name.startswith("enc_q.")}
        load_strictly(voice.to_empty(device="cpu"), weights, self.name)
        return voice.eval()


def read_generator(path: Path, voice_rate: int = 0) -> GeneratorFile:
    """Work out the variant from the file's own contents, and check every tensor against it.

    `voice_rate` is that of the exported voice that a G file came with.
    """
    stored, weights = _read(path)
    if stored.get("vocoder") == "MRF HiFi-GAN" or any(name.startswith(_MRF_PREFIX) for name in weights):
        raise InvalidInput(
            f"{path.name} uses Applio's MRF HiFi-GAN vocoder, which Voxtune does not have. "
            "Use a model with the HiFi-GAN or RefineGAN vocoder."
        )
    try:
        if "config" in stored:
            size = _configured_size(stored["config"], weights)
        elif _vocoder(weights) == REFINEGAN:
            size = _refinegan_size(path, weights, [stored.get("sr"), voice_rate])
        else:
            size = _recognised_size(weights)
        with torch.device("meta"):
            skeleton = Generator(size) if "enc_q.pre.weight" in weights else Voice(size)
    except (LookupError, TypeError, ValueError, RuntimeError, ZeroDivisionError) as error:
        raise InvalidInput(
            f"{path.name} is neither a v1 or v2 voice nor a G file at 32, 40 or 48 kHz. Use one of those."
        ) from error
    _check(skeleton, weights, path.name)
    return GeneratorFile(path.name, size, weights, _metadata(stored, size))


def read_discriminator(path: Path, size: Architecture) -> Mapping[str, Tensor]:
    """The weights, if they suit a generator of this size. They are the same shape at every rate."""
    weights = _read(path)[1]
    found = len({name.split(".")[1] for name in weights if "." in name})
    wanted = 1 + len(size.periods) + len(size.resolutions)
    reads_spectra = any(tensor.ndim == 4 and tensor.shape[-1] > 1 for tensor in weights.values())
    if (vocoder := REFINEGAN if reads_spectra else HIFI_GAN) != size.variant.vocoder:
        raise InvalidInput(
            f"{path.name} is a discriminator for {VOCODER_NAMES[vocoder]}, but the generator's vocoder is "
            f"{VOCODER_NAMES[size.variant.vocoder]}. Use the D file that belongs to it, or none."
        )
    if found != wanted:
        raise InvalidInput(
            f"{path.name} holds {found} discriminators, but a {size.variant.version} generator of this size trains "
            f"with {wanted}. Use the D file that belongs to the G file."
        )
    with torch.device("meta"):
        skeleton = Discriminator(size.periods, size.discriminator_narrowing, size.resolutions)
    _check(skeleton, weights, path.name)
    return weights


def voice_config(size: Architecture) -> list[Any]:
    """The arguments of the original tools' generator class. They assign into it, so it must be a list."""
    return [
        size.bins,
        32,  # Frames in a training window, which conversion ignores.
        size.latent_channels,
        size.hidden_channels,
        size.filter_channels,
        size.heads,
        size.encoder_layers,
        size.encoder_kernel,
        0,  # Dropout.
        "1",  # The kind of residual block.
        list(size.resblock_kernels),
        [list(dilations) for dilations in size.resblock_dilations],
        list(size.upsample_rates),
        size.decoder_channels,
        list(size.upsample_kernels),
        size.speakers,
        size.speaker_channels,
        size.variant.sample_rate,
    ]


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    stored = load_pickled(path, path.name)
    weights = stored.get("weight", stored.get("model")) if isinstance(stored, dict) else None
    if not isinstance(weights, dict) or not all(isinstance(k, str) and torch.is_tensor(v) for k, v in weights.items()):
        raise InvalidInput(f"{path.name} has no tensors under 'weight' or 'model', where RVC's files keep them.")
    return stored, with_classic_norm_names(weights)


def _check(skeleton: torch.nn.Module, weights: Mapping[str, Tensor], name: str) -> None:
    load_strictly(skeleton, {key: tensor.to("meta") for key, tensor in weights.items()}, name)
    if broken := next((key for key, tensor in weights.items() if not tensor.isfinite().all()), None):
        raise InvalidInput(
            f"{name} holds numbers that are not finite, in {broken}: its training diverged. Use an earlier checkpoint."
        )


def _vocoder(weights: Mapping[str, Tensor]) -> str:
    return REFINEGAN if any(name.startswith(_REFINEGAN_PREFIX) for name in weights) else HIFI_GAN


def _variant(weights: Mapping[str, Tensor], sample_rate: int) -> Variant:
    versions = {width: version for version, width in FEATURE_WIDTHS.items()}
    version = versions[weights["enc_p.emb_phone.weight"].shape[1]]
    return Variant(version, sample_rate, "enc_p.emb_pitch.weight" in weights, _vocoder(weights))


def _possible_sizes(weights: Mapping[str, Tensor]) -> list[Architecture]:
    """A G file has no config. These have its vocoder, feature width and spectrum."""
    hidden, bins, _ = weights["enc_q.pre.weight"].shape
    size_of = full_size if hidden == Architecture.hidden_channels else smoke_size
    sizes = (size_of(variant) for variant in VARIANTS if variant == _variant(weights, variant.sample_rate))
    return [replace(size, speakers=len(weights["emb_g.weight"])) for size in sizes if size.bins == bins]


def _recognised_size(weights: Mapping[str, Tensor]) -> Architecture:
    """HiFi-GAN's upsampling kernels tell the rates apart."""
    kernels = tuple(weights[key].shape[-1] for stage in range(8) if (key := f"dec.ups.{stage}.weight_v") in weights)
    return {size.upsample_kernels: size for size in _possible_sizes(weights)}[kernels]


def _refinegan_size(path: Path, weights: Mapping[str, Tensor], stated_rates: list[Any]) -> Architecture:
    """RefineGAN's tensors have the same shapes at 24 and 32 kHz, and at 40 and 48, so something else must say."""
    low, high = sizes = _possible_sizes(weights)
    named = re.findall(r"(?<!\d)\d\dk", path.name.lower())
    for rate in (*stated_rates, _rate_of_applio_run(path.parent), *named):
        for size in sizes:
            if _is_rate(rate, size.variant):
                return size
    lower, higher = (size.variant.sample_rate // 1000 for size in (low, high))
    raise InvalidInput(
        f"{path.name} is a RefineGAN G file, which does not say whether it is for {lower} or {higher} kHz. "
        f"Put that in its name, as in G_{higher}k.pth, or give it with its voice or with Applio's config.json."
    )


def _rate_of_applio_run(folder: Path) -> Any:
    try:
        return json.loads((folder / "config.json").read_bytes())["data"]["sample_rate"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None


def _is_rate(stated: Any, variant: Variant) -> bool:
    """Some files give the rate as "40k"."""
    return stated in (variant.sample_rate, f"{variant.sample_rate // 1000}k")


def _configured_size(config: list[Any], weights: Mapping[str, Tensor]) -> Architecture:
    bins, _, latent, hidden, filters, heads, layers, kernel, _, _, *decoder, _, speaker_channels, rate = config
    block_kernels, dilations, rates, channels, up_kernels = decoder
    variant = _variant(weights, math.prod(rates) * FRAMES_PER_SECOND)
    steps = [step for block in dilations for step in block]
    # These numbers are in no tensor's shape, or would build layers before any shape is compared.
    counts = [layers, len(rates), len(steps), *steps]
    if not all(1 <= count <= 64 for count in counts) or not 80 <= math.prod(rates) < bins <= 4097:
        raise ValueError(config)
    if not _is_rate(rate, variant):
        raise ValueError(rate)
    if variant.vocoder == REFINEGAN:
        if not variant.pitch:
            raise ValueError(variant)
        # Applio builds it at one size, whatever the config says.
        if 2 * len(weights["dec.cond.bias"]) == Architecture.decoder_channels:
            channels, block_kernels = Architecture.decoder_channels, Architecture.resblock_kernels
            dilations = Architecture.resblock_dilations
    nearest = variant if variant in VARIANTS else replace(variant, sample_rate=32_000)
    return replace(
        full_size(nearest) if hidden == Architecture.hidden_channels else smoke_size(nearest),
        variant=variant,
        n_fft=2 * (bins - 1),
        upsample_rates=tuple(rates),
        upsample_kernels=tuple(up_kernels),
        latent_channels=latent,
        hidden_channels=hidden,
        filter_channels=filters,
        heads=heads,
        encoder_layers=layers,
        encoder_kernel=kernel,
        decoder_channels=channels,
        resblock_kernels=tuple(block_kernels),
        resblock_dilations=tuple(map(tuple, dilations)),
        speakers=len(weights["emb_g.weight"]),
        speaker_channels=speaker_channels,
    )


def _metadata(stored: Mapping[str, Any], size: Architecture) -> Metadata:
    texts = (stored.get(key) for key in ("embedder_model", "pitch_method", "precision"))
    content_model, pitch_method, precision = (text[:100] if isinstance(text, str) else "" for text in texts)
    named = stored.get("speaker_names")
    speakers = {
        name: row
        for name, row in (named.items() if isinstance(named, dict) else ())
        if isinstance(name, str) and isinstance(row, int) and 0 <= row < size.speakers
    }
    count = stored.get("speakers_id")
    known = isinstance(count, int) and 0 < count <= size.speakers
    listed = stored.get("speaker_pitches_hz")
    pitches = {
        row: hz
        for row, hz in enumerate(listed[: size.speakers] if isinstance(listed, list) else ())
        if isinstance(hz, float) and 1 < hz < 10_000
    }
    return Metadata(content_model, pitch_method, precision, speakers, stored["speakers_id"] if known else 0, pitches)
