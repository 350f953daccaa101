"""The most that one dataset may ask of the service. docs/datasets.md states the same figures."""

from dataclasses import dataclass

MIB = 1 << 20
GIB = 1 << 30
# Of a recording's untimed text: more than can be read in 24 hours.
SCRIPT_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Limits:
    file_count: int = 2_000_000
    file_bytes: int = 64 * GIB
    # What all of a dataset's archives may expand to, and one archive for each byte of its own past the first GiB.
    expanded_bytes: int = 512 * GIB
    expansion_ratio: int = 100
    expansion_allowance: int = GIB
    # The rows that a dataset's compressed transcripts may have beyond one for each of their bytes.
    row_allowance: int = 50_000
    recording_seconds: float = 24 * 3600
    # A clip is held in memory whole.
    clip_seconds: float = 300
    transcript_bytes: int = 512 * MIB
    transcript_lines: int = 4_000_000
    # Of a workbook, a TextGrid or a file that is one JSON value. These take many times their size in memory.
    document_bytes: int = 32 * MIB
    line_characters: int = 100_000


LIMITS = Limits()


def format_size(size: int) -> str:
    unit, name = (GIB, "GiB") if size >= GIB else (MIB, "MiB") if size >= MIB else (1, "bytes")
    return f"{size / unit:,.4g} {name}" if unit > 1 else f"{size:,} {name}"
