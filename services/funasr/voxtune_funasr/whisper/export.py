"""Writes a folder that transformers loads as it is."""

import json
from collections.abc import Mapping
from pathlib import Path

from safetensors.torch import save_file
from torch import Tensor

from voxtune_funasr.whisper.checkpoints import CONFIG, GENERATION, WEIGHTS, Pretrained

# Left in, the first would override the language, the next would have fp32 weights loaded as the base's fp16, and the
# last would have transformers make the generation config anew from config.json.
STALE_KEYS = ("forced_decoder_ids", "torch_dtype", "_name_or_path", "language", "task", "_from_model_config")


def write_model(folder: Path, base: Pretrained, weights: Mapping[str, Tensor], language: str) -> None:
    """`language` becomes the model's default; with "" it is detected in each recording."""
    for name, content in base.files.items():
        (folder / name).write_bytes(content)
    generation: dict[str, object] = {"suppress_tokens": base.vocabulary.suppressed}
    if base.vocabulary.languages:
        generation |= {"task": "transcribe"} | ({"language": language} if language else {})
    _amend(folder / GENERATION, generation)
    _amend(folder / CONFIG, {"architectures": ["WhisperForConditionalGeneration"], "dtype": "float32"})
    tensors = {f"model.{name}": tensor.detach().cpu().contiguous() for name, tensor in weights.items()}
    save_file(tensors, folder / WEIGHTS, metadata={"format": "pt"})


def _amend(path: Path, changes: Mapping[str, object]) -> None:
    kept = {key: value for key, value in json.loads(path.read_bytes()).items() if key not in STALE_KEYS}
    path.write_text(json.dumps({**kept, **changes}, indent=2) + "\n", encoding="utf-8")
