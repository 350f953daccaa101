"""The revisions that a job has used, so that every attempt, stage and worker gets the same weights."""

import contextlib
import json

from voxtune.errors import Damaged
from voxtune_common.published.need import Need
from voxtune_common.storage.store import Store


class Revisions:
    """With no key, they last only as long as this object."""

    def __init__(self, store: Store | None = None, key: str = "") -> None:
        self._store, self._key = store if key else None, key
        self._by_repository: dict[str, dict[str, str]] = {}

    def of(self, need: Need) -> str:
        return self._read(need).get(need.name, "")

    def first_of_repository(self, need: Need) -> str:
        return next(iter(self._read(need).values()), "")

    def keep(self, need: Need, revision: str) -> None:
        if self.of(need) != revision:
            self._by_repository.setdefault(need.repository, {})[need.name] = revision
            if self._store:
                self._store.put_sealed(self._key, json.dumps(self._by_repository).encode())

    def _read(self, need: Need) -> dict[str, str]:
        """Another rank may have added to the record."""
        if self._store and need.name not in self._by_repository.get(need.repository, {}):
            with contextlib.suppress(Damaged):  # A job's first attempt finds none.
                self._by_repository = json.loads(self._store.get_sealed(self._key))
        return self._by_repository.get(need.repository, {})
