"""The named reference clips that a model keeps."""

import posixpath
import re
from typing import NamedTuple

from sqlalchemy import Connection, update

from voxtune.errors import InvalidInput, NotFound
from voxtune.internal.v1.stored_pb2 import ModelSource, StoredFile
from voxtune.v1.models_pb2 import Model, Style
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.resources import MODEL, reprieve, throw_away_later

MOST_STYLES = 32
# It becomes a file's name, and a part of a script's tags.
NAME = re.compile(r"[^\W_](?:[\w -]{0,38}\w)?")


class KeptStyle(NamedTuple):
    style: Style
    # In a folder of its own.
    wav: StoredFile


def styles_of(source: ModelSource) -> dict[str, KeptStyle]:
    """By their names in lower case."""
    kept = map(KeptStyle, source.model.styles, source.styles)
    return {each.style.name.casefold(): each for each in kept}


def style_named(source: ModelSource, name: str) -> KeptStyle:
    if found := styles_of(source).get(name.strip().casefold()):
        return found
    known = ", ".join(style.name for style in source.model.styles)
    remedy = f"It has: {known}." if known else "Add one with `voxtune models styles add`."
    raise NotFound(f"{source.model.name or source.model.id or source.base} has no style {name!r}. {remedy}")


def put_style(connection: Connection, project: str, model_id: str, added: KeptStyle) -> Model:
    source = ModelSource.FromString(MODEL.find(connection, project, model_id, lock=True).source)
    styles = styles_of(source)
    if replaced := styles.get(added.style.name.casefold()):
        _let_go(connection, replaced)
    elif len(styles) == MOST_STYLES:
        raise InvalidInput(f"A model may have {MOST_STYLES} styles. Remove one first.")
    reprieve(connection, posixpath.dirname(added.wav.key))
    return _saved(connection, source, styles | {added.style.name.casefold(): added})


def delete_style(connection: Connection, project: str, model_id: str, name: str) -> Model:
    source = ModelSource.FromString(MODEL.find(connection, project, model_id, lock=True).source)
    _let_go(connection, gone := style_named(source, name))
    return _saved(connection, source, {key: each for key, each in styles_of(source).items() if each != gone})


def _let_go(connection: Connection, kept: KeptStyle) -> None:
    # A call may be speaking with it.
    throw_away_later(connection, posixpath.dirname(kept.wav.key))


def _saved(connection: Connection, source: ModelSource, styles: dict[str, KeptStyle]) -> Model:
    changed = ModelSource.FromString(source.SerializeToString())
    del changed.styles[:], changed.model.styles[:]
    for _, (style, wav) in sorted(styles.items()):
        changed.model.styles.append(style)
        changed.styles.append(wav)
    this = tables.models.c.id == source.model.id
    connection.execute(update(tables.models).where(this).values(source=changed.SerializeToString()))
    return changed.model
