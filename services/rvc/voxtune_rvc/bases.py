"""The catalogue: bases, content models, and where their published weights are."""

import re

from voxtune.errors import InvalidInput
from voxtune_common.trainer import SMOKE, Base
from voxtune_rvc.architecture import HIFI_GAN, REFINEGAN, SAMPLE_RATES, VARIANTS, VOCODER_NAMES, Variant

WEBUI_REPOSITORY = "lj1995/VoiceConversionWebUI"
APPLIO_REPOSITORY = "IAHispano/Applio"
LICENSE = "MIT"

USUAL = Variant("v2", 40_000, pitch=True)
PRETRAINED, SCRATCH = "pretrained", "scratch"
# These start from random weights.
UNTRAINED = (SCRATCH, SMOKE)
# The rates that have a published pair.
PUBLISHED_RATES = {HIFI_GAN: SAMPLE_RATES, REFINEGAN: (24_000, 32_000)}
CONTENTVEC = "contentvec"
# Folders of APPLIO_REPOSITORY, by the names that Applio writes into a voice.
CONTENT_MODELS = {
    CONTENTVEC: "Resources/embedders/contentvec",
    "spin": "Resources/embedders/spin",
    "spin-v2": "Resources/embedders/spin-v2",
    "chinese-hubert-base": "Resources/embedders/chinese_hubert_base",
    "japanese-hubert-base": "Resources/embedders/japanese_hubert_base",
    "korean-hubert-base": "Resources/embedders/korean_hubert_base",
}
# Within VOXTUNE_MODELS_DIR.
OWN_CONTENT_FOLDER = "rvc-content"


def base_name(variant: Variant) -> str:
    return f"{variant.version if variant.vocoder == HIFI_GAN else variant.vocoder}-{variant.sample_rate // 1000}k"


def _fixed_base(variant: Variant) -> Base:
    kind = variant.version if variant.vocoder == HIFI_GAN else VOCODER_NAMES[variant.vocoder]
    description = f"The published {kind} pair at {variant.sample_rate // 1000} kHz"
    repository = WEBUI_REPOSITORY if variant.vocoder == HIFI_GAN else APPLIO_REPOSITORY
    return Base(base_name(variant), description, LICENSE, variant.version, variant.sample_rate, repository)


# The bases that fix the version, rate and vocoder.
FIXED = {
    base_name(variant): variant
    for variant in VARIANTS
    if variant.pitch and variant.sample_rate in PUBLISHED_RATES[variant.vocoder]
}
# A base with no version or rate takes them from the job.
BASES = (
    Base(PRETRAINED, "The published generator and discriminator for the job's version and rate", LICENSE, "", 0),
    *map(_fixed_base, FIXED.values()),
    Base(SCRATCH, "Random weights at full size; needs tens of hours of speech", LICENSE, "", 0),
    Base(SMOKE, "Small and random, with no download: for trying the pipeline", LICENSE, "", 0),
)


def find_variant(name: str) -> Variant:
    """What a base is when no job says otherwise."""
    return FIXED.get(name, USUAL)


def check_variant(variant: Variant) -> None:
    if variant in VARIANTS:
        return
    if variant.vocoder == REFINEGAN and (variant.version != "v2" or not variant.pitch):
        raise InvalidInput("RefineGAN exists only as v2 with pitch. Leave version and pitch_guidance unset.")
    raise InvalidInput(
        f"sample_rate {variant.sample_rate} is not one of RVC's: use 32000, 40000 or 48000, or 24000 with RefineGAN."
    )


def check_published(variant: Variant) -> None:
    check_variant(variant)
    if variant.sample_rate not in PUBLISHED_RATES[variant.vocoder]:
        raise InvalidInput(
            f"No pair is published for {variant}. Train at 24 or 32 kHz, or give your own G and D files as the base."
        )


def published_file(network: str, variant: Variant) -> str:
    """The path of a "G" or "D" file: in APPLIO_REPOSITORY for RefineGAN, and otherwise in WEBUI_REPOSITORY."""
    folder = "pretrained" if variant.version == "v1" else "pretrained_v2"
    if variant.vocoder == REFINEGAN:
        folder = "Resources/refinegan"
    return f"{folder}/{'f0' if variant.pitch else ''}{network}{variant.sample_rate // 1000}k.pth"


def check_content_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InvalidInput(
            f"content_model {name!r} is not a name. Use one of {', '.join(CONTENT_MODELS)}, "
            f"or the name of a folder in the server's VOXTUNE_MODELS_DIR/{OWN_CONTENT_FOLDER}."
        )
