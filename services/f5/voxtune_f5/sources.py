"""Finds a model's weights, architecture and vocabulary: in the catalogue, or among a user's files."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from torch import Tensor

from voxtune.errors import InvalidInput
from voxtune.files import files_under
from voxtune_common.training.hub import fetch
from voxtune_common.training.recipe import Source
from voxtune_f5.architecture import MEL_SPEC, PRESETS, Architecture
from voxtune_f5.bases import BASES, WEIGHT_SUFFIXES
from voxtune_f5.checkpoints import EMBEDDING, Checkpoint, architecture_of, read_checkpoint
from voxtune_f5.published import base_need
from voxtune_f5.vocabulary import Vocabulary, published_vocabulary

UNKNOWN_LICENSE = "Not stated. F5-TTS's published weights, and models tuned from them, allow no commercial use"
LARGEST_TEXT_BYTES = 2**20


@dataclass(frozen=True)
class Pretrained:
    """What a job or a request starts from."""

    name: str
    architecture: Architecture
    vocabulary: Vocabulary
    license: str
    # Of a user's model: what was read, and any guess that had to be made.
    checkpoint: Checkpoint | None = None
    assumed: str = ""

    def weights(self) -> Mapping[str, Tensor] | None:
        """Downloads them if need be. None for a base that starts from random weights."""
        if self.checkpoint:
            return self.checkpoint.tensors
        if (need := base_need(self.name)) is None:
            return None
        path = fetch(need) / need.required[0]
        if (checkpoint := read_checkpoint(path)) is None:
            raise InvalidInput(f"{need.name} of {need.repository} is not an F5-TTS model. Fetch it again.")
        return checkpoint.tensors


def open_source(source: Source, ema: bool | None = None) -> Pretrained:
    if source.folder is None:
        return Pretrained(source.name, PRESETS[source.name], published_vocabulary(), BASES[source.name].license)
    if (base := read_folder(source.folder, ema)) is None:
        raise InvalidInput(f"{source.name} has no F5-TTS weights in a .safetensors or .pt file.")
    return base


def read_folder(folder: Path, ema: bool | None = None) -> Pretrained | None:
    """None if the folder holds no F5-TTS weights."""
    # macOS puts a "._" file beside each file that it copies to a foreign disk.
    files = {name: path for name, path in files_under(folder).items() if not path.name.startswith(".")}
    if (found := _newest_checkpoint(files, ema)) is None:
        return None
    name, checkpoint = found
    shaped = architecture_of(checkpoint.tensors, name)
    # A file beside the weights counts for more than one elsewhere.
    nearest_first = sorted(files.values(), key=lambda path: path.parent != files[name].parent)
    architecture, assumed = _settled(shaped, checkpoint, name, nearest_first)
    vocabulary = _vocabulary(checkpoint, name, nearest_first)
    terms = str(checkpoint.notes.get("license", UNKNOWN_LICENSE))
    return Pretrained(name, architecture, vocabulary, terms, checkpoint, assumed)


def read_text(path: Path) -> str:
    if path.stat().st_size > LARGEST_TEXT_BYTES:
        raise InvalidInput(f"{path.name} is over 1 MiB, too large to be part of an F5-TTS model. Leave it out.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error


def _newest_checkpoint(files: Mapping[str, Path], ema: bool | None) -> tuple[str, Checkpoint] | None:
    """Of a training run's folder, the file that F5-TTS would resume from."""

    def age(name: str) -> tuple[float, bool]:
        stem, suffix = files[name].stem, files[name].suffix.lower()
        numbered = re.fullmatch(r"model_(\d+|last)", stem)
        update = float(numbered[1].replace("last", "inf")) if numbered else -2 if stem.startswith("pretrained_") else -1
        return update, suffix == ".safetensors"

    names = sorted((name for name in files if name.lower().endswith(WEIGHT_SUFFIXES)), key=age, reverse=True)
    found: tuple[str, Checkpoint] | None = None
    for name in names:
        if found and age(name) < age(found[0]) and files[name].parent == files[found[0]].parent:
            continue
        if checkpoint := read_checkpoint(files[name], ema):
            if found:
                raise InvalidInput(f"{found[0]} and {name} are both F5-TTS models. Import one at a time.")
            found = name, checkpoint
    return found


def _settled(shaped: Architecture, checkpoint: Checkpoint, name: str, files: list[Path]) -> tuple[Architecture, str]:
    """Add what the shapes cannot tell. Also returns a sentence if that took a guess."""
    for path in files:
        if path.suffix.lower() in (".yaml", ".yml") and (config := _model_section(path)):
            return _configured(shaped, config, path.name, name), ""
    if config := checkpoint.notes.get("model"):
        return _configured(shaped, config, "its header", name), ""

    if "bigvgan" in name.lower():
        raise InvalidInput(f"{name} is for the BigVGAN vocoder. Voxtune reads the models for Vocos.")
    hints = " ".join([name, *(_experiment(path) for path in files if path.name == "setting.json")]).lower()
    if "f5tts_v1" in hints and shaped.backbone == "DiT":
        return shaped, ""
    if shaped.backbone == "UNetT" or checkpoint.before_v1 or re.search("f5tts_(base|small)|model_1200000", hints):
        return shaped.before_v1(), ""
    return shaped, (
        f"{name} came without its configuration and is taken for F5-TTS v1. If it descends from the older F5TTS_Base, "
        "which has the same tensors, import it together with F5TTS_Base.yaml."
    )


def _model_section(path: Path) -> Any:
    try:
        config = yaml.safe_load(read_text(path))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" line {mark.line + 1}" if mark else ""
        raise InvalidInput(f"{path.name}{where} is not valid YAML. Correct it, or leave the file out.") from error
    section = config.get("model") if isinstance(config, dict) else None
    return section if isinstance(section, dict) and "arch" in section else None


def _experiment(path: Path) -> str:
    """The preset that F5-TTS's fine-tuning app noted beside its checkpoints."""
    try:
        return str(json.loads(read_text(path))["exp_name"])
    except (ValueError, KeyError, TypeError) as error:
        raise InvalidInput(f"{path.name} is not JSON with an exp_name. Correct it, or leave the file out.") from error


def _configured(shaped: Architecture, config: Any, config_name: str, name: str) -> Architecture:
    arch, mel = (config.get("arch"), config.get("mel_spec") or {}) if isinstance(config, dict) else (None, None)
    if not (isinstance(arch, dict) and isinstance(mel, dict)):
        raise InvalidInput(f"In {config_name}, model.arch and model.mel_spec must each hold settings by name.")
    for key, wanted in {**MEL_SPEC, "text_embedding_average_upsampling": False}.items():
        if {**arch, **mel}.get(key, wanted) != wanted:
            raise InvalidInput(f"{config_name} changes {key}. Voxtune reads only models that leave it at {wanted}.")
    for key in ("dim", "depth", "heads"):
        if arch.get(key, size := getattr(shaped, key)) != size:
            raise InvalidInput(f"{config_name} is another model's: {name} has {key} {size}. Use its own configuration.")
    masked, rotated_heads = arch.get("text_mask_padding", True), arch.get("pe_attn_head")
    if not isinstance(masked, bool) or not (rotated_heads is None or isinstance(rotated_heads, int)):
        raise InvalidInput(
            f"In {config_name}, text_mask_padding must be true or false, and pe_attn_head a number or null."
        )
    return replace(shaped, text_mask_padding=masked, pe_attn_head=rotated_heads)


def _vocabulary(checkpoint: Checkpoint, name: str, files: list[Path]) -> Vocabulary:
    # The embedding's first row is the filler's.
    size = len(checkpoint.tensors[EMBEDDING]) - 1
    path = next((path for path in files if re.fullmatch(r".*vocab.*\.txt", path.name.lower())), None)
    if path:
        vocabulary, origin = Vocabulary.parse(read_text(path), path.name, size), path.name
    elif text := checkpoint.notes.get("vocabulary"):
        vocabulary, origin = Vocabulary.parse(str(text), f"The vocabulary in {name}", size), "its header"
    else:
        vocabulary, origin = published_vocabulary(), "the published vocabulary"
    if len(vocabulary) != size:
        raise InvalidInput(
            f"{name} has an embedding for {size} tokens, but {origin} has {len(vocabulary)}. "
            "Import it together with the vocab.txt that it was trained with."
        )
    return vocabulary
