"""Reads an object for as long as bytes keep coming, and goes on where a connection was cut."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import obstore
from obstore.exceptions import GenericError
from obstore.store import ObjectStore

from voxtune.files import CHUNK_BYTES

# What a cut can cost: obstore drops what it has gathered towards a piece.
PIECE_BYTES = 2**14
GATHER_SECONDS = 1


def pieces(objects: ObjectStore, key: str, start: int = 0, end: int | None = None) -> Iterator[bytes]:
    """Fewer bytes than were asked for if the object ends sooner. Raises once a request has brought nothing."""
    version: dict[str, str] = {}
    while end is None or start < end:
        asked_from, asked_at = start, time.monotonic()
        part = {"range": (start, end)} if end is not None else {"range": {"offset": start}} if start else {}
        options: Any = part | version
        try:
            answer = obstore.get(objects, key, options=options)
            # The rest must not come from an object that has replaced this one.
            version = {"if_match": tag} if (tag := answer.meta["e_tag"]) else {}
            for piece in answer.stream(min_chunk_size=PIECE_BYTES):
                start += len(piece)
                yield bytes(piece)
            return
        except GenericError:
            if start > asked_from:
                continue
            # A range past the end is refused at once, with the same error that an outage gives after its retries.
            if part and time.monotonic() - asked_at < 10 and obstore.head(objects, key)["size"] <= start:
                return
            raise


def stretch_of_file(path: Path, start: int, end: int | None) -> Iterator[bytes]:
    if path.is_dir():
        raise FileNotFoundError(path)
    with path.open("rb") as file:
        file.seek(start)
        while chunk := file.read(CHUNK_BYTES if end is None else min(CHUNK_BYTES, end - file.tell())):
            yield chunk


def gathered(small: Iterable[bytes]) -> Iterator[bytes]:
    """Chunks that fill a message, or less from a slow source, so that whoever waits for them sees no silence."""
    held, since = bytearray(), time.monotonic()
    for piece in small:
        held += piece
        while len(held) >= CHUNK_BYTES or (held and time.monotonic() - since > GATHER_SECONDS):
            yield bytes(held[:CHUNK_BYTES])
            del held[:CHUNK_BYTES]
            since = time.monotonic()
    if held:
        yield bytes(held)
