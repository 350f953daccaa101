"""Keeps a long text's pieces on disk as they arrive, so that the same command goes on where it stopped."""

import contextlib
import hashlib
import os
import shutil
import struct
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from voxtune import durable, subtitles
from voxtune.errors import Damaged, WrongState
from voxtune.files import sealed, unsealed
from voxtune.outputs import Notify, write_output
from voxtune.v1.models_pb2 import AudioChunk, NarratedPiece, NarrateResponse, TranscriptSegment

LENGTH = struct.Struct("<I")
MOST_RECORD_BYTES = 2**28


class Spool:
    """One file of sealed records, each a piece with all its audio. Nothing leaves it until a run has ended well."""

    def __init__(self, path: Path) -> None:
        self._path, self._offsets, self.pieces = path, dict[str, int](), list[NarratedPiece]()
        with path.open("a+b") as file:
            at = file.seek(0)
            while record := _next_record(file):
                self._offsets[record.piece.digest], at = at, file.tell()
            file.truncate(at)

    @property
    def digests(self) -> list[str]:
        return list(self._offsets)

    def kept(self, responses: Iterable[NarrateResponse]) -> Iterator[NarratedPiece]:
        """Each piece that is new. `pieces` then has all of this call's, in order."""
        pcm, rate, self.pieces = bytearray(), 0, []
        with self._path.open("a+b") as file:
            for response in responses:
                pcm += response.audio.pcm
                rate, piece = response.audio.sample_rate or rate, response.piece
                if piece.digest and pcm:
                    record = NarrateResponse(piece=piece, audio=AudioChunk(pcm=bytes(pcm), sample_rate=rate))
                    at = file.seek(0, os.SEEK_END)
                    file.write(LENGTH.pack(len(content := sealed(record.SerializeToString()))) + content)
                    file.flush()
                    self._offsets[piece.digest] = at
                    self.pieces.append(piece)
                    pcm.clear()
                    yield piece
                elif piece.digest:
                    piece.seconds = self._record(file, piece).piece.seconds
                    self.pieces.append(piece)

    def audio(self) -> Iterator[AudioChunk]:
        with self._path.open("rb") as file:
            yield from (self._record(file, piece).audio for piece in self.pieces)

    def _record(self, file: BinaryIO, piece: NarratedPiece) -> NarrateResponse:
        file.seek(self._offsets[piece.digest])
        if record := _next_record(file):
            return record
        raise Damaged(f"{self._path} was changed while it was in use. Run the command again.")


def _next_record(file: BinaryIO) -> NarrateResponse | None:
    """None if it is cut short or damaged."""
    if len(head := file.read(LENGTH.size)) < LENGTH.size:
        return None
    content = unsealed(file.read(min(LENGTH.unpack(head)[0], MOST_RECORD_BYTES)))
    return None if content is None else NarrateResponse.FromString(content)


@contextlib.contextmanager
def spool_beside(target: Path) -> Iterator[Spool]:
    """It stays if the block fails."""
    # Without the suffix, so that a book too long for WAV is not spoken again for FLAC.
    folder = target.with_name(f".unfinished-{hashlib.sha256(os.fsencode(target.stem)).hexdigest()[:12]}")
    durable.make_folder(folder)
    try:
        lock = FileLock(folder / "lock").acquire(blocking=False)
    except Timeout:
        raise WrongState(f"Another command is writing {target}. Wait for it, or name another file.") from None
    pieces = folder / "pieces"
    try:
        with lock:
            yield Spool(pieces)
            pieces.unlink()
    finally:
        if not (pieces.exists() and pieces.stat().st_size):
            shutil.rmtree(folder, ignore_errors=True)


def write_subtitles(pieces: Iterable[NarratedPiece], target: Path, notify: Notify) -> None:
    written = subtitles.vtt if target.suffix.lower() == ".vtt" else subtitles.srt
    write_output(target, written(cues_of(pieces)).encode(), notify)


def cues_of(pieces: Iterable[NarratedPiece]) -> list[subtitles.Cue]:
    """No cue spans two pieces, which may be two people's."""
    spoken = list(pieces)
    starts = accumulate((piece.seconds for piece in spoken), initial=0.0)
    made = []
    for piece, start in zip(spoken, starts, strict=False):
        end = start + piece.seconds
        segment = TranscriptSegment(text=piece.text, start_seconds=start + piece.pause_seconds, end_seconds=end)
        made += [subtitles.Cue(c.start_seconds, min(c.end_seconds, end), c.lines) for c in subtitles.cues([segment])]
    return made
