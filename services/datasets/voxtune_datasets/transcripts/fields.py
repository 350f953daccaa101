"""The names that tools give to the same few fields, as columns of a table or keys of a JSON object."""

import re
from collections.abc import Mapping, Sequence

from voxtune.v1.clips_pb2 import PROBLEM_KIND_MALFORMED
from voxtune_common.corpus.languages import language_code
from voxtune_common.corpus.text import clean_text
from voxtune_datasets.problems import Location, UnusableInput
from voxtune_datasets.spreadsheet import MACHINE_TEXT_COLUMN, RECORDING_COLUMN, text_checksum, unescape_cell
from voxtune_datasets.transcripts.entry import Entry, Span, bare_tag, parse_channel, parse_seconds

TIMINGS = {
    "start": "offset start start_time begin begin_time segment_start t_start time_start onset tmin xmin 开始 开始时间",
    "end": "end end_time stop stop_time segment_end t_end time_end tmax xmax 结束 结束时间",
    "duration": "duration dur",
}
# What may follow a timing's name, in seconds and in milliseconds.
UNITS = {"": " _s _sec _secs _seconds _in_seconds", "_ms": "_ms _msec _millis _milliseconds _in_ms"}
# Where a file has several names of one field, the earliest here is taken.
NAMES = {
    "audio": "audio_filepath audio_file audio_path audio_filename file_name filename file_path filepath wav_filename "
    "wav_path wav_file vocal_path path audio wav file source clip audio_id file_id utterance_id utt_id "
    "id key name 音频 文件 文件名 路径 recording_id",
    "normalised": "normalized_text normalised_text normalized_transcription normalised_transcription "
    "normalized_transcript normalised_transcript text_normalized normalized normalised",
    "text": "text transcription transcript sentence target raw_text txt utterance caption words content "
    "text_tn answer 文本 内容",
    "speaker": "speaker speaker_name speaker_id spk spk_id client_id 说话人",
    "language": "language text_language lang locale source_lang 语言",
    **{
        field + unit: " ".join(f"{name}{suffix}" for name in names.split() for suffix in suffixes.split(" "))
        for field, names in TIMINGS.items()
        for unit, suffixes in UNITS.items()
    },
    "channel": "channel channel_selector",
    "emotion": "emo_target emotion",
    "event": "event_target event",
    "style": "with_or_wo_itn",
    "machine_text": MACHINE_TEXT_COLUMN,
    "recording": RECORDING_COLUMN,
}
FIELD_AND_RANK = {
    name.replace("_", ""): (field, rank) for field, names in NAMES.items() for rank, name in enumerate(names.split())
}
TAGS = ("emotion", "event", "style")
TEXT_FIELDS, START_FIELDS = frozenset({"text", "normalised"}), frozenset({"start", "start_ms"})
# Beside timings and a recording_id, these name the segment.
SEGMENT_IDS = frozenset({"id", "uttid", "utteranceid", "key", "name"})
# An export has it for people to read.
IGNORED = "takenfrom"
SEPARATORS = re.compile(r"[\s_\-\"#()\[\]]+")


def locate_fields(names: Sequence[str]) -> dict[str, int]:
    """The position of each field among these column names or keys."""
    plain = [SEPARATORS.sub("", name.lower()) for name in names]
    # Beside a question, an answer is no transcript.
    if "question" in plain:
        plain = [name * (name != "answer") for name in plain]
    known = [(*FIELD_AND_RANK[name], position) for position, name in enumerate(plain) if name in FIELD_AND_RANK]
    fields = {field: position for field, _, position in sorted(known, reverse=True)}
    if START_FIELDS.isdisjoint(fields):
        fields.pop("end", None)
        fields.pop("end_ms", None)
    elif "recordingid" in plain and plain[fields["audio"]] in SEGMENT_IDS:
        fields["audio"] = plain.index("recordingid")
    # Beside an onset, the offset is the end.
    if "end" not in fields and {"onset", "offset"} <= set(plain):
        fields["start"], fields["end"] = plain.index("onset"), plain.index("offset")
    return fields


def unused_names(names: Sequence[str]) -> list[str]:
    used = set(locate_fields(names).values())
    rest = (name.strip() for position, name in enumerate(names) if position not in used)
    return [name for name in rest if name and SEPARATORS.sub("", name.lower()) != IGNORED]


def entry_from(location: Location, values: Mapping[str, str]) -> Entry:
    """values: the fields that the file has, by the keys of NAMES."""
    cells = {field: clean_text(value) for field, value in values.items()}
    if from_export := "machine_text" in cells or "recording" in cells:
        cells = {field: unescape_cell(value) for field, value in cells.items()}
    if not cells.get("audio"):
        raise UnusableInput(PROBLEM_KIND_MALFORMED, "The line names no audio file.", "Add the file's path.")
    text = cells.get("normalised") or cells.get("text", cells.get("normalised"))
    return Entry(
        location,
        audio=values["audio"].strip(),
        text=text,
        span=_span(cells),
        channel=parse_channel(cells.get("channel", "")),
        speaker=cells.get("speaker", ""),
        language=language_code(cells.get("language", "")),
        tags=tuple((tag, bare_tag(cells[tag])) for tag in TAGS if cells.get(tag)),
        machine_transcribed=bool(text and (mark := cells.get("machine_text")) and mark == text_checksum(text)),
        recording=cells.get("recording", ""),
        from_export=from_export,
    )


def _span(cells: Mapping[str, str]) -> Span | None:
    def seconds(field: str) -> float | None:
        if value := cells.get(field):
            return parse_seconds(value)
        return parse_seconds(value) / 1000 if (value := cells.get(f"{field}_ms")) else None

    # A duration without a start is only a claim about the whole file, which is measured instead.
    start, end = seconds("start"), seconds("end")
    if start is None:
        if end is not None:
            message = "The segment has an end but no start."
            raise UnusableInput(PROBLEM_KIND_MALFORMED, message, "Give both, or neither.")
        return None
    if end is None and (duration := seconds("duration")):
        end = start + duration
    # Rounded, so that two manifests which reach one time by different sums agree.
    return Span(round(start, 6), end and round(end, 6)) if start or end is not None else None
