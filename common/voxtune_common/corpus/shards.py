"""Reads clips' audio from shards. Everything read is checked against its hash."""

import hashlib
import io
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from voxtune.errors import Damaged
from voxtune.internal.v1.manifest_pb2 import Part, StoredClip
from voxtune_common.audio import Audio, Samples, decode
from voxtune_common.corpus.layout import REMEDY, CorpusFolder, with_remedy
from voxtune_common.corpus.tracks import end_of

# Clips that lie close together are fetched in one request.
READ_BYTES = 8 << 20
GAP_BYTES = 1 << 20


class ShardReader:
    def __init__(self, folder: CorpusFolder, shards: Iterable[Part]) -> None:
        self._store = folder.store
        self._keys = {shard.sha256: folder.file("shards", shard).key for shard in shards}

    def flac_files(self, clips: Iterable[StoredClip]) -> Iterator[bytes]:
        run: list[StoredClip] = []
        for stored in clips:
            if run and not _extends(run[0], run[-1], stored):
                yield from self._read_run(run)
                run = []
            run.append(stored)
        if run:
            yield from self._read_run(run)

    def samples(self, clips: Iterable[StoredClip]) -> Iterator[Samples]:
        return (decode(io.BytesIO(flac)).samples for flac in self.flac_files(clips))

    def _read_run(self, run: list[StoredClip]) -> Iterator[bytes]:
        first, last = run[0], run[-1]
        key = self._keys[first.shard]
        with with_remedy():
            data = self._store.get_range(key, first.offset, last.offset + last.size_bytes - first.offset)
        for stored in run:
            start = stored.offset - first.offset
            flac = data[start : start + stored.size_bytes]
            if hashlib.sha256(flac).hexdigest() != stored.sha256:
                raise Damaged(f"{key} in the object store is not what was written there. {REMEDY}")
            yield flac


class Timeline:
    """One track of a recording, put together from its clips. What lies in none of them is silence."""

    def __init__(self, reader: ShardReader, clips: Sequence[StoredClip]) -> None:
        self._clips = sorted(clips, key=lambda stored: stored.clip.start_seconds)
        self._starts = [stored.clip.start_seconds for stored in self._clips]
        self._longest = max(stored.clip.seconds for stored in clips)
        self.rate = clips[0].clip.sample_rate
        ordered = self._clips
        self._samples = lru_cache(2)(lambda place: next(reader.samples([ordered[place]])))

    def read(self, start: float, end: float) -> Audio:
        first = round(start * self.rate)
        whole = np.zeros(max(0, round(end * self.rate) - first), np.float32)
        for place in range(bisect_left(self._starts, start - self._longest), bisect_left(self._starts, end)):
            if end_of(self._clips[place].clip) > start:
                at = round(self._starts[place] * self.rate) - first
                part = self._samples(place)[max(0, -at) : max(0, len(whole) - at)]
                whole[max(0, at) : max(0, at) + len(part)] = part
        return Audio(whole, self.rate)


def _extends(first: StoredClip, last: StoredClip, following: StoredClip) -> bool:
    gap = following.offset - last.offset - last.size_bytes
    return following.shard == first.shard and 0 <= gap <= GAP_BYTES and following.offset - first.offset < READ_BYTES
