"""The slow imports that `recipe` and `inference` put off, so that a fork server can make them once. No torch."""

from voxtune.v1.models_pb2 import Model


def late_imports(base: str, model: Model | None) -> list[str]:
    return ["transformers.models.hubert.modeling_hubert"]
