"""The files of an upload, and what their names say about them."""

import posixpath
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

from voxtune.collecting import AUDIO_SUFFIXES

JUNK_NAMES = frozenset({"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r"})
JUNK_FOLDERS = frozenset({"__macosx", "@eadir", "$recycle.bin", ".git", ".cache", ".trashes", ".ipynb_checkpoints"})
# Cover art, and what audio editors and players leave beside a recording.
JUNK_SUFFIXES = frozenset(
    [
        ".jpg",
        ".jpeg",
        ".png",
        ".gif",
        ".bmp",
        ".webp",
        ".ico",
        ".lnk",
        ".asd",
        ".pkf",
        ".reapeaks",
        ".sfk",
        ".m3u",
        ".m3u8",
    ]
)


@dataclass(frozen=True, slots=True)
class InputFile:
    # Within the upload, with forward slashes. It is only a label, and is never opened.
    path: str
    size: int
    # Changes whenever the contents do.
    version: str
    # Picklable, since other processes decode the file.
    open: Callable[[], BinaryIO]
    # Its share of the archive that it came in.
    packed_size: int | None = None

    @property
    def uploaded_size(self) -> int:
        return self.size if self.packed_size is None else self.packed_size


def fold_name(path: str) -> str:
    """One spelling for names that differ in letter case, or in how macOS and others store accents."""
    return unicodedata.normalize("NFC", path).lower()


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def text_suffix_of(path: str) -> str:
    """That of the text within, if it is gzipped."""
    return suffix_of(path.lower().removesuffix(".gz"))


def is_audio(path: str) -> bool:
    return suffix_of(path) in AUDIO_SUFFIXES


def is_junk(path: str) -> bool:
    *folders, name = path.lower().split("/")
    return (
        name in JUNK_NAMES
        or name.startswith(("._", "~$"))
        or (name.startswith(".") and not is_audio(name))
        or suffix_of(name) in JUNK_SUFFIXES
        or not JUNK_FOLDERS.isdisjoint(folders)
    )
