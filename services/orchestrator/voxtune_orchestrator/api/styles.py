"""Stores a model's styles, and turns them into files and back."""

import asyncio
import re
import secrets
from collections.abc import Sequence

from voxtune.errors import InvalidInput
from voxtune.internal.v1.corpus_pb2 import StoreStyleRequest
from voxtune.internal.v1.stored_pb2 import ModelSource, StoredFile
from voxtune.v1.models_pb2 import Style
from voxtune_common.corpus.text import clean_text
from voxtune_common.serving.access import current_project
from voxtune_orchestrator.api.datasets_worker import on_datasets_worker
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state.resources import MODEL, throw_away_later
from voxtune_orchestrator.state.styles import MOST_STYLES, NAME, KeptStyle

FOLDER = "styles"
STORE_SECONDS = 120
MOST_TEXT_BYTES = 8000


async def stored_style(backend: Backend, model_id: str, name: str, text: str, recording: StoredFile) -> KeptStyle:
    """Its file goes again unless `put_style` is called for it."""
    name, text = clean_text(name), clean_text(text)
    if not NAME.fullmatch(name) or name.casefold() == "default":
        raise InvalidInput(f"A style cannot be named {name!r}. Use letters, digits, spaces, - and _, as in calm.")
    if not text:
        raise InvalidInput(f"The style {name} needs the words that are said in its recording.")
    folder = f"{MODEL.folder(current_project.get(), model_id)}/{FOLDER}/{secrets.token_hex(8)}"
    await backend.database.write(throw_away_later, folder)
    request = StoreStyleRequest(recording=recording, key=f"{folder}/wav")
    stored = await on_datasets_worker(backend, "StoreStyle", request, STORE_SECONDS)
    stored.wav.file.path = f"{FOLDER}/{name}.wav"
    return KeptStyle(Style(name=name, text=text, seconds=stored.seconds), stored.wav)


def text_files(source: ModelSource) -> dict[str, bytes]:
    return {f"{FOLDER}/{style.name}.txt": f"{style.text}\n".encode() for style in source.model.styles}


def apart(files: Sequence[StoredFile]) -> tuple[list[StoredFile], dict[str, tuple[StoredFile, StoredFile]]]:
    """The model's own files, and by name the recording and the text of each style."""
    by_path = {each.file.path: each for each in files}
    names = [found[1] for path in by_path if (found := re.fullmatch(rf"{FOLDER}/({NAME.pattern})\.wav", path))]
    if lacking := next((name for name in names if f"{FOLDER}/{name}.txt" not in by_path), None):
        raise InvalidInput(f"{FOLDER}/{lacking}.wav needs its words in a {lacking}.txt beside it.")
    if len(names) > MOST_STYLES:
        raise InvalidInput(f"There are {len(names)} styles, and a model may have {MOST_STYLES}.")
    styles = {name: (by_path.pop(f"{FOLDER}/{name}.wav"), by_path.pop(f"{FOLDER}/{name}.txt")) for name in names}
    return list(by_path.values()), styles


async def imported(backend: Backend, model_id: str, name: str, recording: StoredFile, words: StoredFile) -> KeptStyle:
    if words.file.size_bytes > MOST_TEXT_BYTES:
        raise InvalidInput(f"{words.file.path} is too long to be the words of a style.")
    try:
        text = (await asyncio.to_thread(backend.store.read, words)).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{words.file.path} is not UTF-8 text. Save it as UTF-8.") from None
    return await stored_style(backend, model_id, name, text, recording)
