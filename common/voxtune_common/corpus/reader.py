"""Reads a prepared dataset. Everything read is checked against its hash."""

import io
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import tee

from voxtune.errors import InvalidInput, NotFound
from voxtune.internal.v1.manifest_pb2 import ClipPage, Part, ProblemPage, Script, StoredClip
from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune.v1.clips_pb2 import Clip, Problem
from voxtune_common.audio import Audio, decode
from voxtune_common.corpus.layout import CorpusFolder
from voxtune_common.corpus.shards import ShardReader
from voxtune_common.storage.store import Store

FEWEST_ID_CHARACTERS = 6


class Corpus:
    def __init__(self, store: Store, dataset: StoredDataset) -> None:
        self.folder = CorpusFolder.around(store, dataset.manifest)
        self.manifest = self.folder.read_manifest(dataset.manifest)
        self.shards = ShardReader(self.folder, self.manifest.shards)

    def clips(self, offset: int = 0, dropped: bool = False) -> Iterator[Clip]:
        return (stored.clip for stored in self.stored_clips(offset, dropped))

    def stored_clips(self, offset: int = 0, dropped: bool = False) -> Iterator[StoredClip]:
        for page, skipped in _pages_from(self.manifest.dropped_pages if dropped else self.manifest.clip_pages, offset):
            yield from ClipPage.FromString(self.folder.read("clips", page)).clips[skipped:]

    def problems(self, offset: int = 0) -> Iterator[Problem]:
        for page, skipped in _pages_from(self.manifest.problem_pages, offset):
            yield from ProblemPage.FromString(self.folder.read("problems", page)).problems[skipped:]

    def scripts(self) -> Iterator[Script]:
        return (Script.FromString(self.folder.read("scripts", part)) for part in self.manifest.scripts)

    def audio(self, clips: Iterable[Clip]) -> Iterator[tuple[Clip, Audio]]:
        """Any of the clips in any order, though the dataset's own order takes the fewest requests."""
        return ((clip, decode(io.BytesIO(flac))) for clip, flac in self.flac_files(clips))

    def flac_files(self, clips: Iterable[Clip]) -> Iterator[tuple[Clip, bytes]]:
        given, asked = tee(clips)
        return zip(given, self.shards.flac_files(clip_named(self.by_id, clip.id) for clip in asked), strict=True)

    @cached_property
    def every_clip(self) -> list[StoredClip]:
        """The kept clips, and then the dropped ones."""
        return [*self.stored_clips(), *self.stored_clips(dropped=True)]

    @cached_property
    def by_id(self) -> dict[str, StoredClip]:
        return {stored.clip.id: stored for stored in self.every_clip}


def clip_named(clips: Mapping[str, StoredClip], name: str) -> StoredClip:
    """By its id, or the start of that."""
    if name in clips:
        return clips[name]
    found = [clips[each] for each in clips if each.startswith(name)] if len(name) >= FEWEST_ID_CHARACTERS else []
    if len(found) > 1:
        raise InvalidInput(f"{len(found)} clips have an id that begins with {name}. Give more of it.")
    if not found:
        raise NotFound(f"The dataset has no clip {name!r}. See `voxtune datasets clips`.")
    return found[0]


def _pages_from(pages: Iterable[Part], offset: int) -> Iterator[tuple[Part, int]]:
    """The pages that reach past `offset`, each with how many of its items lie before it."""
    for page in pages:
        if offset < page.count:
            yield page, max(offset, 0)
        offset -= page.count
