"""The catalogue of bases, and where the published ones are kept."""

from dataclasses import dataclass

from voxtune_common.trainer import SMOKE, Base, is_smoke
from voxtune_f5.architecture import SAMPLE_RATE

DEFAULT_BASE = "F5TTS_v1_Base"
WEIGHT_SUFFIXES = (".safetensors", ".pt")

NON_COMMERCIAL = "CC-BY-NC-4.0 (no commercial use)"
NO_WEIGHTS = "None: it starts from random weights"


@dataclass(frozen=True)
class Published:
    repository: str
    path: str


PUBLISHED = {
    "F5TTS_v1_Base": Published("SWivid/F5-TTS", "F5TTS_v1_Base/model_1250000.safetensors"),
    "F5TTS_Base": Published("SWivid/F5-TTS", "F5TTS_Base/model_1200000.safetensors"),
    "E2TTS_Base": Published("SWivid/E2-TTS", "E2TTS_Base/model_1200000.safetensors"),
}

BASES = {
    name: Base(name, description, terms, name, SAMPLE_RATE, PUBLISHED[name].repository if name in PUBLISHED else "")
    for name, description, terms in (
        ("F5TTS_v1_Base", "F5-TTS v1 for English and Chinese, 337M parameters", NON_COMMERCIAL),
        ("F5TTS_Base", "The first F5-TTS release, 337M parameters", NON_COMMERCIAL),
        ("E2TTS_Base", "E2 TTS, a flat U-Net transformer, 333M parameters", "CC-BY-NC (no commercial use)"),
        ("F5TTS_v1_Small", "F5-TTS v1 with 159M parameters, trained from scratch", NO_WEIGHTS),
        ("F5TTS_Small", "The first F5-TTS design with 159M parameters, trained from scratch", NO_WEIGHTS),
        ("E2TTS_Small", "E2 TTS with 157M parameters, trained from scratch", NO_WEIGHTS),
        (SMOKE, "A tiny random F5-TTS that trains in seconds, for trying things out", NO_WEIGHTS),
    )
}


def is_untrained(name: str) -> bool:
    """Whether this is a full-size base without published weights."""
    return name in BASES and name not in PUBLISHED and not is_smoke(name)
