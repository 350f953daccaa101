"""Where a dataset's objects lie. Each is named by its hash, so two writers never disagree about a key."""

import contextlib
import hashlib
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from voxtune.errors import Damaged, WrongState
from voxtune.internal.v1.manifest_pb2 import Manifest, Part
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.v1.common_pb2 import File
from voxtune_common.storage.store import Store

# Only a manifest that shares shards has the second, so that any other stays readable in a rolling upgrade.
VERSION, SHARING_VERSION = 1, 2
REMEDY = "Add the recordings again."

Kind = Literal["shards", "clips", "problems", "scripts", "manifests"]
# Within a dataset's folder: what its cleaning needs until it ends.
WORK = "work"


@dataclass(frozen=True)
class CorpusFolder:
    store: Store
    prefix: str

    @classmethod
    def around(cls, store: Store, manifest: StoredFile) -> "CorpusFolder":
        return cls(store, manifest.key.rsplit("/", 2)[0])

    def key(self, kind: Kind, sha256: str) -> str:
        return f"{self.prefix.rstrip('/')}/{kind}/{sha256}"

    def file(self, kind: Kind, part: Part) -> StoredFile:
        file = File(path=part.sha256, sha256=part.sha256, size_bytes=part.size_bytes)
        return StoredFile(key=self.beside(part.home).key(kind, part.sha256), file=file)

    def beside(self, path: str) -> "CorpusFolder":
        return CorpusFolder(self.store, posixpath.normpath(posixpath.join(self.prefix, path)))

    def shared(self, shard: Part, other: "CorpusFolder") -> Part:
        """A shard of another folder's manifest, as this folder's names it."""
        home = posixpath.relpath(f"/{other.beside(shard.home).prefix}", f"/{self.prefix}")
        return Part(sha256=shard.sha256, size_bytes=shard.size_bytes, count=shard.count, home=home * (home != "."))

    def put(self, kind: Kind, data: bytes, count: int = 0) -> Part:
        sha256 = hashlib.sha256(data).hexdigest()
        self.store.put(self.key(kind, sha256), data)
        return Part(sha256=sha256, size_bytes=len(data), count=count)

    def read(self, kind: Kind, part: Part) -> bytes:
        with with_remedy():
            return self.store.read(self.file(kind, part))

    def read_manifest(self, stored: StoredFile) -> Manifest:
        with with_remedy():
            manifest = Manifest.FromString(self.store.read(stored))
        if manifest.version > SHARING_VERSION:
            raise WrongState("This dataset was prepared by a newer Voxtune. Upgrade, or add its recordings again.")
        return manifest

    def parts(self, manifest: Manifest) -> list[StoredFile]:
        """Every object that the manifest names."""
        kinds: dict[Kind, Iterable[Part]] = {
            "shards": manifest.shards,
            "clips": [*manifest.clip_pages, *manifest.dropped_pages],
            "scripts": manifest.scripts,
            "problems": manifest.problem_pages,
        }
        return [self.file(kind, part) for kind, parts in kinds.items() for part in parts]


@contextlib.contextmanager
def with_remedy() -> Iterator[None]:
    try:
        yield
    except Damaged as error:
        raise Damaged(f"{error} {REMEDY}") from error
