"""Which clips are left out, and which are kept with a warning."""

from collections.abc import Iterable, Sequence

from voxtune.internal.v1.manifest_pb2 import StoredClip
from voxtune.v1.clips_pb2 import (
    PROBLEM_KIND_CLIP_LENGTH,
    PROBLEM_KIND_CLIPPED,
    PROBLEM_KIND_DUPLICATE,
    PROBLEM_KIND_OUT_OF_PHASE,
    PROBLEM_KIND_REPAIRED,
    PROBLEM_KIND_SILENT,
    PROBLEM_KIND_TEXT_LENGTH,
    PROBLEM_KIND_TOO_LITTLE_DATA,
    Clip,
)
from voxtune_common.audio import Fault, Repair, Samples
from voxtune_common.corpus.cleaning import LONG_SECONDS
from voxtune_common.corpus.measures import SILENT_DB, Measures, measure, spoken_letters
from voxtune_datasets.problems import Location, Problems

SHORTEST_SECONDS = 0.1
CLIPPED_SHARE = 0.001
# Letters a second, three times and a tenth of ordinary speech. The slack allows for single words.
FASTEST, SLOWEST, SLACK_LETTERS = 40, 1.3, 4
LITTLE_DATA_SECONDS = 60
# Nothing of the sound is lost in putting these right.
HARMLESS = {Fault.LATE_START, Fault.SCALE}


def check_clip(clip: Clip, samples: Samples, location: Location, problems: Problems) -> Measures | None:
    """None if the clip is left out."""
    name = _name(clip)
    if clip.seconds < SHORTEST_SECONDS:
        message = f"{name} lasts only {clip.seconds:.3f} s, and was left out."
        problems.error(location, PROBLEM_KIND_CLIP_LENGTH, message, "Check that the recording is complete.")
        return None
    measures = measure(samples, clip.sample_rate)
    if measures.decibels < SILENT_DB:
        message = f"{name} is silent, never passing {SILENT_DB:.0f} dBFS, and was left out."
        problems.error(location, PROBLEM_KIND_SILENT, message, "Record it again, or turn it up if it holds a voice.")
        return None

    if measures.clipped_share > CLIPPED_SHARE:
        message = f"{name} is clipped in {measures.clipped_share:.1%} of its samples."
        problems.warning(location, PROBLEM_KIND_CLIPPED, message, "If it sounds distorted, record it at a lower level.")
    if clip.seconds > LONG_SECONDS:
        message = f"{name} lasts {clip.seconds:.0f} s. It is kept whole, but trainers that need text may pass it over."
        remedy = "`voxtune datasets clean` divides it with its text." if clip.text else "Cut it shorter."
        problems.warning(location, PROBLEM_KIND_CLIP_LENGTH, message, remedy)
    letters = spoken_letters(clip.text)
    too_long = letters > FASTEST * clip.seconds + SLACK_LETTERS
    if clip.text and (too_long or letters == 0 or letters < SLOWEST * clip.seconds - SLACK_LETTERS):
        fault = "long" if too_long else "short"
        message = f"{len(clip.text)} characters are far too {fault} a text for {name}, of {clip.seconds:.1f} s."
        problems.warning(location, PROBLEM_KIND_TEXT_LENGTH, message, "Check that the text belongs to this audio.")
    return measures


def report_repairs(repairs: Iterable[Repair], location: Location, problems: Problems) -> None:
    for repair in repairs:
        report = problems.note if repair.fault in HARMLESS else problems.warning
        kind = PROBLEM_KIND_OUT_OF_PHASE if repair.fault is Fault.CANCELLING else PROBLEM_KIND_REPAIRED
        report(location, kind, repair.message, repair.remedy)


def without_duplicates(clips: Sequence[StoredClip], problems: Problems) -> list[StoredClip]:
    """Of clips with the same samples, the first that has text, or else the first."""
    kept: dict[str, StoredClip] = {}
    for stored in clips:
        if stored.clip.id not in kept or (stored.clip.text and not kept[stored.clip.id].clip.text):
            kept[stored.clip.id] = stored
    for stored in clips:
        if (original := kept[stored.clip.id]) is not stored:
            differs = stored.clip.text not in ("", original.clip.text)
            message = f"{_name(stored.clip)} is the same audio as {_name(original.clip)}, and was left out."
            remedy = "Their texts differ: remove the one that is wrong." if differs else "Remove one of them."
            problems.error(Location(stored.clip.source), PROBLEM_KIND_DUPLICATE, message, remedy)
    return [stored for stored in clips if kept[stored.clip.id] is stored]


def check_amount(seconds: float, problems: Problems) -> None:
    if seconds < LITTLE_DATA_SECONDS:
        message = f"The dataset holds only {seconds:.1f} s of audio."
        remedy = "For training, add recordings until there is at least a minute."
        problems.warning(Location(), PROBLEM_KIND_TOO_LITTLE_DATA, message, remedy)


def _name(clip: Clip) -> str:
    return f"{clip.source} at {clip.start_seconds:.1f} s" if clip.start_seconds else clip.source
