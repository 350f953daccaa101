"""The names that tools give to the same few fields, as columns of a table or keys of a JSON object."""

import re
from collections.abc import Iterable, Mapping

from voxtune.v1.clips_pb2 import PROBLEM_KIND_MALFORMED
from voxtune_common.corpus.languages import language_code
from voxtune_common.corpus.text import clean_text
from voxtune_datasets.problems import Location, UnusableInput
from voxtune_datasets.spreadsheet import MACHINE_TEXT_COLUMN, RECORDING_COLUMN, text_checksum, unescape_cell
from voxtune_datasets.transcripts.entry import Entry, Span, bare_tag, parse_channel, parse_seconds

# Where a file has several names of one field, the earliest here is taken.
NAMES = {
    "audio": "audio_filepath audio_file audio_path audio_filename file_name filename file_path filepath wav_filename "
    "wav_path wav_file vocal_path path audio wav file source clip audio_id file_id utterance_id utt_id id key name "
    "音频 文件 文件名 路径",
    "normalised": "normalized_text normalised_text normalized_transcription normalised_transcription "
    "normalized_transcript normalised_transcript text_normalized normalized normalised",
    "text": "text transcription transcript sentence target raw_text txt utterance caption words content 文本 内容",
    "speaker": "speaker speaker_name speaker_id spk spk_id client_id 说话人",
    "language": "language text_language lang locale source_lang 语言",
    "start": "offset start start_time start_seconds begin",
    "end": "end end_time end_seconds",
    "duration": "duration",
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
SEPARATORS = re.compile(r"[\s_\-\"#]+")


def locate_fields(names: Iterable[str]) -> dict[str, int]:
    """The position of each field among these column names or keys."""
    known = [
        (*FIELD_AND_RANK[plain], position)
        for position, name in enumerate(names)
        if (plain := SEPARATORS.sub("", name.lower())) in FIELD_AND_RANK
    ]
    return {field: position for field, _, position in sorted(known, reverse=True)}


def entry_from(location: Location, values: Mapping[str, str]) -> Entry:
    """values: the fields that the file has, by the keys of NAMES."""
    cells = {field: clean_text(value) for field, value in values.items()}
    if "machine_text" in cells or "recording" in cells:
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
    )


def _span(cells: Mapping[str, str]) -> Span | None:
    # A duration without a start is only a claim about the whole file, which is measured instead.
    if not cells.get("start"):
        if "start" in cells and cells.get("end"):
            raise UnusableInput(
                PROBLEM_KIND_MALFORMED, "The segment has an end but no start.", "Give both, or neither."
            )
        return None
    start = parse_seconds(cells["start"])
    if cells.get("end"):
        return Span(start, parse_seconds(cells["end"]))
    duration = parse_seconds(cells.get("duration") or "0")
    if duration:
        return Span(start, start + duration)
    return Span(start, None) if start else None
