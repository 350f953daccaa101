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
    generation: dict[str, object] = {
        "suppress_tokens": base.vocabulary.suppressed,
        "begin_suppress_tokens": base.vocabulary.suppressed_at_start,
    }
    if base.vocabulary.languages:
        generation |= {"task": "transcribe"} | ({"language": language} if language else {})
    _amend(folder / GENERATION, generation)
    _amend(folder / CONFIG, {"architectures": ["WhisperForConditionalGeneration"], "dtype": "float32"})
    tensors = {f"model.{name}": tensor.detach().cpu().contiguous() for name, tensor in weights.items()}
    save_file(tensors, folder / WEIGHTS, metadata={"format": "pt"})


def write_ctranslate2(folder: Path, base: Pretrained, weights: Mapping[str, Tensor]) -> None:
    """For faster-whisper, which would fetch a tokenizer from the hub if the folder had none."""
    from voxtune_funasr.whisper.ctranslate import write_converted

    folder.mkdir()
    write_converted(folder, base, {name: tensor.detach().cpu() for name, tensor in weights.items()}, "float16")
    for name in {"tokenizer.json", "preprocessor_config.json"} & base.files.keys():
        (folder / name).write_bytes(base.files[name])
    if "tokenizer.json" not in base.files:
        (folder / "tokenizer.json").write_text(base.vocabulary.as_tokenizer(base.size.vocab_size), encoding="utf-8")


def _amend(path: Path, changes: Mapping[str, object]) -> None:
    kept = {key: value for key, value in json.loads(path.read_bytes()).items() if key not in STALE_KEYS}
    path.write_text(json.dumps({**kept, **changes}, indent=2) + "\n", encoding="utf-8")
