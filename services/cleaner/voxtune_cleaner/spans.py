"""Stretches of time, in seconds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from voxtune.internal.v1.cleaning_pb2 import TimeSpan
from voxtune.internal.v1.manifest_pb2 import StoredClip
from voxtune_common.corpus.tracks import end_of

# Clips that follow one another directly are a sample or so apart, by rounding.
TOUCHING_SECONDS = 0.001


class Span(NamedTuple):
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    def overlap(self, others: Iterable["Span"]) -> float:
        return sum(max(0, min(self.end, other.end) - max(self.start, other.start)) for other in others)

    def message(self, shift: float = 0) -> TimeSpan:
        return TimeSpan(start=self.start + shift, end=self.end + shift)


def span_of(stored: StoredClip) -> Span:
    return Span(stored.clip.start_seconds, end_of(stored.clip))


def spans_of(messages: Iterable[TimeSpan]) -> list[Span]:
    return [Span(each.start, each.end) for each in messages]


def closed(spans: Iterable[Span], gap: float) -> list[Span]:
    """In order, and joined where they are no more than `gap` apart."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start - joined[-1].end <= gap:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined


def unbroken_runs(clips: Sequence[StoredClip]) -> list[list[StoredClip]]:
    """Clips without text that follow one another directly, which may be cut anew. One with text stands alone."""
    runs: list[list[StoredClip]] = []
    for stored in clips:
        last = runs[-1][-1].clip if runs else None
        touches = last and abs(stored.clip.start_seconds - end_of(last)) < TOUCHING_SECONDS
        if last and touches and not (last.text or stored.clip.text) and last.speaker == stored.clip.speaker:
            runs[-1].append(stored)
        else:
            runs.append([stored])
    return runs


def clock(seconds: float) -> str:
    hours, rest = divmod(round(seconds), 3600)
    return f"{hours}:{rest // 60:02}:{rest % 60:02}" if hours else f"{rest // 60}:{rest % 60:02}"
