"""Sorts a model's files by what is in them, whatever they are called, and checks that they belong together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from voxtune.errors import InvalidInput
from voxtune_rvc.architecture import PERIODS, Architecture
from voxtune_rvc.checkpoints import GeneratorFile, read_discriminator, read_generator
from voxtune_rvc.retrieval import summarize_index

# torch writes the tensors' names before their data, uncompressed, in both of its formats.
_NAMES_WITHIN_BYTES = 1 << 20


@dataclass(frozen=True)
class ModelFolder:
    # Each is the other where the folder has only one of an exported voice and a G file.
    voice: GeneratorFile
    generator: GeneratorFile
    discriminator: Mapping[str, Tensor] | None
    index: Path | None


def read_folder(folder: Path) -> ModelFolder | None:
    """None if nothing in the folder is RVC's."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("._"))
    heads = {path: _head(path) for path in files if path.suffix.lower() in (".pth", ".pt")}
    generators = [path for path, head in heads.items() if b"enc_p.emb_phone." in head]
    discriminators = [path for path, head in heads.items() if b"discriminators.0.convs." in head]
    indexes = [path for path in files if path.suffix.lower() == ".index"]
    if not generators:
        _explain_strays([path for path in discriminators if _has_rvc_periods(heads[path])], indexes)
        return None
    for_training = _only([path for path in generators if b"enc_q.pre." in heads[path]], "G files")
    exported = _only([path for path in generators if path != for_training], "voices")
    voice = read_generator(exported or generators[0])
    generator = read_generator(for_training, voice.size.variant.sample_rate) if exported and for_training else voice
    if voice.size.variant != generator.size.variant:
        raise InvalidInput(
            f"{voice.name} is {voice.size.variant}, but {generator.name} is {generator.size.variant}. "
            "Import them as two models."
        )
    d_file = _only(discriminators, "D files")
    discriminator = read_discriminator(d_file, generator.size) if d_file else None
    return ModelFolder(voice, generator, discriminator, _matching_index(indexes, voice.name, voice.size))


def read_source(name: str, folder: Path) -> ModelFolder:
    files = read_folder(folder)
    if files is None:
        raise InvalidInput(f"{name} holds no RVC voice: a .pth file from Voxtune, Applio or RVC WebUI.")
    return files


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_NAMES_WITHIN_BYTES)


def _has_rvc_periods(head: bytes) -> bool:
    """GPT-SoVITS names its discriminators alike, but has 5 or 7 periods."""
    periods = sum(b"discriminators.%d." % number in head for number in range(1, 10))
    return periods in map(len, PERIODS.values())


def _explain_strays(discriminators: Sequence[Path], indexes: Sequence[Path]) -> None:
    if discriminators:
        raise InvalidInput(
            f"{discriminators[0].name} is an RVC discriminator, which only training uses. Give it with its G file."
        )
    if indexes:
        raise InvalidInput(f"{indexes[0].name} is an index, which is of no use alone. Give it with its voice's .pth.")


def _only(paths: Sequence[Path], kind: str) -> Path | None:
    if len(paths) > 1:
        raise InvalidInput(f"There are {len(paths)} {kind}, such as {paths[0].name} and {paths[1].name}. Choose one.")
    return paths[0] if paths else None


def _matching_index(paths: Sequence[Path], voice_name: str, size: Architecture) -> Path | None:
    summaries = {path: summarize_index(path) for path in paths}
    # RVC WebUI writes an empty twin beside each index.
    index = _only([path for path in paths if summaries[path].rows > 0], "indexes")
    if paths and index is None:
        raise InvalidInput(f"{paths[0].name} is an empty index. Use the one whose name starts with added_, or none.")
    if index and summaries[index].width != size.feature_width:
        raise InvalidInput(
            f"{index.name} holds features of width {summaries[index].width}, but {voice_name} is a "
            f"{size.variant.version} voice, of width {size.feature_width}. Use the index that was made with the voice."
        )
    return index
