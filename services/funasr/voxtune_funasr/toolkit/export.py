"""Writes a model folder that `funasr.AutoModel` loads."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

import torch
import yaml
from torch import Tensor

from voxtune_funasr.toolkit.checkpoints import (
    BASE_CARD,
    CMVN,
    CONFIG,
    CTC_SLOT,
    CTC_TOKENS,
    INDEX,
    TOKENS,
    WEIGHTS,
    WORDS,
    ModelFolder,
    tidy_copy,
)
from voxtune_funasr.toolkit.config import Config, lookup, plain, read_document, store

_LLM_SETTINGS = ("config.json", "generation_config.json", "tokenizer_config.json", "special_tokens_map.json")
_LLM_VOCABULARY = ("tokenizer.json", "vocab.json", "merges.txt")


def write_folder(model: ModelFolder, state: Mapping[str, Tensor], target: Path) -> None:
    """A folder that needs nothing outside itself, with these weights and nothing of the training state."""
    paths: Config = {"init_param": WEIGHTS, "config": CONFIG}
    for key, path in model.files.items():
        relative = path.relative_to(model.root)
        store(paths, key, relative.as_posix())
        if path.is_dir():
            _copy_llm(path, target / relative)
        else:
            (target / relative).parent.mkdir(parents=True, exist_ok=True)
            (tidy_copy if key in (CMVN, TOKENS, WORDS) else shutil.copyfile)(path, target / relative)
    if "ctc_tokenizer_conf" in model.config and CTC_TOKENS in model.files:
        store(paths, CTC_SLOT.other_key, lookup(paths, CTC_TOKENS))
    for source, name in ((model.card, BASE_CARD), (model.root / "LICENSE", "LICENSE")):
        if source and source.is_file():
            shutil.copyfile(source, target / name)

    index = {"framework": "pytorch", "task": "auto-speech-recognition", "model": {"type": "funasr"}}
    (target / INDEX).write_text(json.dumps({**index, "file_path_metas": paths}, indent=2), encoding="utf-8")
    (target / CONFIG).write_text(yaml.safe_dump(model.config, allow_unicode=True, sort_keys=False), encoding="utf-8")
    torch.save(_on_cpu(state), target / WEIGHTS)


def _copy_llm(source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for name in _LLM_VOCABULARY:
        if (source / name).is_file():
            shutil.copyfile(source / name, target / name)
    for name in _LLM_SETTINGS:
        if (source / name).is_file():
            settings = plain(read_document(source / name), name)
            (target / name).write_text(json.dumps(settings, indent=2), encoding="utf-8")


def _on_cpu(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Tied tensors stay tied, so that the file holds them once."""
    copies: dict[tuple[int, torch.Size], Tensor] = {}
    for tensor in state.values():
        if (tensor.data_ptr(), tensor.shape) not in copies:
            copies[tensor.data_ptr(), tensor.shape] = tensor.detach().cpu()
    return {name: copies[tensor.data_ptr(), tensor.shape] for name, tensor in state.items()}
