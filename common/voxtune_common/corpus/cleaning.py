"""What the options of cleaning come to, for the orchestrator that plans it and the stages that do it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from voxtune.internal.v1.manifest_pb2 import Script, StoredClip
from voxtune.v1.cleaning_pb2 import CleaningOptions
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.corpus.tracks import track_of

Switch = Literal["separate", "denoise", "find_speakers", "score_quality", "transcribe", "align", "check_text"]

DEFAULT_CLIP_SECONDS = 15
# Models that learn from text commonly take no longer clips.
LONG_SECONDS = 30


def is_on(options: CleaningOptions, step: Switch) -> bool:
    """Whether it is done where it is needed."""
    return bool(getattr(options, step) or not options.HasField(step))


def longest_unaligned(options: CleaningOptions) -> float:
    """A longer clip is divided with its text."""
    return options.max_clip_seconds if options.align else max(LONG_SECONDS, options.max_clip_seconds)


def clips_to_align(
    scripts: Sequence[Script], clips: Iterable[StoredClip], machine_text_too: bool = False
) -> list[list[StoredClip]]:
    """For each script, the clips within it that have no text, in order."""
    tracks = defaultdict(list)
    for stored in sorted(clips, key=lambda stored: stored.clip.start_seconds):
        if not stored.clip.text or (machine_text_too and stored.clip.machine_transcribed):
            tracks[track_of(stored.clip)].append(stored)

    def is_within(clip: Clip, script: Script) -> bool:
        return script.start_seconds <= clip.start_seconds + clip.seconds / 2 < script.end_seconds

    return [[stored for stored in tracks[track_of(script)] if is_within(stored.clip, script)] for script in scripts]
