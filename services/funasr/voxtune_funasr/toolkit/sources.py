"""Opens the model that a job or a request names: a user's folder, a published base or a random one."""

from collections.abc import Callable, Mapping

from voxtune_common.trainer import is_smoke
from voxtune_common.training.hub import Need, fetch
from voxtune_common.training.recipe import Source
from voxtune_funasr.toolkit.bases import CATALOGUE, Architecture
from voxtune_funasr.toolkit.checkpoints import CONFIG, INDEX, WEIGHTS, ModelFolder, find_model, open_folder
from voxtune_funasr.toolkit.family import Family
from voxtune_funasr.toolkit.nano import Nano
from voxtune_funasr.toolkit.paraformer import Paraformer
from voxtune_funasr.toolkit.random_models import random_folder
from voxtune_funasr.toolkit.sensevoice import SenseVoice

_FAMILIES: Mapping[Architecture, Callable[[ModelFolder], Family]] = {
    Architecture.SENSEVOICE: SenseVoice,
    Architecture.PARAFORMER: Paraformer,
    Architecture.NANO: Nano,
}
_PUBLISHED_FILES = {
    Architecture.SENSEVOICE: ("am.mvn", "*bpe.model"),
    Architecture.PARAFORMER: ("am.mvn", "tokens.*", "seg_dict"),
    Architecture.NANO: ("*/config.json", "*/tokenizer.json"),
}
# The repositories' Python files and requirements are never fetched.
_OTHER_FILES = (INDEX, "README.md", "LICENSE", "am.mvn", "*.tiktoken", "*/*.json", "*/merges.txt")


def open_family(folder: ModelFolder) -> Family:
    return _FAMILIES[folder.architecture](folder)


def open_source(source: Source, random_weights: bool = False) -> Family:
    if source.folder is not None:
        return open_family(open_folder(find_model(source.folder) or source.folder))
    entry = CATALOGUE[source.name]
    if random_weights or is_smoke(source.name):
        return open_family(random_folder(entry.architecture, full_size=not is_smoke(source.name)))
    return open_family(open_folder(fetch(base_need(source.name))))


def base_need(name: str) -> Need:
    entry = CATALOGUE[name]
    return Need(entry.repository, (CONFIG, WEIGHTS, *_PUBLISHED_FILES[entry.architecture]), _OTHER_FILES)
