"""Finds and orders the clips of a dataset that is being reviewed."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

from voxtune.v1 import clips_pb2
from voxtune.v1.clips_pb2 import Clip, ClipFilter
from voxtune_common.corpus.reader import Corpus, clip_named
from voxtune_common.corpus.text import clean_text
from voxtune_common.corpus.tracks import track_of

ABOUT_TEXT = (clips_pb2.CLIP_FLAG_KIND_WRONG_TEXT, clips_pb2.CLIP_FLAG_KIND_NOT_IN_TEXT)
SEARCHES_KEPT = 8


class ClipSearch:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        # The next page repeats the search.
        self._found = lru_cache(SEARCHES_KEPT)(self._search)

    def find(self, wanted: ClipFilter, dropped: bool) -> Sequence[Clip]:
        return self._found(wanted.SerializeToString(), dropped)

    def _search(self, serialised: bytes, dropped: bool) -> Sequence[Clip]:
        wanted = ClipFilter.FromString(serialised)
        clips = self._by_doubt if wanted.doubtful_first else self._clips
        if wanted.after_clip_id:
            own = clip_named(self.corpus.by_id, wanted.after_clip_id).clip
            later = (clip for clip in clips if clip.source == own.source and clip.start_seconds > own.start_seconds)
            clips = sorted((c for c in later if track_of(c) == track_of(own)), key=lambda clip: clip.start_seconds)
        search, speaker, flag = clean_text(wanted.search).casefold(), wanted.speaker, wanted.flag
        tests: list[tuple[object, Callable[[Clip], object]]] = [
            (not wanted.with_dropped, lambda clip: clip.dropped == dropped),
            (wanted.flagged or flag, lambda clip: clip.flags),
            (flag, lambda clip: any(each.kind == flag for each in clip.flags)),
            (wanted.HasField("speaker"), lambda clip: clip.speaker == speaker),
            (wanted.without_text, lambda clip: not clip.text),
            (wanted.machine_transcribed, lambda clip: clip.machine_transcribed),
            (search, lambda clip: search in clip.text.casefold() or search in clip.source.casefold()),
        ]
        for test in (test for asked, test in tests if asked):
            clips = list(filter(test, clips))
        return clips

    @cached_property
    def _clips(self) -> list[Clip]:
        return [stored.clip for stored in self.corpus.every_clip]

    @cached_property
    def _by_doubt(self) -> list[Clip]:
        return sorted(self._clips, key=_confidence)


def _confidence(clip: Clip) -> float:
    """A rank, and below 1 the sound's quality."""
    flags = clip.flags
    if flags and any(flag.kind in ABOUT_TEXT for flag in flags):
        rank = 0
    else:
        rank = 4 if clip.dropped else 1 if flags else 2 if clip.machine_transcribed else 3
    return rank + clip.quality / 10
