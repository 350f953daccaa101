"""The slow imports that `recipe` and `inference` put off, so that a fork server can make them once. No torch."""

from voxtune.v1.models_pb2 import Model
from voxtune_funasr.toolkit.bases import covers


def late_imports(base: str, model: Model | None) -> list[str]:
    if covers(base, model):
        return ["voxtune_funasr.toolkit.recipe", "voxtune_funasr.toolkit.inference"]
    return ["whisper_normalizer.english", "jiwer"]
