"""A dataset as FLAC files and a table, which a spreadsheet can edit and preparation reads back."""

import csv
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from voxtune.files import CHUNK_BYTES, bytes_chunks, describe_file, file_chunks, resume_point
from voxtune.internal.v1.manifest_pb2 import StoredClip
from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.common_pb2 import DownloadPosition, FileChunk
from voxtune_common.corpus.reader import Corpus
from voxtune_datasets.spreadsheet import MACHINE_TEXT_COLUMN, RECORDING_COLUMN, escape_cell, text_checksum

TABLE = "metadata.csv"
COLUMNS = ("file_name", "text", "speaker", "language", "emotion", "event", "with_or_wo_itn", "taken_from")


def export(corpus: Corpus, resume: DownloadPosition) -> Iterator[FileChunk]:
    clips = enumerate(corpus.stored_clips(), 1)
    # A clip is small, so the one at which a download was cut is sent whole.
    first = next((number for number, stored in clips if _path(number, stored.clip) == resume.file.path), 0)
    if not first:
        yield from _table_chunks(corpus, resume)
    skipped = max(0, first - 1)
    for number, (clip, flac) in enumerate(corpus.flac_files(corpus.clips(skipped)), skipped + 1):
        yield from bytes_chunks(_path(number, clip), flac)


def _table_chunks(corpus: Corpus, resume: DownloadPosition) -> Iterator[FileChunk]:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, TABLE)
        _write_table(corpus, table)
        file = describe_file(TABLE, table)
        with table.open("rb") as source:
            offset = source.seek(resume_point([file], resume)[1])
            yield from file_chunks(file, iter(partial(source.read, CHUNK_BYTES), b""), offset)


def _write_table(corpus: Corpus, target: Path) -> None:
    # Without a byte order mark, Excel takes the file for the system's code page.
    with target.open("w", encoding="utf-8-sig", newline="") as table:
        writer = csv.writer(table, quoting=csv.QUOTE_ALL)
        writer.writerow([*COLUMNS, MACHINE_TEXT_COLUMN, RECORDING_COLUMN])
        writer.writerows(_row(number, stored) for number, stored in enumerate(corpus.stored_clips(), 1))


def _path(number: int, clip: Clip) -> str:
    return f"clips/{number:07}-{clip.id[:8]}.flac"


def _row(number: int, stored: StoredClip) -> list[str]:
    clip = stored.clip
    tags = [clip.tags.get(name, "") for name in ("emotion", "event", "style")]
    cells = [clip.text, clip.speaker, clip.language, *tags, f"{clip.source} at {clip.start_seconds:.2f} s"]
    mark = text_checksum(clip.text) if clip.machine_transcribed else ""
    return [_path(number, clip), *map(escape_cell, cells), mark, escape_cell(stored.recording)]
