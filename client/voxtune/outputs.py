"""Puts files into a user's folder, and destroys none but those that Voxtune itself wrote there.

To know which those are, it notes the hash of each file that it writes in a ledger in its home folder.
"""

import contextlib
import filecmp
import itertools
import os
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from voxtune import durable
from voxtune.cards import DOCUMENTS
from voxtune.errors import VoxtuneError
from voxtune.files import sha256_of
from voxtune.home import default_home

LEDGER = "written.db"
SCHEMA = """
CREATE TABLE IF NOT EXISTS written (path BLOB PRIMARY KEY, sha256 TEXT NOT NULL, owner BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS written_by_owner ON written (owner);
"""
WAIT_SECONDS = 600

Notify = Callable[[str], None]


def write_output(target: Path, content: bytes, notify: Notify, *, replace: bool = False) -> None:
    """With `replace`, the user has asked for what is there to go."""
    with new_output(target, notify, replace=replace) as staged:
        staged.write_bytes(content)


@contextlib.contextmanager
def new_output(target: Path, notify: Notify, *, replace: bool = False) -> Iterator[Path]:
    """A path to make a file at. If the block ends well, it is moved in as `target`."""
    durable.make_folder(target.parent)
    staged = durable.partial_beside(target)
    try:
        yield staged
        durable.sync(staged)
        hashes = {target.name: sha256_of(staged)}
        move_in(target.parent, {target.name: staged}, hashes, notify, replace=[target.name] * replace)
    finally:
        staged.unlink(missing_ok=True)


def move_in(
    folder: Path,
    staged: Mapping[str, Path],
    hashes: Mapping[str, str],
    notify: Notify,
    *,
    replace: Collection[str] = (),
    model_id: str = "",
) -> list[Path]:
    """Move files, which are synced, to these relative paths. Those in `replace` go over whatever is there.

    A model that takes the name of an earlier one's file takes its place, so that the two are not mixed.
    """
    root = Path(os.path.realpath(folder))
    owner = os.fsencode(f"{root} {model_id}") if model_id else b""
    with _ledger() as ledger:
        if model_id:
            _clear_earlier_models(ledger, root, staged.keys(), notify)
        for path, source in staged.items():
            target = root / path
            for above in reversed(Path(path).parents[:-1]):
                if os.path.lexists(root / above) and not (root / above).is_dir():
                    _set_aside(root / above, notify)
            durable.make_folder(target.parent)
            if os.path.lexists(target) and path not in replace:
                present = sha256_of(target) if target.is_file() and os.access(target, os.R_OK) else None
                if not _was_written(ledger, target, present):
                    if present == hashes[path]:
                        continue  # It is right already, and stays the user's.
                    _set_aside(target, notify)
            source.replace(target)
            ledger.execute("REPLACE INTO written VALUES (?, ?, ?)", (os.fsencode(target), hashes[path], owner))
        for parent in {(root / path).parent for path in staged}:
            durable.sync(parent)
    return [folder / path for path in staged]


@contextlib.contextmanager
def _ledger() -> Iterator[sqlite3.Connection]:
    """Its lock lets one command at a time move files in. Without a ledger, every file counts as the user's."""
    try:
        (home := default_home()).mkdir(mode=0o700, parents=True, exist_ok=True)
        ledger = _opened(home / LEDGER)
    except (OSError, sqlite3.Error, VoxtuneError) as error:
        if type(error) is sqlite3.DatabaseError:
            (home / LEDGER).unlink(missing_ok=True)
        ledger = _opened(":memory:")
    with contextlib.closing(ledger):
        yield ledger
        with contextlib.suppress(sqlite3.Error):
            ledger.commit()


def _opened(path: Path | str) -> sqlite3.Connection:
    ledger = sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None)
    # It is written only when it is committed, where a full disk does no harm.
    ledger.executescript(f"PRAGMA journal_mode = MEMORY; PRAGMA cache_spill = OFF; {SCHEMA} BEGIN IMMEDIATE;")
    if ledger.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError
    return ledger


def _was_written(ledger: sqlite3.Connection, path: Path, sha256: str | None) -> bool:
    query = "SELECT 1 FROM written WHERE path = ? AND sha256 = ?"
    return ledger.execute(query, (os.fsencode(path), sha256)).fetchone() is not None


def _clear_earlier_models(ledger: sqlite3.Connection, root: Path, paths: Collection[str], notify: Notify) -> None:
    """One that the new files would replace only in part is set aside whole: it may be the only copy."""
    own = {root / path for path in paths}
    # Every model has a card and a report, so those tell nothing.
    clashing = [os.fsencode(path) for path in own if path.name not in DOCUMENTS and path.exists()]
    rows = [ledger.execute("SELECT owner FROM written WHERE path = ?", (path,)).fetchone() for path in clashing]
    for owner in {row[0] for row in rows if row and row[0]}:
        noted = ledger.execute("SELECT path FROM written WHERE owner = ?", (owner,)).fetchall()
        written = (Path(os.fsdecode(each)) for (each,) in noted)
        if (files := {path for path in written if path.name not in DOCUMENTS and path.exists()}) - own:
            for path in sorted(files):
                _set_aside(path, notify, "belongs to an earlier model")
            ledger.executemany("DELETE FROM written WHERE path = ?", [(os.fsencode(path),) for path in files])
    if all(rows):
        return
    strangers = (path for path in root.glob("[!.]*") if path not in own and path.name not in DOCUMENTS)
    if others := sorted(path.name for path in strangers if path.suffix != ".bak" and path.is_file()):
        notify(f"{root} also has {', '.join(others[:5])}. Move out whatever belongs to another model.")


def _set_aside(present: Path, notify: Notify, why: str = "was not written by Voxtune, or was changed since") -> None:
    for number in itertools.count(1):
        spare = present.with_name(f"{present.name}{f'.{number}' * (number > 1)}.bak")
        if not os.path.lexists(spare) or (spare.is_file() and present.is_file() and filecmp.cmp(spare, present, False)):
            present.replace(spare)
            notify(f"{present} {why}. It is kept as {spare.name}.")
            return
