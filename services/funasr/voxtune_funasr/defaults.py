"""What the families' plans have in common."""

from voxtune.v1.funasr_pb2 import FunasrSettings
from voxtune_common.trainer import Choices

CTRANSLATE2, PEFT = "ctranslate2", "peft"
JOINED_SCORE_SECONDS = 120


def export_formats(settings: FunasrSettings, whisper: bool) -> tuple[str, ...]:
    return (CTRANSLATE2,) * whisper + (PEFT,) * bool(settings.lora_rank)


def choose_joined_score(choices: Choices, smoke: bool) -> None:
    if smoke:
        choices.choose("joined_score_seconds", 0)
    else:
        why = "held-out clips are also transcribed as one recording, since a model can do well on clips and fail there"
        choices.choose("joined_score_seconds", JOINED_SCORE_SECONDS, why)
