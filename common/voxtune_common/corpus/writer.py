"""Writes a dataset: its shards as the clips come, and its manifest last."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from voxtune.internal.v1.manifest_pb2 import ClipPage, Manifest, Part, ProblemPage, StoredClip
from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune.v1.clips_pb2 import PreparationOptions, Problem
from voxtune_common.corpus.layout import SHARING_VERSION, VERSION, CorpusFolder
from voxtune_common.corpus.summary import summarise

SHARD_BYTES = 32 << 20
PAGE_ITEMS = 1000
SHOWN_PROBLEMS = 20
ID_CHARACTERS = 16

T = TypeVar("T")


class ShardWriter:
    def __init__(self, folder: CorpusFolder) -> None:
        self.shards: list[Part] = []
        self._folder = folder
        self._clips: list[StoredClip] = []
        self._files: list[bytes] = []
        self._size = 0

    def add(self, stored: StoredClip, flac: bytes) -> None:
        """Fills in the clip's id and place. Its shard is known only after the next flush."""
        stored.sha256 = hashlib.sha256(flac).hexdigest()
        stored.clip.id = stored.sha256[:ID_CHARACTERS]
        stored.offset, stored.size_bytes = self._size, len(flac)
        self._clips.append(stored)
        self._files.append(flac)
        self._size += len(flac)
        if self._size >= SHARD_BYTES:
            self.flush()

    def flush(self) -> None:
        if not self._clips:
            return
        shard = self._folder.put("shards", b"".join(self._files), len(self._clips))
        for stored in self._clips:
            stored.shard = shard.sha256
        self.shards.append(shard)
        self._clips, self._files, self._size = [], [], 0


def write_manifest(
    folder: CorpusFolder,
    options: PreparationOptions,
    shards: Iterable[Part],
    clips: Sequence[StoredClip],
    problems: Sequence[Problem],
    discarded_seconds: float,
    dropped: Sequence[StoredClip] = (),
    scripts: Sequence[Part] = (),
) -> StoredDataset:
    manifest = Manifest(options=options, shards={shard.sha256: shard for shard in shards}.values(), scripts=scripts)
    manifest.version = SHARING_VERSION if any(shard.home for shard in manifest.shards) else VERSION
    for pages, listed in ((manifest.clip_pages, clips), (manifest.dropped_pages, dropped)):
        for page in _pages(listed):
            pages.append(folder.put("clips", ClipPage(clips=page).SerializeToString(deterministic=True), len(page)))
    for found in _pages(problems):
        manifest.problem_pages.append(
            folder.put("problems", ProblemPage(problems=found).SerializeToString(), len(found))
        )
    summary = summarise(clips, dropped)
    summary.unaligned_text_count = len(scripts)
    summary.discarded_seconds, summary.problem_count = discarded_seconds, len(problems)
    root = folder.put("manifests", manifest.SerializeToString(deterministic=True))
    return StoredDataset(manifest=folder.file("manifests", root), summary=summary, problems=problems[:SHOWN_PROBLEMS])


def _pages(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + PAGE_ITEMS] for start in range(0, len(items), PAGE_ITEMS))
