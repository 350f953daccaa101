"""Lhotse's manifests of recordings, supervisions and cuts, read as the JSON that they are: its package needs torch."""

from collections.abc import Iterator, Mapping
from typing import Any

from voxtune.v1.clips_pb2 import PROBLEM_KIND_MALFORMED, PROBLEM_KIND_REFUSED
from voxtune_datasets.problems import UnusableInput
from voxtune_datasets.transcripts.entry import parse_seconds

Record = dict[str, Any]
# These leave a recording's times as they are in its file.
HARMLESS_TRANSFORMS = ("Resample", "Volume")


def is_recording(record: Record) -> bool:
    return isinstance(record.get("sources"), list) and "id" in record


def is_cut(record: Record) -> bool:
    return isinstance(record.get("supervisions"), list) or record.get("type") in ("MixedCut", "PaddingCut")


def supervisions_of(cut: Record) -> Iterator[Record]:
    """With their files, and times that count from the file's start. A cut without any gives its own span."""
    recording = cut.get("recording")
    if not isinstance(recording, dict) or not is_recording(recording):
        message = "The cut has no recording of its own: it is a mix, or has only features."
        raise UnusableInput(PROBLEM_KIND_REFUSED, message, "Give the manifests of recordings and supervisions.")
    own: Record = {key: cut[key] for key in ("duration", "channel") if key in cut}
    for supervision in cut["supervisions"] if cut.get("supervisions") else [own]:
        if not isinstance(supervision, dict):
            raise UnusableInput(PROBLEM_KIND_MALFORMED, "A supervision is not an object.", "Write the cuts again.")
        # A supervision that began before its cut has a negative start.
        within = str(supervision.get("start", 0))
        offset = parse_seconds(within.removeprefix("-")) * (-1 if within.startswith("-") else 1)
        start = max(0.0, parse_seconds(str(cut.get("start", 0))) + offset)
        yield with_file(supervision | {"start": f"{start:.6f}"}, recording)


def resolved(supervision: Record, recordings: Mapping[str, Record]) -> Record:
    """Without a manifest of recordings, the id is taken for the file's name."""
    recording = recordings.get(str(supervision["recording_id"]))
    if recording:
        return with_file(supervision, recording)
    several = isinstance(channel := supervision.get("channel"), list) and len(channel) > 1
    return supervision | {"channel": None} if several else supervision


def with_file(supervision: Record, recording: Record) -> Record:
    transforms = recording.get("transforms") or []
    if not isinstance(transforms, list) or any(_field(each, "name") not in HARMLESS_TRANSFORMS for each in transforms):
        message = "Its recording is transformed, so its times need not be the file's."
        raise UnusableInput(PROBLEM_KIND_REFUSED, message, "Give the manifest from before augmentation.")
    channel = supervision.get("channel")
    wanted = channel if isinstance(channel, list) else [] if channel is None else [channel]
    for source in recording["sources"]:
        channels = _field(source, "channels")
        channels = channels if isinstance(channels, list) else wanted
        if wanted and wanted[0] not in channels:
            continue
        if _field(source, "type") not in ("file", "url"):
            message = "Its recording comes from a command or from memory, and commands are never run."
            raise UnusableInput(PROBLEM_KIND_REFUSED, message, "Give the path of the audio file, in any common format.")
        # A file may hold only some of a recording's channels.
        in_file = str(channels.index(wanted[0])) if len(wanted) == 1 < len(channels) else None
        rest = {key: value for key, value in supervision.items() if key not in ("id", "recording_id")}
        return rest | {"audio_filepath": source.get("source"), "channel": in_file}
    raise UnusableInput(PROBLEM_KIND_MALFORMED, "Its recording has no such channel.", "Correct the channel.")


def _field(record: Any, key: str) -> Any:
    return record.get(key) if isinstance(record, dict) else None
