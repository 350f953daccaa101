"""A model folder as `funasr.AutoModel` loads it: finding its files and reading its weights."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from torch import Tensor

from voxtune.errors import InvalidInput, VoxtuneError
from voxtune_common.training.weights import load_pickled
from voxtune_funasr.toolkit.bases import Architecture
from voxtune_funasr.toolkit.config import (
    Config,
    architecture_of,
    leaves_folder,
    lookup,
    model_config,
    read_document,
)

CONFIG, INDEX, WEIGHTS = "config.yaml", "configuration.json", "model.pt"
BASE_CARD = "BASE_MODEL_CARD.md"

CMVN = "frontend_conf.cmvn_file"
PIECES = "tokenizer_conf.bpemodel"
TOKENS = "tokenizer_conf.token_list"
WORDS = "tokenizer_conf.seg_dict_file"
LLM = "llm_conf.init_param_path"
LLM_TOKENIZER = "tokenizer_conf.init_param_path"
CTC_TOKENS = "dataset_conf.ctc_tokenizer_conf.vocab_path"


@dataclass(frozen=True)
class _Slot:
    """A config key that holds a path. `usual` are the names to look for where nothing gives one."""

    key: str
    usual: tuple[str, ...]
    required: bool = True
    other_key: str = ""


_CMVN_SLOT = _Slot(CMVN, ("am.mvn",), required=False)
_SLOTS = {
    Architecture.SENSEVOICE: (_CMVN_SLOT, _Slot(PIECES, ("bpe.model", "chn_jpn_yue_eng_ko_spectok.bpe.model"))),
    Architecture.PARAFORMER: (
        _CMVN_SLOT,
        _Slot(TOKENS, ("tokens.json", "tokens.txt")),
        _Slot(WORDS, ("seg_dict",), required=False, other_key="tokenizer_conf.seg_dict"),
    ),
    Architecture.NANO: (_CMVN_SLOT, _Slot(LLM, ("Qwen3-0.6B",)), _Slot(LLM_TOKENIZER, ("Qwen3-0.6B",), other_key=LLM)),
}
# Only timestamps need it, so a folder without it still works.
CTC_SLOT = _Slot(CTC_TOKENS, ("multilingual.tiktoken",), required=False, other_key="ctc_tokenizer_conf.vocab_path")


@dataclass(frozen=True)
class ModelFolder:
    root: Path
    config: Config
    # Within `root`, by the config key that takes each.
    files: Mapping[str, Path]
    # None for a random model.
    weights: Path | None
    # Keeps a random model's files for as long as this lives.
    scratch: TemporaryDirectory[str] | None = None

    @property
    def architecture(self) -> Architecture:
        return Architecture(self.config["model"])

    @property
    def card(self) -> Path | None:
        """The base's model card, which states its licence."""
        return next((self.root / name for name in (BASE_CARD, "README.md") if (self.root / name).is_file()), None)


def find_model(upload: Path) -> Path | None:
    """The topmost folder here with a FunASR config. Other tools have a config.yaml too, but no front end in it."""
    for path in sorted(upload.rglob(CONFIG), key=lambda path: (len(path.parts), path)):
        if path.is_file() and ((path.parent / WEIGHTS).is_file() or "frontend" in read_document(path)):
            return path.parent
    return None


def open_folder(root: Path) -> ModelFolder:
    index = read_document(root / INDEX).get("file_path_metas") if (root / INDEX).is_file() else None
    config_file = _find(root, _Slot("config", (CONFIG,)), index, {})
    weights = _find(root, _Slot("init_param", (WEIGHTS,)), index, {})
    assert config_file is not None
    document = read_document(config_file)
    architecture = architecture_of(document, config_file.name)
    config = model_config(document, config_file.name)
    config.get("tokenizer_conf", {}).pop("token_list", None)

    files = {slot.key: _find(root, slot, index, document) for slot in _SLOTS[architecture]}
    if "ctc_decoder" in config:
        named = _named(CTC_SLOT, index, document)
        files[CTC_TOKENS] = _inside(root, named or CTC_SLOT.usual[0])
    return ModelFolder(root, config, {key: path for key, path in files.items() if path}, weights)


def _named(slot: _Slot, index: object, document: Config) -> str | None:
    names = (lookup(source, key) for source in (index, document) for key in (slot.key, slot.other_key))
    return next((name for name in names if isinstance(name, str) and name and "${" not in name), None)


def _find(root: Path, slot: _Slot, index: object, document: Config) -> Path | None:
    if named := _named(slot, index, document):
        if path := _inside(root, named):
            return path
        where = "lies outside the model's folder" if leaves_folder(named) else "is not in the model's folder"
        raise InvalidInput(
            f"{slot.key} names {named[:200]}, which {where}. Copy {PureWindowsPath(named).name[:200]} into the folder."
        )
    path = next((root / name for name in slot.usual if (root / name).exists()), None)
    if path is None and slot.required:
        raise InvalidInput(f"The model's folder has no {slot.usual[0]}. Copy it there from the base model.")
    return path


def _inside(root: Path, named: str) -> Path | None:
    """A training run records where its files were on that machine, so the file of that name here is taken."""
    parsed = PureWindowsPath(named)
    for candidate in (parsed.as_posix(), parsed.name):
        if len(candidate) < 250 and "\0" not in candidate and not leaves_folder(candidate):
            path = root / candidate
            if path.exists():
                return path
    return None


def read_weights(path: Path) -> dict[str, Tensor]:
    """The tensors alone, from a bare state dict or from a training checkpoint."""
    state = load_pickled(path, path.name)
    for wrapper in ("state_dict", "model_state_dict", "model"):
        if isinstance(state, dict) and isinstance(state.get(wrapper), dict):
            state = state[wrapper]
    if not isinstance(state, dict) or not all(isinstance(tensor, Tensor) for tensor in state.values()):
        raise InvalidInput(f"{path.name} holds no state dict. Check that it is a FunASR model's weights.")
    # DDP and torch.compile each put a prefix on the names.
    return {str(name).removeprefix("module.").replace("_orig_mod.", ""): tensor for name, tensor in state.items()}


def tidy_copy(source: Path, target: Path) -> None:
    """FunASR's readers of vocabularies and of am.mvn fail on a byte-order mark and on an empty line."""
    lines = source.read_text(encoding="utf-8-sig").rstrip("\n").split("\n")
    # In tokens.txt a token's number is its line's.
    kept = lines if source.suffix == ".txt" else [line for line in lines if line.strip()]
    target.write_text("\n".join(kept) + "\n", encoding="utf-8", newline="\n")


@contextmanager
def explained(name: str) -> Iterator[None]:
    """FunASR's constructors check nothing, so a bad file or value fails anywhere, with any type of error."""
    try:
        yield
    except VoxtuneError:
        raise
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise InvalidInput(f"The model's {name} cannot be used ({cause}). Copy the base model's.") from error


@contextmanager
def tidied(path: Path | None) -> Iterator[str | None]:
    """The path of a copy that FunASR can read."""
    with TemporaryDirectory(prefix="voxtune-") as scratch:
        if path:
            tidy_copy(path, Path(scratch, path.name))
        yield str(Path(scratch, path.name)) if path else None
