"""Reads a Whisper model in the folder layout of transformers. The files are data: nothing in them is run."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, models
from torch import Tensor

from voxtune.errors import InvalidInput
from voxtune_common.networks.cpu_linear import speed_up_linears
from voxtune_common.training.weights import load_pickled, load_safetensors, load_strictly
from voxtune_funasr.traits import whisper_traits
from voxtune_funasr.whisper.bases import Dimensions
from voxtune_funasr.whisper.network import Whisper
from voxtune_funasr.whisper.vocabulary import Vocabulary

CONFIG = "config.json"
GENERATION = "generation_config.json"
WEIGHTS = "model.safetensors"
ESSENTIAL_FILES = (CONFIG, GENERATION, "preprocessor_config.json", "tokenizer.json", "tokenizer_config.json")
OTHER_FILES = (
    *("vocab.json", "merges.txt", "added_tokens.json", "special_tokens_map.json"),
    *("normalizer.json", "processor_config.json"),
)
# Where a config.json differs from these, it describes another network than ours.
ASSUMED = {"activation_function": "gelu", "scale_embedding": False, "tie_word_embeddings": True}
MAX_LAYERS = 128
SAVE_AGAIN = "Save the model and its processor again with save_pretrained, or copy the file from its base."


@dataclass(frozen=True)
class Pretrained:
    size: Dimensions
    vocabulary: Vocabulary
    # Everything but the weights, by name, to go into an export.
    files: Mapping[str, bytes]
    read_weights: Callable[[], dict[str, Tensor]]

    def network(self, device: torch.device) -> Whisper:
        """In fp32 and frozen."""
        weights = self.checked_weights()
        network = Whisper.empty(self.size).to_empty(device=device)
        network.load_state_dict(weights)
        speed_up_linears(network)
        return network.requires_grad_(False).eval()

    def checked_weights(self) -> dict[str, Tensor]:
        """Checked against shapes alone, so that a config cannot claim more memory than its weights fill."""
        weights = self.read_weights()
        shapes = {name: tensor.to("meta") for name, tensor in weights.items()}
        load_strictly(Whisper.empty(self.size), shapes, "The Whisper model")
        return weights

    @property
    def is_smoke(self) -> bool:
        return whisper_traits(self.size.d_model, self.size.decoder_layers).smoke

    @property
    def alignment_heads(self) -> list[tuple[int, int]]:
        """The layers and heads that follow the speech. A distilled model may still name those of its teacher."""
        layers, heads = range(self.size.decoder_layers), range(self.size.decoder_attention_heads)
        every = [[layer, head] for layer in layers for head in heads]
        named = _parse(GENERATION, self.files[GENERATION]).get("alignment_heads")
        if not named or not isinstance(named, list) or any(pair not in every for pair in named):
            named = [pair for pair in every if pair[0] >= len(layers) // 2]
        return [(int(layer), int(head)) for layer, head in named]


def find_model(root: Path) -> Path | None:
    """The folder nearest the root that holds a Whisper config; a trainer's checkpoints lie deeper than its result."""
    for path in sorted(root.rglob(CONFIG), key=lambda path: (len(path.parts), path)):
        if b'"whisper"' in path.read_bytes() and _parse(CONFIG, path.read_bytes()).get("model_type") == "whisper":
            return path.parent
    return None


def open_folder(folder: Path) -> Pretrained:
    names = (name for name in (*ESSENTIAL_FILES, *OTHER_FILES) if (folder / name).is_file())
    return assemble({name: (folder / name).read_bytes() for name in names}, partial(_read_weights, folder))


def assemble(files: Mapping[str, bytes], read_weights: Callable[[], dict[str, Tensor]]) -> Pretrained:
    size = _dimensions(_parse(CONFIG, files[CONFIG]))
    if GENERATION not in files:
        raise InvalidInput(f"The Whisper model has no {GENERATION}. {SAVE_AGAIN}")
    try:
        vocabulary = Vocabulary(_pieces(files), _parse(GENERATION, files[GENERATION]))
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InvalidInput(f"{GENERATION} does not name Whisper's control tokens ({error}). {SAVE_AGAIN}") from error
    if vocabulary.largest_token() >= size.vocab_size:
        raise InvalidInput(f"The tokenizer or {GENERATION} has more tokens than the model's weights. {SAVE_AGAIN}")
    return Pretrained(size, vocabulary, files, read_weights)


def _parse(name: str, content: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(content))
    except (ValueError, TypeError, RecursionError) as error:
        raise InvalidInput(f"{name} is not a JSON object ({error}). {SAVE_AGAIN}") from error


def _dimensions(config: Mapping[str, Any]) -> Dimensions:
    for name, assumed in ASSUMED.items():
        if config.get(name, assumed) != assumed:
            raise InvalidInput(f"{CONFIG} sets {name} to {config[name]!r}. Only Whisper's own {assumed!r} can be used.")
    for field in fields(Dimensions):
        value, most = config.get(field.name), MAX_LAYERS if field.name.endswith("_layers") else 1 << 20
        if type(value) is not int or not 0 < value <= most:
            raise InvalidInput(f"{field.name} in {CONFIG} must be a whole number from 1 to {most:,}. {SAVE_AGAIN}")
    size = Dimensions(**{field.name: config[field.name] for field in fields(Dimensions)})
    if size.d_model % size.encoder_attention_heads or size.d_model % size.decoder_attention_heads:
        raise InvalidInput(f"The attention heads in {CONFIG} do not divide d_model. {SAVE_AGAIN}")
    if size.max_source_positions != Dimensions.max_source_positions:
        raise InvalidInput(f"max_source_positions in {CONFIG} is not 1500. Use a model with Whisper's 30 s window.")
    return size


def _pieces(files: Mapping[str, bytes]) -> models.Model:
    if "tokenizer.json" not in files and not {"vocab.json", "merges.txt"} <= files.keys():
        raise InvalidInput(f"The Whisper model has no tokenizer.json, nor vocab.json with merges.txt. {SAVE_AGAIN}")
    try:
        if "tokenizer.json" in files:
            return Tokenizer.from_str(files["tokenizer.json"].decode("utf-8-sig")).model
        lines = files["merges.txt"].decode("utf-8-sig").splitlines()
        merges = [line.partition(" ")[::2] for line in lines if line and not line.startswith("#version")]
        return models.BPE(json.loads(files["vocab.json"]), merges)
    # The tokenizers library raises plain Exception.
    except Exception as error:
        raise InvalidInput(f"The Whisper model's tokenizer cannot be read ({error}). {SAVE_AGAIN}") from error


def _read_weights(folder: Path) -> dict[str, Tensor]:
    # Shards are found by their names, since an index could point outside the folder.
    if paths := sorted(folder.glob(WEIGHTS)) or sorted(folder.glob("model-*-of-*.safetensors")):
        parts = [load_safetensors(path) for path in paths]
    else:
        parts = [load_pickled(path, path.name) for path in sorted(folder.glob("pytorch_model*.bin"))]
    if not parts or not all(map(_is_state, parts)):
        raise InvalidInput(f"The Whisper model has no weights in a {WEIGHTS} or a pytorch_model.bin. {SAVE_AGAIN}")
    weights = {name.removeprefix("model."): tensor for part in parts for name, tensor in part.items()}
    weights.pop("proj_out.weight", None)  # Older saves hold the token embedding a second time, under this name.
    return weights


def _is_state(part: object) -> bool:
    return isinstance(part, dict) and all(isinstance(k, str) and isinstance(v, Tensor) for k, v in part.items())
