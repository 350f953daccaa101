"""Decides where a recording is cut: at changes of speaker, around what is no speech, and at pauses."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from voxtune.internal.v1.manifest_pb2 import StoredClip
from voxtune.v1 import clips_pb2
from voxtune.v1.clips_pb2 import Clip
from voxtune_cleaner.activity import PAUSE_SECONDS, quietest_moment
from voxtune_cleaner.casting import Cast
from voxtune_cleaner.recordings import Recording
from voxtune_cleaner.spans import Span, closed, span_of, unbroken_runs
from voxtune_cleaner.speakers import UNCERTAIN, label_parts
from voxtune_common.corpus.shards import ShardReader, Timeline

# Beside the rows of a cast, and UNCERTAIN.
NO_SPEECH, AS_GIVEN = -2, -3
MARGIN_SECONDS, LONG_PAUSE_SECONDS = 0.2, 1.0
# Another speaker's breath or first consonant may lie in the pause, so less of it is kept there.
TURN_MARGIN_SHARE = 0.4
SHORTEST_SECONDS = 0.3
# A clip that has text cannot be cut, so it is doubted if others have this much of it.
MOST_FOREIGN_SECONDS, MOST_FOREIGN_SHARE = 1.5, 0.4


class Sound(NamedTuple):
    span: Span
    label: int


@dataclass(frozen=True)
class Cut:
    """A clip to make."""

    like: StoredClip
    # None if `like` stays as it is.
    span: Span | None


class Cutter:
    def __init__(self, reader: ShardReader, cast: Cast | None, similarity: float, longest: float) -> None:
        self._reader, self._cast, self._similarity, self._longest = reader, cast, similarity, longest

    def cuts(self, recording: Recording) -> Iterator[Cut]:
        sounds, music = self._sounds(recording), recording.music
        middles = [sound.span.middle for sound in sounds]
        for run in unbroken_runs(recording.clips):
            whole = Span(span_of(run[0]).start, span_of(run[-1]).end)
            within = sounds[bisect_left(middles, whole.start) : bisect_left(middles, whole.end)]
            uniform = len({sound.label for sound in within}) == 1 and whole.seconds <= self._longest + 0.05
            if not recording.is_speech:
                yield from (Cut(self._labelled(stored, span_of(stored), AS_GIVEN, music), None) for stored in run)
            elif run[0].clip.text:
                yield Cut(self._labelled(run[0], whole, _overall(within), music), None)
            elif len(run) == 1 and (uniform or not within):
                yield Cut(self._labelled(run[0], whole, within[0].label if within else NO_SPEECH, music), None)
            else:
                for span, label in self._recut(within, whole, Timeline(self._reader, run)):
                    yield Cut(self._labelled(run[0], span, label, music), span)

    def _sounds(self, recording: Recording) -> list[Sound]:
        parts, (noises, songs) = recording.parts, recording.other_sounds()
        labels = [AS_GIVEN] * len(parts)
        if self._cast and recording.is_speech:
            labels = label_parts(parts, recording.voices, self._cast.voices, self._similarity).tolist()
        sounds = [*map(Sound, parts, labels), *(Sound(span, NO_SPEECH) for span in noises)]
        # Singing is taken to be by whoever last spoke.
        starts = [part.start for part in parts]
        sounds += [Sound(span, labels[max(0, bisect_left(starts, span.start) - 1)]) for span in songs if parts]
        return sorted(sounds, key=lambda sound: sound.span.middle)

    def _recut(self, sounds: Sequence[Sound], whole: Span, timeline: Timeline) -> Iterator[tuple[Span, int]]:
        pieces: list[Sound] = []
        for label, turn in groupby(sounds, lambda sound: sound.label):
            phrases = closed((sound.span for sound in turn), PAUSE_SECONDS)
            breaks = [n + 1 for n, (a, b) in enumerate(pairwise(phrases)) if b.start - a.end >= LONG_PAUSE_SECONDS]
            for first, last in pairwise([0, *breaks, len(phrases)]):
                pieces += [Sound(span, label) for span in self._fitting(phrases[first:last], timeline)]
        for place, (span, label) in enumerate(pieces):
            start, end = span.start - MARGIN_SECONDS, span.end + MARGIN_SECONDS
            if place:
                start = span.start - _margin(pieces[place - 1], pieces[place])
            if place + 1 < len(pieces):
                end = span.end + _margin(pieces[place], pieces[place + 1])
            if (padded := Span(max(whole.start, start), min(whole.end, end))).seconds >= SHORTEST_SECONDS:
                yield padded, label

    def _fitting(self, phrases: list[Span], timeline: Timeline) -> Iterator[Span]:
        """Each time at the longest pause that fits, which is likeliest to end a sentence."""
        room, start, end, at = self._longest - 2 * MARGIN_SECONDS, phrases[0].start, phrases[-1].end, 0
        while end - start > room:
            # Neither this clip nor the rest should be a scrap.
            earliest, latest = start + room / 4, min(start + room, end - room / 8)
            at = bisect_left(phrases, earliest, at, key=lambda phrase: phrase.end)
            fitting = range(at, bisect_left(phrases, latest, at, key=lambda phrase: phrase.end))
            if fitting:
                best = max(fitting, key=lambda place: phrases[place + 1].start - phrases[place].end)
                yield Span(start, phrases[best].end)
                start, at = phrases[best + 1].start, best + 1
            else:
                cut = earliest + quietest_moment(timeline.read(earliest, latest).samples, timeline.rate)
                yield Span(start, cut)
                start = cut
        yield Span(start, end)

    def _labelled(self, like: StoredClip, span: Span, label: int, music: Sequence[Span]) -> StoredClip:
        stored = StoredClip.FromString(like.SerializeToString())
        clip = stored.clip
        if label >= 0 and self._cast:
            clip.speaker = self._cast.names[label]
        elif label == UNCERTAIN:
            clip.speaker = ""
            _flag(clip, clips_pb2.CLIP_FLAG_KIND_UNCERTAIN_SPEAKER, "It holds several voices, or one that is unclear.")
        elif label == NO_SPEECH:
            clip.dropped = True
            _flag(clip, clips_pb2.CLIP_FLAG_KIND_NO_SPEECH, "No speech was found in it.")
        if label != NO_SPEECH and span.overlap(music) > span.seconds / 2:
            _flag(clip, clips_pb2.CLIP_FLAG_KIND_MUSIC, "It has music, which was not taken out.")
        return stored


def _flag(clip: Clip, kind: clips_pb2.ClipFlagKind, reason: str) -> None:
    clip.flags.add(kind=kind, reason=reason)


def _margin(before: Sound, after: Sound) -> float:
    share = 0.5 if before.label == after.label else TURN_MARGIN_SHARE
    return min(MARGIN_SECONDS, share * (after.span.start - before.span.end))


def _overall(sounds: Sequence[Sound]) -> int:
    """The label of a clip that cannot be cut."""
    seconds = Counter[int]()
    for span, label in (sound for sound in sounds if sound.label != NO_SPEECH):
        seconds[label] += span.seconds  # type: ignore[assignment]
    if not seconds:
        return AS_GIVEN
    label, own = seconds.most_common(1)[0]
    others = seconds.total() - own
    named = others - seconds[UNCERTAIN] * (label != UNCERTAIN)
    mixed = named >= MOST_FOREIGN_SECONDS or others >= MOST_FOREIGN_SHARE * seconds.total()
    return UNCERTAIN if mixed else label
