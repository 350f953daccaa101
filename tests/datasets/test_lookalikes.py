"""Files that look like one thing and are another. Each has its right value."""

import datetime
import io
import json

import numpy as np
import openpyxl
import pytest

from tests.datasets.forms import parquet_of, textgrid, xlsx
from tests.datasets.reading import Reading
from tests.datasets.rig import babble, prepared, wav
from tests.datasets.test_markup import listed, subtitled
from voxtune.v1.clips_pb2 import PROBLEM_SEVERITY_WARNING
from voxtune_common.audio import encode_wav


def timed(files):
    reading = Reading(["talk.wav"], files)
    return [(e.span and (e.span.start, e.span.end), e.text, e.speaker) for e in reading.entries], reading


@pytest.mark.parametrize("segment", [{"text": "hullo the air"}, {"speaker": "ann"}])
def test_a_rows_own_text_beats_segments_that_say_something_else(segment):
    row = {"audio": "talk.wav", "text": "Hello there.", "segments": [{"start": 0, "end": 1} | segment]}
    clips, reading = timed({"m.jsonl": json.dumps(row)})
    assert clips == [(None, "Hello there.", "")]
    assert "segments" in reading.problems[0].message


def test_a_recognisers_corrected_segments_beat_its_whole_text():
    result = {"text": "hullo the air", "segments": [{"start": 0, "end": 1, "text": "Hello there."}]}
    clips, reading = timed({"talk.json": json.dumps(result)})
    assert clips == [((0, 1), "Hello there.", "")]
    assert "whole recording" in reading.problems[0].message


WORDS = [(0, 0.5, "hello"), (0.5, 1, "there")]


@pytest.mark.parametrize(
    ("tiers", "expected"),
    [
        ({"POS": [(0, 0.5, "INTJ"), (0.5, 1, "ADV")], "words": WORDS}, [((0, 1), "hello there", "")]),
        ({"vad": [(0, 1, "sounding"), (1, 2, "silent")], "words": WORDS}, [((0, 1), "hello there", "")]),
        ({"Ann": [(0, 1, "Hello there.")], "words": WORDS}, [((0, 1), "Hello there.", "Ann")]),
        (
            {"ann - words": WORDS, "Bob": [(2, 3, "Good day.")]},
            [((2, 3), "Good day.", "Bob"), ((0, 1), "hello there", "ann")],
        ),
        ({"文本": [(0, 2, "你好")]}, [((0, 2), "你好", "")]),
    ],
)
def test_only_tiers_of_speech_are_used(tiers, expected):
    assert timed({"talk.TextGrid": textgrid(tiers)})[0] == expected


@pytest.mark.parametrize(
    "texts",
    [
        ["He said: come in.", "He said: go home."],
        ["OK: that is all."],
        ["他笑着对我说：“你好。”", "我回答说：“很好。”"],
    ],
)
def test_words_before_a_colon_are_no_speaker(texts):
    assert subtitled(*texts).column("text", "speaker") == [(text, "") for text in texts]


@pytest.mark.parametrize(
    ("written", "spoken"),
    [("ANN: Hello.\nBOB: Hi.", "Hello. Hi."), (">> ALICE: Hi", "Hi"), ("- Hello\n- Hi", "Hello Hi")],
)
def test_every_line_of_a_subtitle_loses_its_speaker(written, spoken):
    assert subtitled(written).column("text", "speaker") == [(spoken, "")]


@pytest.mark.parametrize("text", ["[H]e said so.", "it was given to [Oswald]", "[Oswald] left."])
def test_an_editors_brackets_at_a_sentences_edge_stay(text):
    assert listed(text) == (text, [PROBLEM_SEVERITY_WARNING])


@pytest.mark.parametrize(
    "text",
    [
        "I love (the music) here",
        "Read John (3:16) now.",
        "go from 1.5 -> 2.5 now",
        "好きな果物は,リンゴ。",
        "9:30 is when we meet,\n10:15 is when we part.",
        "19.99, 29.99 or 39.99 dollars.",
    ],
)
def test_spoken_numbers_and_asides_stay(text):
    clips, reading = timed({"talk.txt": text})
    assert (clips, reading.problems) == ([(None, text.replace("\n", " "), "")], [])


@pytest.mark.parametrize(
    ("text", "speaker", "warned"),
    [
        ("0.50\t2.25\tann\tThe kettle is on.", "", True),
        ("[0.500,2.250]\tG0001\tfemale,English\tThe kettle is on.", "", True),
        ("0.5\t2.25\t[[SPEAKER_00]]The kettle is on.", "SPEAKER_00", False),
        ("0.5 The kettle is on.\n2.25 It is hot.", "", False),
    ],
)
def test_labels_and_times_on_a_timed_line_are_no_words(text, speaker, warned):
    clips, reading = timed({"talk.txt": text})
    assert clips[0] == ((0.5, 2.25), "The kettle is on.", speaker)
    assert any(problem.severity == PROBLEM_SEVERITY_WARNING for problem in reading.problems) == warned


@pytest.mark.parametrize("line", ['"0.5"\t"2.25"\t"Well, yes."', '0.5,2.25,"Well, yes."', "5.0E-01\t2.25\tWell, yes."])
def test_labels_that_a_spreadsheet_saved_are_the_same(line):
    assert timed({"talk.txt": line})[0] == [((0.5, 2.25), "Well, yes.", "")]


def test_a_recordings_json_that_was_broken_in_editing_says_so():
    _, reading = timed({"talk.json": '{"segments": [{"start": 0, "end": 1, "text": "Hello."},]}'})
    assert reading.brief == [("MALFORMED", "talk.json", 0)]


def test_times_in_columns_without_names_ask_for_a_header():
    clips, reading = timed({"talk.txt": "ann\t\t0.5\t2.25\tThe kettle is on.\nbob\t\t3.0\t4.0\tIs it?"})
    assert (clips, reading.brief) == ([(None, None, "")], [("AMBIGUOUS", "talk.txt", 0)])


def test_times_after_the_names_in_a_list_are_never_its_text():
    reading = Reading(["a.wav", "b.wav"], {"m.txt": "a.wav 0.5 2.5 Hello there\nb.wav 1.0 2.0 Good day"})
    assert reading.texts == {"a.wav": "", "b.wav": ""}
    assert ("MARKUP", "m.txt", 1) in reading.brief
    assert listed("00:00:01 Hello there")[0] == "Hello there"


def test_every_sheet_of_a_recordings_workbook_is_read():
    header = ["start", "end", "text"]
    book = xlsx(ann=[header, [1, 3, "Hello there."]], bob=[header, [4, 6, "Good day."]])
    assert timed({"talk.xlsx": book})[0] == [((1, 3), "Hello there.", ""), ((4, 6), "Good day.", "")]


def test_a_workbooks_cells_are_what_excel_shows_and_its_errors_are_no_text():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["start", "end", "text"])
    for minute, text in ((5, datetime.time(9, 30)), (15, 0.25), (25, "#N/A")):
        book.active.append([datetime.time(0, minute), datetime.time(0, minute + 4), text])
    for cell in (cell for row in book.active["A2:C4"] for cell in row):
        cell.number_format = "0%" if cell.value == 0.25 else "h:mm"
    book.save(file)
    clips, reading = timed({"talk.xlsx": file.getvalue()})
    assert clips == [((5, 9), "9:30", ""), ((15, 19), "25%", "")]
    assert reading.brief == [("MALFORMED", "talk.xlsx", 4)]


def test_chapters_are_no_microphones():
    reading = Reading(["book_ch01.wav", "book_ch02.wav"], {"book.txt": "Once upon a time."})
    assert (set(reading.texts.values()), reading.brief) == ({None}, [("UNUSED", "book.txt", 0)])


def test_the_answer_to_a_question_is_no_transcript():
    clips, reading = timed({"m.jsonl": json.dumps({"audio": "talk.wav", "question": "Where?", "answer": "Paris"})})
    assert (clips, reading.brief) == ([(None, None, "")], [("EMPTY_TEXT", "m.jsonl", 0)])


def test_a_clip_that_was_cut_out_with_some_padding_stays_whole(tmp_path):
    files = {"a.wav": wav("a", 2.5), "m.csv": "file,begin_time,end_time,text\na.wav,40,42,Hello there."}
    assert [clip.seconds for clip in prepared(tmp_path, files).clips] == [2.5]


@pytest.mark.parametrize(("silence", "warned"), [(0.2, True), (0.6, False)])
def test_timings_that_nearly_fill_a_file_are_doubted_if_they_cut_into_its_sound(tmp_path, silence, warned):
    samples = np.pad(babble(2, 16_000), (round(silence * 16_000), round((0.6 - silence) * 16_000)))
    files = {"a.wav": encode_wav(samples, 16_000), "m.csv": "file,begin_time,end_time,text\na.wav,0.6,2.6,Hello there."}
    done = prepared(tmp_path, files)
    assert [clip.seconds for clip in done.clips] == [2]
    assert (("AMBIGUOUS", "m.csv", 2) in done.brief) == warned


@pytest.mark.parametrize(
    ("other", "kind", "used", "seconds"),
    [("cover", "Image", "speech", [2]), ("noisy", "Audio", "audio", [2]), ("source", "Audio", "target", [])],
)
def test_of_two_embedded_columns_only_the_one_that_is_known_for_the_audio_is_used(tmp_path, other, kind, used, seconds):
    row = {other: {"bytes": wav("a", 1)}, used: {"bytes": wav("b", 2)}, "text": "Hello there."}
    done = prepared(tmp_path, {"t.parquet": parquet_of([row], {other: {"_type": kind}}), "z.wav": wav("z")})
    assert [clip.seconds for clip in done.clips if clip.text] == seconds
    assert any(other in problem.message for problem in done.problems)


def test_lengths_in_a_list_of_few_rows_are_no_speakers():
    reading = Reading(["a.wav", "b.wav"], {"m.csv": "a.wav|48000|Hello there.\nb.wav|31250|Good day to you."})
    assert reading.column("speaker", "text") == [("", "Hello there."), ("", "Good day to you.")]
    assert "Column 2 was not used" in reading.problems[0].message


@pytest.mark.parametrize("seconds", [0.1, 0.3])
def test_short_words_are_no_phones(seconds):
    words = enumerate(["sil", "the", "cat", "is", "on", "a", "mat", "sil"])
    clips, _ = timed({"talk.txt": "\n".join(f"{n * seconds:.1f}\t{(n + 1) * seconds:.1f}\t{w}" for n, w in words)})
    assert clips == [((seconds, round(7 * seconds, 1)), "the cat is on a mat", "")]


def test_the_remedy_for_a_textgrid_with_an_exponent_works():
    tiers = {"text": [(5e-05, 2, "Hello there.")]}
    assert "short text file" in timed({"talk.TextGrid": textgrid(tiers)})[1].problems[0].remedy
    assert timed({"talk.TextGrid": textgrid(tiers, short=True)})[0] == [((5e-05, 2), "Hello there.", "")]


def test_a_mistyped_sbv_timing_adds_nothing_to_the_caption_before():
    clips, reading = timed({"talk.sbv": "0:00:01.000,0:00:02.000\nHi there\n\n0:00:04.160 0:00:06.770\nand more"})
    assert (clips, reading.brief) == ([((1, 2), "Hi there", "")], [("MALFORMED", "talk.sbv", 4)])


@pytest.mark.parametrize("timing", ["00:00:03,000 -> 00:00:04,000", "00:00:03 – 00:00:04", "00:00:00:03,250"])
def test_a_mistyped_srt_timing_adds_nothing_to_the_subtitle_before(timing):
    clips, reading = timed({"talk.srt": f"1\n00:00:01,000 --> 00:00:02,000\nAt\n9:30\n\n2\n{timing}\nand more"})
    assert (clips, reading.brief) == ([((1, 2), "At 9:30", "")], [("MALFORMED", "talk.srt", 7)])


def test_signs_are_not_spoken():
    line = "Dialogue: 0,0:00:0{0}.00,0:00:0{0}.90,{1},,0,0,0,,{2}\n"
    clips, reading = timed({"talk.ass": line.format(1, "Sign", "BAKERY") + line.format(2, "Default", "Hello.")})
    assert (clips, reading.brief) == ([((2, 2.9), "Hello.", "")], [("UNUSED", "talk.ass", 1)])


@pytest.mark.parametrize(("row", "span"), [("0,2250", (0, 2.25)), ("400,409", (400, 409))])
def test_whole_numbers_are_milliseconds_where_no_clip_could_be_that_many_seconds(row, span):
    assert timed({"talk.csv": f'start,end,text\n{row},"Hello there."'})[0] == [(span, "Hello there.", "")]


@pytest.mark.parametrize(
    ("table", "file"),
    [
        ("id,recording_id,text\nu1,talk,Hello", "u1.wav"),
        ("id,recording_id,start,end,text\nu1,talk,1,2,Hello", "talk.wav"),
    ],
)
def test_a_recordings_id_names_the_file_only_beside_timings(table, file):
    assert Reading([file], {"m.csv": table}).texts == {file: "Hello"}


@pytest.mark.parametrize("speakers", [["spk1", "spk2", "spk3", "spk4"], ["0" * n for n in (1, 2, 3, 4, 5, 6, 6)]])
def test_speakers_with_few_clips_are_still_speakers(speakers):
    rows = "\n".join(f"{n}.wav|{speaker}|Hello there{' again' * n}." for n, speaker in enumerate(speakers))
    reading = Reading([f"{n}.wav" for n in range(len(speakers))], {"m.csv": rows})
    assert reading.column("speaker") == [(speaker,) for speaker in speakers]


def test_sentences_of_one_word_are_not_joined():
    assert len(timed({"talk.txt": "0\t0.5\tYes.\n0.7\t1.2\tNo.\n1.4\t2\tMaybe."})[0]) == 3


@pytest.mark.parametrize(
    ("first", "second", "colon"),
    [("Speaker one", "Speaker two", ": "), ("Old man", "Ann", ": "), ("小道", "阿明", "：")],
)
def test_names_that_look_like_clauses_are_speakers_where_they_take_turns(first: str, second: str, colon: str) -> None:
    names = [first, second] * 2
    reading = subtitled(*(f"{name}{colon}Yes." for name in names))
    assert reading.column("text", "speaker") == [("Yes.", name) for name in names]


def test_a_long_name_in_katakana_is_no_clause() -> None:
    reading = subtitled("アレクサンダー：はい", "マリア：いいえ")
    assert reading.column("text", "speaker") == [("はい", "アレクサンダー"), ("いいえ", "マリア")]


@pytest.mark.parametrize(
    ("written", "other", "read"),
    [
        ("Ann: Hi.\nBob: Hello.", "Bob: No.", ("Hi. Hello.", "")),
        ("ANN: Hi\nBOB: Hello", "BOB: No.", ("Hi Hello", "")),
        ("小红：你好。\n阿明：再见。", "阿明：不。", ("你好。再见。", "")),
        ("Ann: I told Bob: go.", "Bob: No.", ("I told Bob: go.", "Ann")),
        ("Ann: Hi. Listen: go.", "Bob: No.", ("Hi. Listen: go.", "Ann")),
    ],
)
def test_a_subtitle_with_two_known_speakers_has_neither(written: str, other: str, read: tuple[str, str]) -> None:
    assert subtitled(written, other).column("text", "speaker")[0] == read


@pytest.mark.parametrize("style", ["Off-screen", "Sub title"])
def test_a_voice_off_screen_is_no_sign(style: str) -> None:
    clips, reading = timed({"talk.ass": f"Dialogue: 0,0:00:01.00,0:00:02.00,{style},,0,0,0,,Hello."})
    assert (clips, reading.brief) == ([((1, 2), "Hello.", "")], [])


@pytest.mark.parametrize("space", ["\t", "\u00a0"])
def test_a_voice_tag_may_have_any_space(space: str) -> None:
    clips, _ = timed({"talk.vtt": f"WEBVTT\n\n00:01.000 --> 00:02.000\n<v{space}Ann>Hello."})
    assert clips == [((1, 2), "Hello.", "Ann")]


def test_a_short_textgrid_needs_no_final_line_break() -> None:
    head = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n4\n<exists>\n1\n"IntervalTier"\n"text"\n0\n4\n2\n'
    clips, reading = timed({"talk.TextGrid": head + '0\n2\n"Hello there."\n2\n4\n"Good night."'})
    assert (clips, reading.brief) == ([((0, 2), "Hello there.", ""), ((2, 4), "Good night.", "")], [])


def test_a_speaker_after_a_label_is_not_its_text() -> None:
    clips, _ = timed({"talk.txt": "0.0\t2.0\tHello there\tann\n2.0\t4.0\tGood night\tbob"})
    assert [text for _, text, _ in clips] == ["Hello there", "Good night"]


@pytest.mark.parametrize(
    "times", [("0\t2000", "2000\t4000", "4000\t"), ("0\t2000.0", "2000\t4000.0", "4000\t"), ("0\t2", "2\t4", "4\t")]
)
def test_a_tables_unit_follows_from_most_of_its_rows(times: tuple[str, ...]) -> None:
    clips, _ = timed({"talk.tsv": "start\tend\ttext\n" + "".join(f"{each}\tHello there.\n" for each in times)})
    assert [span for span, _, _ in clips] == [(0, 2), (2, 4), (4, None)]


def test_whole_seconds_under_whispers_header_stay_seconds() -> None:
    assert timed({"talk.tsv": "start\tend\ttext\n0\t4\tHello there."})[0] == [((0, 4), "Hello there.", "")]
