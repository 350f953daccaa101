"""Opens the Whisper model that a job or a request names: a user's folder, a published base or the smoke base."""

from dataclasses import replace

from voxtune.errors import InvalidInput
from voxtune_common.trainer import SMOKE, is_smoke
from voxtune_common.training.hub import Need, fetch
from voxtune_common.training.recipe import Source
from voxtune_funasr.whisper import smoke
from voxtune_funasr.whisper.bases import SIZES
from voxtune_funasr.whisper.checkpoints import (
    CONFIG,
    ESSENTIAL_FILES,
    OTHER_FILES,
    SAVE_AGAIN,
    WEIGHTS,
    Pretrained,
    assemble,
    find_model,
    open_folder,
)


def open_source(source: Source) -> Pretrained:
    if source.folder is not None:
        folder = find_model(source.folder)
        if folder is None:
            raise InvalidInput(f"{source.name} has no {CONFIG} of a Whisper model. {SAVE_AGAIN}")
        return open_folder(folder)
    if is_smoke(source.name):
        return assemble(smoke.small_files(), smoke.weights)
    return open_folder(fetch(base_need(source.name)))


def base_need(name: str) -> Need:
    return Need(f"openai/{name}", (*ESSENTIAL_FILES, WEIGHTS), OTHER_FILES)


def without_weights(name: str) -> Pretrained:
    """A base's architecture with the smoke vocabulary, which needs no download."""
    return replace(open_source(Source(SMOKE)), size=SIZES[name])
