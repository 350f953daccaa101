"""The published models, and a small random one of each family."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass

from voxtune.v1.models_pb2 import Model
from voxtune_common.trainer import Base

SAMPLE_RATE = 16000
# Attention's cost grows with the square of a clip's length, and these models were trained on 20 s or less.
MAX_CLIP_SECONDS = 40.0
MIN_CLIP_SECONDS = 0.05
# The longest clips in FunASR's recipes.
WINDOW_SECONDS = 20.0


class Architecture(enum.StrEnum):
    """The `model:` key of a folder's config.yaml, which is also a model's version."""

    SENSEVOICE = "SenseVoiceSmall"
    PARAFORMER = "Paraformer"
    NANO = "FunASRNano"


@dataclass(frozen=True)
class Entry:
    architecture: Architecture
    description: str
    # On Hugging Face. Empty for a random model.
    repository: str = ""


CATALOGUE: Mapping[str, Entry] = {
    "sensevoice-small": Entry(
        Architecture.SENSEVOICE,
        "SenseVoiceSmall, 234M: Mandarin, Cantonese, English, Japanese and Korean",
        "FunAudioLLM/SenseVoiceSmall",
    ),
    "paraformer-zh": Entry(
        Architecture.PARAFORMER, "Paraformer, 220M: Mandarin with English words, unpunctuated", "funasr/paraformer-zh"
    ),
    "fun-asr-nano": Entry(
        Architecture.NANO, "Fun-ASR-Nano, 830M: Chinese, English and Japanese", "FunAudioLLM/Fun-ASR-Nano-2512"
    ),
    "fun-asr-mlt-nano": Entry(
        Architecture.NANO, "Fun-ASR-MLT-Nano, 830M: 31 languages", "FunAudioLLM/Fun-ASR-MLT-Nano-2512"
    ),
    "smoke-sensevoice": Entry(Architecture.SENSEVOICE, "A small random SenseVoice, to try the pipeline"),
    "smoke-paraformer": Entry(Architecture.PARAFORMER, "A small random Paraformer, to try the pipeline"),
    "smoke-nano": Entry(Architecture.NANO, "A small random Fun-ASR-Nano, to try the pipeline"),
}

VERSIONS = tuple(architecture.value for architecture in Architecture)
BASES = tuple(
    Base(
        name,
        entry.description,
        f"as stated on the model card of {entry.repository}" if entry.repository else "MIT",
        entry.architecture.value,
        SAMPLE_RATE,
        entry.repository,
    )
    for name, entry in CATALOGUE.items()
)


def covers(name: str, model: Model | None) -> bool:
    """Whether the base of this name, or else a user's model, is of one of these families."""
    return name in CATALOGUE if model is None else model.version in VERSIONS
