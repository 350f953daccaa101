"""A worker's disk cache: folders that are made once, checked at each use, and go when they have long been unused.

Beside a folder lie its lock, its seal with the hash of each file, and a lock for each process that is using it.
"""

import contextlib
import hashlib
import json
import os
import secrets
import shutil
import time
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from voxtune import durable
from voxtune.files import files_under, sha256_of

KEEP_UNUSED_SECONDS = 14 * 24 * 3600
RECENT_FOLDERS, TAKING_SECONDS = 4, 60
FEATURES, MODELS, COMPILED, SCRATCH = "features", "models", "compiled", "scratch"


@dataclass(frozen=True)
class CacheEntry:
    folder: Path

    @property
    def project(self) -> str:
        """That of the work which made it. Empty if that is not known."""
        return self._seal()[0]

    @property
    def is_sealed(self) -> bool:
        """A workspace's seal lists no file, and release 0.1.0 wrote none."""
        return self.folder.with_suffix(".seal").exists() and self._seal()[1] != {}

    def lock(self) -> FileLock:
        return FileLock(self.folder.with_suffix(".lock"))

    def is_whole(self) -> bool:
        try:
            return self.folder.is_dir() and self._seal()[1] == _hashes(self.folder)
        except OSError:
            return False

    def make(self, fill: Callable[[Path], None], project: str) -> None:
        partial = self.folder.with_suffix(".partial")
        for folder in (partial, self.folder):
            shutil.rmtree(folder, ignore_errors=True)
        partial.mkdir()
        try:
            fill(partial)
            for path in (*partial.rglob("*"), partial):
                durable.sync(path)
            with durable.writing(self.folder.with_suffix(".seal")) as file:
                file.write(json.dumps([project, _hashes(partial)]).encode())
            partial.rename(self.folder)
            durable.sync(self.folder.parent)
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def remove_if_unused(self, *, dry_run: bool = False) -> bool:
        # On a disk that is out of inodes not even a lock can be made, and the entry then stays.
        with contextlib.suppress(OSError), self.lock().acquire(blocking=False):
            if self.is_in_use():
                return False
            if not dry_run:
                for folder in (self.folder, self.folder.with_suffix(".partial")):
                    shutil.rmtree(folder, ignore_errors=True)
                self.folder.with_suffix(".seal").unlink(missing_ok=True)
            return True
        return False

    def is_in_use(self) -> bool:
        """Ask under its lock."""
        self.forget_ended_users()
        return bool(self._users())

    def forget_ended_users(self) -> None:
        for marker in self._users():
            with contextlib.suppress(Timeout):
                FileLock(marker).acquire(blocking=False).lock.release()
                marker.unlink(missing_ok=True)

    def _users(self) -> list[Path]:
        return list(self.folder.parent.glob(f"{self.folder.name}.user-*"))

    def _seal(self) -> tuple[str, object]:
        try:
            project, hashes = json.loads(self.folder.with_suffix(".seal").read_bytes())
        except (OSError, ValueError, TypeError):
            return "", None
        return str(project), hashes


class Cache:
    """One piece of work's use of the cache. Nothing frees the folders that it has been given while it lives."""

    def __init__(self, root: Path, project: str = "", notify: Callable[[str], None] = lambda _: None) -> None:
        self.root, self._project, self._notify = root, project, notify
        self._stamps: dict[Path, dict[Path, tuple[int, ...]]] = {}

    def folder(self, kind: str, key: object, fill: Callable[[Path], None]) -> Path:
        entry = self._entry(kind, key)
        with entry.lock():
            if not (entry.folder in self._stamps and self._is_as_given(entry.folder)) and not entry.is_whole():
                if entry.folder.exists() and entry.is_sealed:
                    self._notify(f"The worker's cached {kind} were damaged, so they are made again.")
                _drop_unused(entry.folder.parent)
                entry.make(fill, self._project)
            self._hold(entry)
            self._stamps[entry.folder] = {path: _stamp(path) for path in files_under(entry.folder).values()}
        return entry.folder

    def workspace(self, kind: str, key: object) -> Path:
        """A folder that its users fill as they go. They must check what they read from it."""
        entry = self._entry(kind, key)
        with entry.lock():
            if not entry.folder.is_dir():
                entry.make(lambda _: None, self._project)
            self._hold(entry)
        return entry.folder

    def recent(self, kind: str, family: object) -> list[Path]:
        """The last few folders that this project noted for a family, oldest first. They may be gone or damaged."""
        with contextlib.suppress(OSError, ValueError):
            return [self.root / kind / name for name in self._recent_file(kind, family).read_text().split()]
        return []

    def note_recent(self, kind: str, family: object, folder: Path) -> None:
        folders = [*(each for each in self.recent(kind, family) if each != folder), folder][-RECENT_FOLDERS:]
        with contextlib.suppress(OSError):
            self._recent_file(kind, family).write_text(" ".join(each.name for each in folders))

    def take(self, folder: Path) -> bool:
        """Holds one of the recent folders, if it is whole."""
        entry = CacheEntry(folder)
        with contextlib.suppress(Timeout), entry.lock().acquire(timeout=TAKING_SECONDS):
            if entry.is_whole():
                self._hold(entry)
                return True
        return False

    def is_unchanged(self) -> bool:
        """Whether nothing has written to or removed the files since they were checked. It reads none of them."""
        return all(map(self._is_as_given, self._stamps))

    def _is_as_given(self, folder: Path) -> bool:
        return all(_stamp(path) == stamp for path, stamp in self._stamps[folder].items())

    def _entry(self, kind: str, key: object) -> CacheEntry:
        durable.make_folder(self.root / kind)
        return CacheEntry(self.root / kind / hashlib.sha256(repr(key).encode()).hexdigest()[:32])

    def _recent_file(self, kind: str, family: object) -> Path:
        return self._entry(kind, (self._project, family)).folder.with_suffix(".recent")

    def _hold(self, entry: CacheEntry) -> None:
        os.utime(entry.folder)
        entry.forget_ended_users()
        marker = FileLock(entry.folder.with_suffix(f".user-{secrets.token_hex(4)}"), thread_local=False)
        marker.acquire()
        weakref.finalize(self, marker.release)


def entries_in(folder: Path) -> Iterator[CacheEntry]:
    """Also those that a killed process left half made."""
    return map(CacheEntry, sorted({each.with_suffix("") for each in folder.glob("*") if each.is_dir()}))


def _hashes(folder: Path) -> dict[str, str]:
    return {name: sha256_of(path) for name, path in files_under(folder).items()}


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _drop_unused(folder: Path) -> None:
    for entry in entries_in(folder):
        with contextlib.suppress(OSError):
            if not entry.folder.exists() or time.time() - entry.folder.stat().st_mtime > KEEP_UNUSED_SECONDS:
                entry.remove_if_unused()
