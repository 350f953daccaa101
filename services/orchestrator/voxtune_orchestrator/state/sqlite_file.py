"""A workstation's database file: its backup, and the causes of its failures."""

import contextlib
import glob
import sqlite3
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from voxtune import durable
from voxtune.errors import Damaged, VoxtuneError
from voxtune.reserve import Reserve, is_full
from voxtune_common.transient import DiskFull

DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@dataclass(frozen=True)
class SqliteFile:
    path: Path

    @property
    def backup(self) -> Path:
        return self.path.with_name(f"{self.path.name}.backup")

    @property
    def reserve(self) -> Reserve:
        return Reserve(self.path.parent)

    @property
    def files(self) -> list[Path]:
        return [*self.path.parent.glob(f"{glob.escape(self.path.name)}*"), self.reserve.path]

    def require_present(self) -> None:
        """SQLite would begin an empty database, and all that the user has would seem to be gone."""
        if self.backup.exists() and not (self.path.exists() and self.path.stat().st_size):
            raise self.damaged("it is missing or empty")

    def findings(self, *, thorough: bool) -> list[str]:
        """What SQLite finds wrong with its pages. It keeps no hashes, so a changed value may pass."""
        try:
            with contextlib.closing(sqlite3.connect(self.path, timeout=30)) as connection:
                rows = connection.execute(f"PRAGMA {'integrity' if thorough else 'quick'}_check(5)").fetchall()
        except sqlite3.Error as error:
            if isinstance(known := self.explained(error), Damaged):
                return [str(error)]
            raise known or error from error
        return [" ".join(text.split()) for (text,) in rows if text != "ok"]

    def back_up(self) -> None:
        """A damaged database, or a full disk, leaves the last backup as it is."""
        with (
            contextlib.suppress(sqlite3.Error, OSError, VoxtuneError),
            contextlib.closing(sqlite3.connect(f"{self.path.as_uri()}?mode=rw", uri=True, timeout=30)) as connection,
        ):
            if not self.findings(thorough=False):
                with durable.replacing(self.backup) as partial:
                    connection.execute("VACUUM INTO ?", (str(partial),))

    def explained(self, error: BaseException | None) -> VoxtuneError | None:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in DAMAGE_CODES:
            return self.damaged(str(error))
        might_be_full = code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
        if code == sqlite3.SQLITE_FULL or (might_be_full and is_full(self.path.parent)):
            return DiskFull(self.path.parent)
        return None

    def damaged(self, finding: str) -> Damaged:
        return Damaged(f"The database {self.path} is damaged ({finding}). {self.remedy}")

    @property
    def remedy(self) -> str:
        name = self.path.name
        move = f"Once Voxtune has stopped, move {name}, {name}-wal and {name}-shm out of that folder"
        if not self.backup.exists():
            return f"{move} to begin with an empty one. The files in the object store are not removed."
        made = datetime.fromtimestamp(self.backup.stat().st_mtime).astimezone()
        return (
            f"{move}, and copy {self.backup.name}, which is from {made:%Y-%m-%d %H:%M}, to {name}. "
            "Or move that backup out too, to begin with an empty database."
        )
