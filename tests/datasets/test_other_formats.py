"""What is particular to workbooks, Parquet, TextGrids, Lhotse's manifests and further subtitles."""

import datetime
import gzip
import io
import json
from dataclasses import replace

import openpyxl
import pytest

from tests.datasets import forms
from tests.datasets.forms import LHOTSE_RECORDING, Said, json_lines
from tests.datasets.reading import Reading
from tests.datasets.rig import babble, prepared, wav
from voxtune_datasets.limits import LIMITS, MIB
from voxtune_datasets.transcripts.entry import Span

SAID = [Said(1.0, 2.5, "ann", "Hello there."), Said(3.0, 4.0, "ann", "Good day.")]


def test_a_workbooks_numbers_and_times_are_read_as_they_are_shown():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["id", "start", "end", "text"])
    book.active.append([7, datetime.time(0, 1, 2, 500_000), datetime.timedelta(seconds=64), 1984])
    book.active.append([8.0, 1, 2.5, "two\nlines"])
    book.active.append([9, 1, 2, datetime.date(2024, 1, 2)])
    book.active["A2"].number_format = "000"
    book.save(file)

    reading = Reading(["007.wav", "8.wav"], {"m.xlsx": file.getvalue()})
    assert reading.column("span", "text") == [(Span(62.5, 64), "1984"), (Span(1, 2.5), "two lines")]
    assert reading.brief == [("MALFORMED", "m.xlsx", 4)]


@pytest.mark.parametrize(
    "rows", [[["a.wav", "One, two."], ["b.wav", "Three."]], [["a.wav|One, two."], ["b.wav|Three."]]], ids=str
)
def test_a_sheet_needs_no_header(rows):
    assert Reading(["a.wav", "b.wav"], {"m.xlsx": forms.xlsx(x=rows)}).texts == {
        "a.wav": "One, two.",
        "b.wav": "Three.",
    }


def test_a_remark_beside_a_sheets_text_is_never_joined_to_it():
    rows = [["a.wav", "One.", "redo this"], ["b.wav", "Two."]]
    assert Reading(["a.wav", "b.wav"], {"m.xlsx": forms.xlsx(x=rows)}).brief == [("AMBIGUOUS", "m.xlsx", 0)]
    headed = Reading(["a.wav", "b.wav"], {"m.xlsx": forms.xlsx(x=[["file", "text"], *rows])})
    assert headed.texts == {"a.wav": "One.", "b.wav": "Two."}
    assert [each.message for each in headed.problems] == ["These columns were not used: column 3."]


def test_every_sheet_is_read_and_named_in_its_problems():
    book = forms.xlsx(first=[["a.wav", "One."]], second=[["b.wav", "Two."], ["c.wav", "Three."]], sums=[["x", 1]])
    reading = Reading(["a.wav", "b.wav"], {"m.xlsx": book})
    assert reading.texts == {"a.wav": "One.", "b.wav": "Two."}
    assert reading.brief == [("MISSING", "m.xlsx [second]", 2), ("UNUSED", "m.xlsx [sums]", 0)]


def test_parquet_gives_class_labels_their_names_and_reports_by_row(tmp_path):
    rows = [
        {"audio": {"bytes": wav("a"), "path": None}, "transcription": "One two.", "speaker": 1, "votes": [1, 2]},
        {"audio": {"bytes": None, "path": "gone.wav"}, "transcription": "Three.", "speaker": 0, "votes": []},
        {"audio": {"bytes": b"no sound", "path": "../../x.mp3"}, "transcription": "Four.", "speaker": 0, "votes": []},
    ]
    content = forms.parquet_of(rows, {"speaker": {"names": ["ann", "bob"], "_type": "ClassLabel"}})
    done = prepared(tmp_path, {"t.parquet": content, "cut.parquet": content[:-20]})

    assert [(clip.source, clip.text, clip.speaker) for clip in done.clips] == [("t.parquet/1.wav", "One two.", "bob")]
    assert done.brief == [
        ("UNREADABLE", "cut.parquet", 0),
        ("UNREADABLE", "t.parquet/3-x.mp3", 0),
        ("MISSING", "t.parquet", 2),
        ("UNUSED", "t.parquet", 0),
    ]


def test_parquet_may_hold_samples_in_the_place_of_a_file(tmp_path):
    rows = [{"audio": {"array": babble(2).tolist(), "sampling_rate": 8000}, "text": "One two three."}]
    (clip,) = prepared(tmp_path, {"t.parquet": forms.parquet_of(rows)}).clips
    assert (clip.seconds, clip.sample_rate, clip.text) == (2, 8000, "One two three.")


def test_parquet_that_expands_too_far_is_refused(tmp_path):
    rows = [{"audio": {"bytes": bytes(MIB), "path": "a.wav"}}] * 20
    files = {"t.parquet": forms.parquet_of(rows, compression="zstd"), "a.wav": wav("a")}
    done = prepared(tmp_path, files, limits=replace(LIMITS, expansion_allowance=4 * MIB))
    assert done.brief == [("OVER_LIMIT", "t.parquet", 0)]


WORDS = [(0.5, 0.8, "hello"), (0.8, 1.2, "there"), (2.0, 2.4, "good"), (2.5, 2.9, "day")]


def test_an_aligners_words_are_joined_between_pauses_and_its_phones_passed_over():
    grid = forms.textgrid({"ann - words": WORDS, "ann - phones": [(0.5, 0.6, "HH"), (0.6, 0.8, "AH0")]})
    reading = Reading(["t.wav"], {"t.TextGrid": grid})
    assert reading.column("span", "text", "speaker") == [
        (Span(0.5, 1.2), "hello there", "ann"),
        (Span(2.0, 2.9), "good day", "ann"),
    ]
    assert [each.message for each in reading.problems] == ["These tiers were not used: ann - phones."]


def test_a_tier_with_anothers_intervals_is_no_second_speaker():
    grid = forms.textgrid({"Mary": [(1, 2, "Guten Tag.")], "English": [(1, 2, "Good day.")], "words": WORDS})
    assert Reading(["t.wav"], {"t.TextGrid": grid}).column("text", "speaker") == [("Guten Tag.", "Mary")]


@pytest.mark.parametrize(("end", "used"), [(3, "t.lab"), (40, "t.TextGrid")])
def test_a_textgrid_beats_plain_text_only_where_the_recording_needs_cutting(end, used):
    files = {"t.TextGrid": forms.textgrid({"words": [*WORDS, (2.9, end, "sir")]}), "t.lab": "Hello there! Good day."}
    assert {entry.location.file for entry in Reading(["t.wav"], files).entries} == {used}


@pytest.mark.parametrize("text", ["0.0 0.5 pau\n0.5 0.9 k\n0.9 1.9 a", "0.00\t0.08\tk\n0.08\t0.15\tae\n0.15\t0.2\tt"])
def test_phones_in_seconds_are_not_taken_for_words(text):
    reading = Reading(["t.wav"], {"t.lab": text})
    assert (reading.texts, reading.brief) == ({"t.wav": None}, [("MALFORMED", "t.lab", 0)])


def test_a_textgrid_that_is_cut_off_says_so():
    grid = forms.textgrid(forms.tiers_of(SAID), short=True)
    reading = Reading(["t.wav"], {"t.TextGrid": grid[: grid.index("Good")]})
    assert (reading.column("text"), reading.brief) == ([("Hello there.",)], [("UNREADABLE", "t.TextGrid", 0)])


def test_substations_comments_and_drawings_are_no_speech_and_a_bad_line_costs_only_itself():
    lines = [
        "Comment: 0,0:00:05.00,0:00:06.00,Default,,0,0,0,,Check this",
        "Dialogue: 0,0:00:05.00,0:00:06.00,Default,,0,0,0,,{\\p1}m 0 0 l 10 10",
        "Dialogue: 0,soon,0:00:06.00,Default,,0,0,0,,Lost",
        "Dialogue: Marked=0,0:00:07.00,0:00:08.00,Default,,0,0,0,,Two\\Nlines, here",
    ]
    reading = Reading(["t.mkv"], {"t.ja.ass": "\n".join([forms.substation(SAID), *lines])})
    assert reading.column("text", "language") == [
        (text, "ja") for text in ("Hello there.", "Good day.", "Two lines, here")
    ]
    assert reading.brief == [("MALFORMED", "t.ja.ass", 10)]


def test_a_bad_sbv_caption_costs_only_itself():
    sbv = "0:00:01.000,0:00:02.000\nTwo\nlines\n\n0:00:03,0:00:04\nLost\n\n0:00:05.000,0:00:06.000\n>> Yes."
    reading = Reading(["t.wav"], {"t.sbv": sbv})
    assert (reading.column("text"), reading.brief[0]) == ([("Two lines",), ("Yes.",)], ("MALFORMED", "t.sbv", 5))


def test_whispers_own_json_is_marked_as_a_machines_and_may_be_one_long_line():
    segments = [{"id": n, "start": n, "end": n + 1, "text": " Hello there.", "avg_logprob": -0.2} for n in range(2000)]
    reading = Reading(["t.mp3"], {"t.json": json.dumps({"text": "", "segments": segments, "language": "en"})})
    assert reading.column("text", "language", "machine_transcribed") == [("Hello there.", "en", True)] * 2000


def test_lhotse_finds_a_channels_own_file_and_refuses_commands_and_changed_speed():
    sources = [
        {"type": "file", "channels": channels, "source": f"{name}.wav"}
        for name, channels in (("a", [0]), ("b", [1, 2]))
    ]
    recordings = [
        {"id": "rec-1", "sources": sources},
        {"id": "piped", "sources": [{"type": "command", "channels": [0], "source": "cat a.wav"}]},
        LHOTSE_RECORDING | {"id": "faster", "transforms": [{"name": "Speed", "kwargs": {"factor": 1.1}}]},
    ]
    (one,) = forms.supervisions(SAID[:1])
    changes = [{}, {"channel": 2}, {"recording_id": "piped"}, {"recording_id": "faster"}]
    files = {
        "recordings.jsonl": json_lines(recordings),
        "supervisions.jsonl": json_lines(one | each for each in changes),
    }

    reading = Reading(["a.wav", "b.wav"], files)
    assert reading.column("audio", "channel") == [("a.wav", None), ("b.wav", 1)]
    assert reading.brief == [("REFUSED", "supervisions.jsonl", line) for line in (3, 4)]


def test_lhotses_cuts_beside_its_supervisions_give_each_clip_once():
    files = forms.TIMED_FORMS["lhotse"](SAID) | forms.TIMED_FORMS["lhotse cuts"](SAID)
    reading = Reading(["talk.wav"], files)
    assert (len(reading.entries), reading.problems) == (2, [])


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("m.jsonl.gz", gzip.compress(b'{"audio": "a.wav"}\n' * 1_000_000), "OVER_LIMIT"),
        ("m.jsonl.gz", gzip.compress(b'{"audio": "a.wav"}')[:-9], "UNREADABLE"),
        ("m.xlsx", b"PK not really", "UNREADABLE"),
        ("m.xls", b"a.wav,Hello.", "UNREADABLE"),
        ("a.TextGrid", b"ooBinaryFile\x08TextGrid\xff", "UNREADABLE"),
        ("m.ods", b"", "UNREADABLE"),
    ],
    ids=["gzip bomb", "cut gzip", "xlsx", "xls", "binary textgrid", "ods"],
)
def test_a_file_that_cannot_be_read_is_named_and_costs_only_itself(name, content, kind):
    reading = Reading(["a.wav"], {name: content})
    assert (reading.texts, reading.brief) == ({"a.wav": None}, [(kind, name, 0)])
