"""A hidden folder in which a download's files wait until all are whole. A later try goes on with what is in it."""

import contextlib
import hashlib
import secrets
import time
from pathlib import Path
from typing import BinaryIO

from filelock import BaseFileLock, FileLock, Timeout
from google.protobuf.json_format import MessageToJson, Parse, ParseError

from voxtune import durable
from voxtune.errors import Damaged, InvalidInput
from voxtune.files import check_relative
from voxtune.v1.common_pb2 import DownloadPosition, File

PREFIX = ".voxtune-download-"
KEEP_SECONDS = 7 * 24 * 3600


class Stage:
    """Its files are numbered, and a journal says which is which. The folder is made when the first arrives."""

    def __init__(self, parent: Path, key: str) -> None:
        self._parent, self._key = parent, key
        self._lock: BaseFileLock | None = None
        self._folder = parent / f"{PREFIX}{key}-{secrets.token_hex(4)}"
        self._output: BinaryIO | None = None
        self._digest = hashlib.sha256()
        self.files: list[File] = []

    @property
    def position(self) -> DownloadPosition:
        return DownloadPosition(file=self.files[-1], offset=self._output.tell()) if self._output else DownloadPosition()

    @property
    def paths(self) -> dict[str, Path]:
        return {file.path: self._folder / str(number) for number, file in enumerate(self.files)}

    def adopt_abandoned(self) -> None:
        """Go on with the stage of an earlier try at this download, and clear those that nobody came back for."""
        for folder in self._parent.glob(f"{PREFIX}*"):
            with contextlib.suppress(OSError):
                is_own = folder.name.startswith(f"{PREFIX}{self._key}-")
                if is_own or time.time() - folder.stat().st_mtime > KEEP_SECONDS:
                    lock = _locked(folder)
                    if is_own and not self._lock:
                        self._folder, self._lock = folder, lock
                        self._read_journal()
                    else:
                        _remove(folder, lock)

    def begin(self, file: File) -> None:
        self.finish_file()
        check_relative(file.path)
        while not self._lock:
            # Another download may take a new folder for an abandoned one.
            with contextlib.suppress(Timeout, FileNotFoundError):
                self._folder = self._parent / f"{PREFIX}{self._key}-{secrets.token_hex(4)}"
                durable.make_folder(self._parent)
                self._lock = _locked(self._folder)
        self._output, self._digest = (self._folder / str(len(self.files))).open("wb"), hashlib.sha256()
        with (self._folder / "journal").open("a" if self.files else "w", encoding="utf-8") as journal:
            print(MessageToJson(file, indent=None), file=journal)
        self.files.append(file)

    def write(self, data: bytes) -> None:
        assert self._output
        self._output.write(data)
        self._digest.update(data)

    def finish_file(self) -> None:
        if self._output:
            self._close_output()
            if self._digest.hexdigest() != self.files[-1].sha256:
                raise Damaged(f"{self.files[-1].path} did not arrive as it was stored. Run `voxtune doctor --store`.")
            durable.sync(self._folder / str(len(self.files) - 1))

    def start_over(self) -> None:
        self._close_output()
        self.files.clear()

    def close(self, *, keep: bool) -> None:
        with contextlib.suppress(OSError):
            self._close_output()
        if self._lock and keep:
            self._lock.release()
        elif self._lock:
            _remove(self._folder, self._lock)

    def _close_output(self) -> None:
        output, self._output = self._output, None
        if output:
            output.close()

    def _read_journal(self) -> None:
        """Up to the first file that is not whole, which is then gone on with."""
        journal, lines = self._folder / "journal", list[bytes]()
        with contextlib.suppress(ParseError, UnicodeDecodeError, InvalidInput, OSError):
            for line in journal.read_bytes().splitlines():
                file, path = Parse(line, File()), self._folder / str(len(self.files))
                check_relative(file.path)
                with path.open("rb") as present:
                    self._digest = hashlib.file_digest(present, "sha256")
                self.files.append(file)
                lines.append(line + b"\n")
                if self._digest.hexdigest() != file.sha256:
                    break
                durable.sync(path)
        if self.files:
            journal.write_bytes(b"".join(lines))
            self._output = (self._folder / str(len(self.files) - 1)).open("ab")


def is_empty(folder: Path) -> bool:
    return not folder.is_dir() or all(entry.name.startswith(PREFIX) for entry in folder.iterdir())


def _locked(folder: Path) -> BaseFileLock:
    folder.mkdir(exist_ok=True)
    (lock := FileLock(folder / "lock")).acquire(blocking=False)
    return lock


def _remove(folder: Path, lock: BaseFileLock) -> None:
    """The lock goes last, so that nobody adopts what is being removed."""
    with contextlib.suppress(OSError):
        for path in folder.iterdir():
            if path.name != "lock":
                path.unlink()
    lock.release()
    with contextlib.suppress(OSError):
        (folder / "lock").unlink(missing_ok=True)
        folder.rmdir()
