"""Uploads that turn out damaged. Whoever finds one removes it, and so its sender is asked for it again."""

import contextlib
from collections.abc import Iterable, Iterator

from voxtune.errors import Damaged
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune_common.storage.store import Store

UPLOADS_FOLDER = "uploads"


@contextlib.contextmanager
def discarding_damaged_uploads(store: Store, files: Iterable[StoredFile]) -> Iterator[None]:
    """For a block that reads these files. Once one is damaged all are checked, so that one more upload mends all."""
    try:
        yield
    except Damaged as error:
        damaged = [each for each in files if each.key.split("/")[-2:-1] == [UPLOADS_FOLDER] and _discarded(store, each)]
        if not damaged:
            raise
        others = f", and so are {len(damaged) - 1:,} more" * (len(damaged) > 1)
        raise Damaged(
            f"The upload of {damaged[0].file.path} is damaged or missing in the object store{others}. Send it again."
        ) from error


def _discarded(store: Store, upload: StoredFile) -> bool:
    try:
        store.verify(upload)
    except Damaged:
        store.delete(upload.key)
        return True
    return False
