"""A repository's folder in the hub's cache, in the layout that Hugging Face documents, so other tools share it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from voxtune import durable
from voxtune.files import inside, sha256_of
from voxtune_common.published.need import Found, Need
from voxtune_common.published.watcher import CHECKING, Watcher

# A large file's name among the blobs is its hash.
SHA256 = re.compile(r"[0-9a-f]{64}")


class CachedRepository:
    def __init__(self, root: Path, repository: str) -> None:
        name = f"models--{repository.replace('/', '--')}"
        self._folder, self._locks = root / name, root / ".locks" / name
        self._main = self._folder / "refs" / "main"

    def at(self, need: Need, revision: str) -> Found | None:
        folder = self.snapshot(revision) / need.folder
        return Found(need, folder, revision) if revision and not need.lacking_in(folder) else None

    def newest(self, need: Need) -> Found | None:
        return next(iter(self.copies(need)), None)

    def copies(self, need: Need) -> list[Found]:
        """Newest first. `main` moves whenever any tool fetches any file, and leaves the others in an older snapshot."""
        main = self._main.read_text(errors="replace").strip() if self._main.is_file() else ""
        snapshots = sorted(self._folder.glob("snapshots/*"), key=lambda each: (each.name == main, each.stat().st_mtime))
        return list(filter(None, (self.at(need, each.name) for each in reversed(snapshots))))

    def snapshot(self, revision: str) -> Path:
        return self._folder / "snapshots" / revision

    def blob(self, etag: str) -> Path:
        return inside(self._folder / "blobs", etag)

    def lock(self, etag: str) -> FileLock:
        """The one that the hub's client takes."""
        return FileLock(inside(self._locks, f"{etag}.lock"), mode=0o664)

    def link(self, etag: str, revision: str, path: str) -> None:
        blob, target = self.blob(etag), inside(self.snapshot(revision), path)
        target.unlink(missing_ok=True)
        try:
            target.symlink_to(os.path.relpath(blob, target.parent))
        except OSError:  # Windows lets few users make links.
            blob.replace(target)

    def note_main(self, revision: str) -> None:
        self._main.parent.mkdir(exist_ok=True)
        with durable.replacing(self._main) as file:
            file.write_text(revision)


def damaged_blobs(copies: Sequence[Found], watcher: Watcher) -> list[Path]:
    files = [path for found in copies for path in found.need.files_in(found.folder)]
    if not all(path.is_symlink() for path in files):
        watcher.notice(f"The cache has {copies[0].need.name} without links, and so without hashes to check it by.")
    # Revisions share the files that did not change.
    blobs = list({blob.name: blob for blob in map(_blob_of, files) if SHA256.fullmatch(blob.name)}.values())
    damaged, done, total = [], 0, sum(blob.stat().st_size for blob in blobs)
    for blob in blobs:
        watcher.progress(CHECKING, done, total)
        if sha256_of(blob) != blob.name:
            damaged.append(blob)
        done += blob.stat().st_size
    return damaged


def _blob_of(path: Path) -> Path:
    # One step only: a blob may itself be a link, to a file with another kind of hash as its name.
    return path.parent / path.readlink() if path.is_symlink() else path
