"""Disk space that is set aside, so that on a full disk Voxtune can still start, and record what it deletes."""

import contextlib
import errno
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

FULL_ERRORS = (errno.ENOSPC, errno.EDQUOT)
RESERVE_BYTES = 16 * 2**20
# Enough for a local stack to start, or for an ordinary transaction.
ROOM_BYTES = 2**20
PROBE_BYTES = 2**16


@dataclass(frozen=True)
class Reserve:
    """A file that holds nothing but space. Any number of processes may use it, and no method raises."""

    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "voxtune.reserve"

    @property
    def size_bytes(self) -> int:
        try:
            return self.path.stat().st_size
        except OSError:
            return 0

    def adjust(self) -> None:
        """Make room for a start if the disk is full, and otherwise set space aside."""
        if not self.make_room():
            self.refill()

    def refill(self, size_bytes: int = RESERVE_BYTES) -> None:
        """It takes at most a quarter of the space that there is, so it never fills a disk itself."""
        with contextlib.suppress(OSError):
            held = self.size_bytes
            wanted = min(size_bytes, (shutil.disk_usage(self.folder).free + held) // 4)
            for _ in range((wanted - held) // ROOM_BYTES):
                with self.path.open("ab") as file:
                    # Zeros would take no space on a file system that compresses.
                    file.write(os.urandom(ROOM_BYTES))

    def make_room(self, size_bytes: int = ROOM_BYTES, *, keep_bytes: int = 0) -> bool:
        """Give back what the disk lacks of that much free space. False if nothing was given."""
        try:
            lacking = size_bytes - shutil.disk_usage(self.folder).free
        except OSError:
            return False
        return lacking > size_bytes // 2 and self.release(min(lacking, self.size_bytes - keep_bytes))

    def release(self, size_bytes: int) -> bool:
        """False if nothing was given."""
        if size_bytes <= 0 or not (held := self.size_bytes):
            return False
        try:
            if size_bytes < held:
                os.truncate(self.path, held - size_bytes)
                return True
        except OSError:
            pass  # A copy-on-write file system may have no room to shorten a file, and still remove it.
        with contextlib.suppress(OSError):
            self.path.unlink()
        return self.size_bytes < held


def is_full(folder: Path) -> bool:
    """It tries a write, since the figure for free space knows nothing of quotas or of inodes."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(PROBE_BYTES))
    except OSError as error:
        return error.errno in FULL_ERRORS
    return False


def no_room_to_start(home: Path) -> str:
    return (
        f"The disk that holds {home} is full, and Voxtune needs a megabyte to start. Delete some file on that disk, "
        f"such as the folder {home / 'cache'}, which is made again. Then `voxtune storage` shows what takes the space."
    )
