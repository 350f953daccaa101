"""Keeps a long text's pieces on disk as they arrive, so that the same command goes on where it stopped."""

import contextlib
import hashlib
import os
import shutil
import struct
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path

from filelock import FileLock, Timeout

from voxtune import durable, subtitles
from voxtune.errors import WrongState
from voxtune.files import sealed, unsealed
from voxtune.outputs import Notify, write_output
from voxtune.v1.models_pb2 import AudioChunk, NarratedPiece, NarrateRequest, NarrateResponse, TranscriptSegment

LENGTH = struct.Struct("<I")


class Spool:
    """One file of sealed records, each a piece with all its audio."""

    def __init__(self, path: Path) -> None:
        self._path, self.pieces, whole = path, list[NarratedPiece](), 0
        path.touch()
        for record, whole in self._records():  # noqa: B007 - the last one counts
            self.pieces.append(NarratedPiece.FromString(record.piece.SerializeToString()))
        os.truncate(path, whole)

    def kept(self, responses: Iterable[NarrateResponse]) -> Iterator[NarratedPiece]:
        pcm, rate = bytearray(), 0
        with self._path.open("ab") as file:
            for response in responses:
                pcm += response.audio.pcm
                rate = response.audio.sample_rate or rate
                if response.HasField("piece"):
                    record = NarrateResponse(piece=response.piece, audio=AudioChunk(pcm=bytes(pcm), sample_rate=rate))
                    file.write(LENGTH.pack(len(content := sealed(record.SerializeToString()))) + content)
                    file.flush()
                    self.pieces.append(response.piece)
                    pcm.clear()
                    yield response.piece

    def audio(self) -> Iterator[AudioChunk]:
        return (record.audio for record, _ in self._records())

    def _records(self) -> Iterator[tuple[NarrateResponse, int]]:
        """Each with the offset of its end, up to the first that is cut short or damaged."""
        with self._path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            while len(head := file.read(LENGTH.size)) == LENGTH.size:
                if (content := unsealed(file.read(min(LENGTH.unpack(head)[0], size)))) is None:
                    return
                yield NarrateResponse.FromString(content), file.tell()


@contextlib.contextmanager
def spool_beside(target: Path, fingerprint: str) -> Iterator[Spool]:
    """It stays if the block fails. That of another text or voice for the same file is thrown away."""
    # Without the suffix, so that a book too long for WAV is not spoken again for FLAC.
    folder = target.with_name(f".unfinished-{hashlib.sha256(os.fsencode(target.stem)).hexdigest()[:12]}")
    durable.make_folder(folder)
    try:
        lock = FileLock(folder / "lock").acquire(blocking=False)
    except Timeout:
        raise WrongState(f"Another command is writing {target}. Wait for it, or name another file.") from None
    spool = None
    try:
        with lock:
            for other in set(folder.glob("*.pieces")) - {path := folder / f"{fingerprint}.pieces"}:
                other.unlink()
            yield (spool := Spool(path))
            spool = None
    finally:
        if not (spool and spool.pieces):
            shutil.rmtree(folder, ignore_errors=True)


def fingerprint(request: NarrateRequest) -> str:
    """A later release may cut the text elsewhere."""
    return hashlib.sha256(version("voxtune").encode() + request.SerializeToString(deterministic=True)).hexdigest()[:32]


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
