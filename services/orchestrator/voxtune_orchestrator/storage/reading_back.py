"""Reads stored objects back, and finds those that are not as they were written."""

import contextlib
from collections.abc import Callable, Iterable

from voxtune.errors import Damaged
from voxtune.internal.v1.stored_pb2 import StoredCheckpoint, StoredDataset, StoredFile
from voxtune.v1.storage_pb2 import Damage
from voxtune_common.corpus.layout import CorpusFolder
from voxtune_common.storage.checkpoint_manifest import decode_manifest
from voxtune_common.storage.store import Store

KEYS_SHOWN = 10


class Reader:
    """Its methods return None for what is whole, and otherwise a Damage that has the keys and the finding."""

    def __init__(self, store: Store, on_read: Callable[[int], None] = lambda _: None) -> None:
        self._store, self._on_read = store, on_read
        self.file_count = 0

    def files(self, files: Iterable[StoredFile]) -> Damage | None:
        missing, changed = list[str](), list[str]()
        for stored in files:
            self.file_count += 1
            try:
                for chunk in self._store.checked_chunks(stored):
                    self._on_read(len(chunk))
            except Damaged:
                (changed if self._store.sizes([stored.key]) else missing).append(stored.key)
        if not (missing or changed):
            return None
        findings = [
            f"{keys[0]} is {how}." if len(keys) == 1 else f"{len(keys):,} files are {how}, such as {keys[0]}."
            for keys, how in ((missing, "missing"), (changed, "changed or cut short"))
            if keys
        ]
        return Damage(missing_keys=missing[:KEYS_SHOWN], changed_keys=changed[:KEYS_SHOWN], finding=" ".join(findings))

    def dataset(self, stored: StoredDataset) -> Damage | None:
        folder, parts = CorpusFolder.around(self._store, stored.manifest), []
        with contextlib.suppress(Damaged):
            parts = folder.parts(folder.read_manifest(stored.manifest))
        return self.files([stored.manifest, *parts])

    def checkpoint(self, stored: StoredCheckpoint) -> Damage | None:
        files: list[StoredFile] = []
        with contextlib.suppress(Damaged):
            files, _ = decode_manifest(stored, self._store.read(stored.manifest))
        return self.files([stored.manifest, *files])
