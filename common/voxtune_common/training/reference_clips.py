"""Chooses the clip whose voice a model imitates."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from voxtune.v1.clips_pb2 import Clip

# Every trainer takes a reference of this length.
USUAL_SECONDS = 6

# Lower is better, and False is better than True.
Penalty = Callable[[Clip], float]


def main_speaker(clips: Iterable[Clip]) -> str:
    """The one with the most clips."""
    return Counter(clip.speaker for clip in clips).most_common(1)[0][0]


def rank_references(
    clips: Iterable[Clip], speaker: str, *, last_resort: Penalty, penalties: Sequence[Penalty]
) -> list[Clip]:
    """Best first. Even another speaker's clip beats a `last_resort`; then each penalty breaks the ties before it."""

    def key(clip: Clip) -> tuple[float, ...]:
        return last_resort(clip), clip.speaker != speaker, *(penalty(clip) for penalty in penalties)

    return sorted(clips, key=key)


def machine_transcribed(clip: Clip) -> bool:
    return clip.machine_transcribed


def unusual_length(clip: Clip) -> float:
    return abs(clip.seconds - USUAL_SECONDS)
