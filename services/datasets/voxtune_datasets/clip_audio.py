"""One clip's audio, as it is or as it was before cleaning."""

from collections.abc import Iterator

from voxtune.errors import NotFound
from voxtune.files import bytes_chunks
from voxtune.v1.common_pb2 import FileChunk
from voxtune_common.audio import encode_flac
from voxtune_common.corpus.reader import Corpus, clip_named
from voxtune_common.corpus.shards import Timeline
from voxtune_common.corpus.tracks import end_of, track_of


def clip_chunks(corpus: Corpus, clip_id: str, ancestor: Corpus | None) -> Iterator[FileChunk]:
    stored = clip_named(corpus.by_id, clip_id)
    clip = stored.clip
    if ancestor is None or clip.id in ancestor.by_id:
        flac = next(corpus.shards.flac_files([stored]))
    elif others := [each for each in ancestor.by_id.values() if track_of(each.clip) == track_of(clip)]:
        audio = Timeline(ancestor.shards, others).read(clip.start_seconds, end_of(clip))
        flac = encode_flac(audio.samples, audio.rate)
    else:
        raise NotFound(f"The dataset that was first added has nothing of {clip.source}.")
    yield from bytes_chunks(f"{clip.id}.flac", flac)
