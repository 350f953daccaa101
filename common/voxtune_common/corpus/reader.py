"""Reads a prepared dataset. Everything read is checked against its hash."""

import hashlib
import io
from collections.abc import Iterable, Iterator
from functools import cached_property

from voxtune.errors import Damaged, NotFound
from voxtune.internal.v1.manifest_pb2 import ClipPage, Part, ProblemPage, StoredClip
from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune.v1.clips_pb2 import Clip, Problem
from voxtune_common.audio import Audio, decode
from voxtune_common.corpus.layout import REMEDY, CorpusFolder, with_remedy
from voxtune_common.storage.store import Store

# Clips that lie close together are fetched in one request.
READ_BYTES = 8 << 20
GAP_BYTES = 1 << 20


class Corpus:
    def __init__(self, store: Store, dataset: StoredDataset) -> None:
        self.folder = CorpusFolder.around(store, dataset.manifest)
        self.manifest = self.folder.read_manifest(dataset.manifest)

    def clips(self, offset: int = 0) -> Iterator[Clip]:
        return (stored.clip for stored in self.stored_clips(offset))

    def stored_clips(self, offset: int = 0) -> Iterator[StoredClip]:
        for page, skipped in _pages_from(self.manifest.clip_pages, offset):
            yield from ClipPage.FromString(self.folder.read("clips", page)).clips[skipped:]

    def problems(self, offset: int = 0) -> Iterator[Problem]:
        for page, skipped in _pages_from(self.manifest.problem_pages, offset):
            yield from ProblemPage.FromString(self.folder.read("problems", page)).problems[skipped:]

    def audio(self, clips: Iterable[Clip]) -> Iterator[tuple[Clip, Audio]]:
        """Any of the clips in any order, though the dataset's own order takes the fewest requests."""
        return ((clip, decode(io.BytesIO(flac))) for clip, flac in self.flac_files(clips))

    def flac_files(self, clips: Iterable[Clip]) -> Iterator[tuple[Clip, bytes]]:
        run: list[tuple[Clip, StoredClip]] = []
        for clip in clips:
            if (stored := self._by_id.get(clip.id)) is None:
                raise NotFound(f"The dataset has no clip {clip.id}.")
            if run and not _extends(run[0][1], run[-1][1], stored):
                yield from self._read_run(run)
                run = []
            run.append((clip, stored))
        if run:
            yield from self._read_run(run)

    @cached_property
    def _by_id(self) -> dict[str, StoredClip]:
        return {stored.clip.id: stored for stored in self.stored_clips()}

    def _read_run(self, run: list[tuple[Clip, StoredClip]]) -> Iterator[tuple[Clip, bytes]]:
        first, last = run[0][1], run[-1][1]
        key = self.folder.key("shards", first.shard)
        with with_remedy():
            data = self.folder.store.get_range(key, first.offset, last.offset + last.size_bytes - first.offset)
        for clip, stored in run:
            start = stored.offset - first.offset
            flac = data[start : start + stored.size_bytes]
            if hashlib.sha256(flac).hexdigest() != stored.sha256:
                raise Damaged(f"{key} in the object store is not what was written there. {REMEDY}")
            yield clip, flac


def _extends(first: StoredClip, last: StoredClip, following: StoredClip) -> bool:
    gap = following.offset - last.offset - last.size_bytes
    return following.shard == first.shard and 0 <= gap <= GAP_BYTES and following.offset - first.offset < READ_BYTES


def _pages_from(pages: Iterable[Part], offset: int) -> Iterator[tuple[Part, int]]:
    """The pages that reach past `offset`, each with how many of its items lie before it."""
    for page in pages:
        if offset < page.count:
            yield page, max(offset, 0)
        offset -= page.count
