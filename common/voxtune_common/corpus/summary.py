"""A dataset in a few figures."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeVar

from voxtune.internal.v1.manifest_pb2 import StoredClip
from voxtune.v1.clips_pb2 import DatasetSummary

MAP_ENTRIES = 100

K = TypeVar("K", int, str)


def summarise(clips: Sequence[StoredClip], dropped: Sequence[StoredClip] = ()) -> DatasetSummary:
    summary = DatasetSummary(clip_count=len(clips))
    rates: dict[int, float] = defaultdict(float)
    languages: dict[str, float] = defaultdict(float)
    speakers: dict[str, float] = defaultdict(float)
    bandwidths: dict[float, float] = defaultdict(float)
    for stored in clips:
        clip = stored.clip
        summary.seconds += clip.seconds
        summary.longest_seconds = max(summary.longest_seconds, clip.seconds)
        summary.transcribed_count += bool(clip.text)
        summary.machine_transcribed_count += clip.machine_transcribed
        summary.held_out_count += clip.held_out
        summary.held_out_seconds += clip.held_out * clip.seconds
        rates[clip.sample_rate] += clip.seconds
        languages[clip.language] += clip.seconds
        speakers[clip.speaker] += clip.seconds
        bandwidths[stored.bandwidth_hz] += clip.seconds
    summary.speaker_count = len(speakers) if any(speakers) else 0
    summary.seconds_by_rate.update(_largest(rates))
    summary.seconds_by_language.update(_largest(languages))
    summary.seconds_by_speaker.update(_largest(speakers))
    summary.bandwidth_hz = _median(bandwidths)
    _add_dropped(summary, clips, dropped)
    return summary


def _add_dropped(summary: DatasetSummary, kept: Sequence[StoredClip], dropped: Sequence[StoredClip]) -> None:
    speakers: dict[str, float] = defaultdict(float)
    for stored in dropped:
        speakers[stored.clip.speaker] += stored.clip.seconds
    summary.dropped_count, summary.dropped_seconds = len(dropped), sum(speakers.values())
    summary.dropped_seconds_by_speaker.update(_largest(speakers))
    in_kept, in_dropped = (Counter(flag.kind for s in clips for flag in s.clip.flags) for clips in (kept, dropped))
    for kind in sorted(in_kept | in_dropped):
        summary.flag_counts.add(kind=kind, kept=in_kept[kind], dropped=in_dropped[kind])


def _largest(seconds: dict[K, float]) -> dict[K, float]:
    return {key: seconds[key] for key in sorted(filter(None, seconds), key=lambda key: -seconds[key])[:MAP_ENTRIES]}


def _median(weights: dict[float, float]) -> float:
    remaining = sum(weights.values()) / 2
    for value in sorted(weights):
        remaining -= weights[value]
        if remaining < 0:
            return value
    return 0
