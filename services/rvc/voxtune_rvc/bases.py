"""The catalogue: bases, content models, and where their published weights are."""

import re

from voxtune.errors import InvalidInput
from voxtune_common.trainer import SMOKE, Base
from voxtune_rvc.architecture import FEATURE_WIDTHS, SAMPLE_RATES, Variant

WEBUI_REPOSITORY = "lj1995/VoiceConversionWebUI"
APPLIO_REPOSITORY = "IAHispano/Applio"
LICENSE = "MIT"

USUAL = Variant("v2", 40_000, pitch=True)
PRETRAINED, SCRATCH = "pretrained", "scratch"
# These start from random weights.
UNTRAINED = (SCRATCH, SMOKE)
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


def base_name(version: str, sample_rate: int) -> str:
    return f"{version}-{sample_rate // 1000}k"


# A base with no version or rate takes them from the job.
BASES = (
    Base(PRETRAINED, "The published generator and discriminator for the job's version and rate", LICENSE, "", 0),
    *(
        Base(base_name(version, rate), f"The published {version} pair at {rate // 1000} kHz", LICENSE, version, rate)
        for version in FEATURE_WIDTHS
        for rate in SAMPLE_RATES
    ),
    Base(SCRATCH, "Random weights at full size; needs tens of hours of speech", LICENSE, "", 0),
    Base(SMOKE, "Small and random, with no download: for trying the pipeline", LICENSE, "", 0),
)


def find_variant(name: str) -> Variant:
    """What a base is when no job says otherwise."""
    base = next(base for base in BASES if base.name == name)
    return Variant(base.version or USUAL.version, base.sample_rate or USUAL.sample_rate, USUAL.pitch)


def published_file(network: str, variant: Variant) -> str:
    """The path of a "G" or "D" file in WEBUI_REPOSITORY."""
    folder = "pretrained" if variant.version == "v1" else "pretrained_v2"
    return f"{folder}/{'f0' if variant.pitch else ''}{network}{variant.sample_rate // 1000}k.pth"


def check_content_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InvalidInput(
            f"content_model {name!r} is not a name. Use one of {', '.join(CONTENT_MODELS)}, "
            f"or the name of a folder in the server's VOXTUNE_MODELS_DIR/{OWN_CONTENT_FOLDER}."
        )
