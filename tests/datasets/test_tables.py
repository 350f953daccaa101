import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.datasets.reading import Reading
from voxtune.v1.clips_pb2 import PROBLEM_SEVERITY_NOTE
from voxtune_datasets.limits import Limits

AUDIO = ["wavs/a.wav", "wavs/b.wav", "wavs/c.wav"]
TEXTS = ["Well, it works; mostly.", "她说：你好。", "Ça va très bien"]
A, B, C = TEXTS
CLEAN = f"a|{A}\nb|{B}\nc|{C}\n"
HEADER = "audio_file|text\n"


def texts_of(table, name="metadata.csv"):
    reading = Reading(AUDIO, {name: table})
    assert [problem for problem in reading.problems if problem.severity != PROBLEM_SEVERITY_NOTE] == []
    return [reading.texts[path] for path in AUDIO]


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        HEADER + CLEAN,
        "\ufeff" + HEADER + CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        "\n \n" + CLEAN.replace("\n", "\n\n|\n"),
        "My recordings\n" + CLEAN,
        "My recordings|\nMade by: me|May\n" + HEADER + CLEAN,
        "# made by a script\n" + CLEAN,
        "AUDIO_FILE|TEXT\n" + CLEAN,
        " File Name | Transcript \n" + CLEAN.replace("|", " | "),
        CLEAN.replace("\n", "||\n"),
        CLEAN.replace("|", "\t"),
        CLEAN.replace("|", ";"),
        CLEAN.replace("|", ","),
        CLEAN.replace("|", " "),
        "sep=;\nfile;text\n" + CLEAN.replace("|", ";"),
        f'file_name,transcription\nwavs/a.wav,"{A}"\nwavs/b.wav,{B}\nwavs/c.wav,"Ça va\ntrès bien"\n',
        f'"a"|"{A}"\n"b"|"{B}"\n"c"|"{C}"\n',
        f"text|file\n{A}|a\n{B}|b\n{C}|c\n",
        f"{A}|a.wav\n{B}|b.wav\n{C}|c.wav\n",
        f"1|a.wav|{A}\n2|b.wav|{B}\n3|c.wav|{C}\n",
        f"{HEADER}a|{A}\n\ufeff{HEADER}b|{B}\nc|{C}\n",
        f"a|{A}|{A}\nb|{B}|{B}\nc|{C}|{C}\n",
        CLEAN.replace("Ça", "\x1b[1;32mÇa\x1b[0m"),
        CLEAN.replace("Ça", "C\u0327a").replace(" va", "\u00a0 va"),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_texts(table):
    assert texts_of(table) == TEXTS


@pytest.mark.parametrize("header", ["", HEADER])
@pytest.mark.parametrize(
    "texts",
    [
        ['"It opens here', "goes on", 'and closes."'],
        ['"Wholly in quotes."', '"Go," he said.', 'a 5" nail'],
        ["this | that", "x|y|z", "plain"],
        ["one | two", "three | four", "five | six"],
        ["007", "1.50", "NA"],
    ],
)
def test_quotes_pipes_and_numbers_in_the_text_stay_text(header, texts):
    assert texts_of(header + "".join(f"{name}|{text}\n" for name, text in zip("abc", texts, strict=True))) == texts


def test_ljspeech_gives_its_spoken_column():
    table = 'a|In 1455 he came|In fourteen fifty-five he came\nb|"up | down|"up | down\nc|Only raw|\n'
    assert texts_of(table) == ["In fourteen fifty-five he came", '"up | down', "Only raw"]


def test_a_gpt_sovits_list_keeps_speaker_and_language():
    table = '\u202a"D:\\voice\\wavs\\a.wav"|派蒙|ZH|你好|世界\n/data/b.wav|ann|JP|こんにちは\nc.wav|ann|en|Hi\n'
    reading = Reading(AUDIO, {"asr/slicer.list": table})
    assert reading.column("speaker", "language", "text") == [
        ("派蒙", "zh", "你好|世界"),
        ("ann", "ja", "こんにちは"),
        ("ann", "en", "Hi"),
    ]


def test_a_list_line_that_lacks_fields_is_not_read_as_a_speaker():
    reading = Reading(AUDIO, {"x.list": "a|ann|en|One\nb|Two\nc|ann|en|Three\n"})
    assert ("MALFORMED", "x.list", 2) in reading.brief
    assert reading.texts == {"wavs/a.wav": "One", "wavs/c.wav": "Three"}


@pytest.mark.parametrize("row", ["{name}|ann|{text}\n", "{name}|{text}|ann\n"])
def test_an_unnamed_speaker_column_is_told_from_the_text(row):
    table = "".join(row.format(name=name, text=text) for name, text in zip("abc", TEXTS, strict=True))
    assert Reading(AUDIO, {"train.txt": table}).column("speaker", "text") == [("ann", text) for text in TEXTS]


@pytest.mark.parametrize(
    ("table", "texts"),
    [
        ("a|ann|EN|\nb|ann|EN|\n", ["", ""]),
        ("a|One|en\nb|Two|en\n", ["One", "Two"]),
        ("a|en|One\nb|en|Two\n", ["One", "Two"]),
    ],
)
def test_a_language_column_is_not_taken_for_text(table, texts):
    assert Reading(AUDIO[:2], {"x.list": table}).column("language", "text") == [("en", text) for text in texts]


@pytest.mark.parametrize("table", ["", HEADER])
def test_a_table_without_rows_is_reported(table):
    assert Reading(AUDIO, {"m.csv": table}).brief == [("UNUSED", "m.csv", 0)]


@pytest.mark.parametrize(
    "table",
    [
        "a|one|ann\nb|two|bob\nc|six|cy\n",
        "Hi there|en|ann|a.wav\n",
        "Hi there|a.wav|ann\n",
        "a|1.5\nb|2.25\n",
        "a|ann|en|One|good\nb|ann|en|Two|noisy\nc|ann|en|Three|good\n",
    ],
)
def test_columns_that_cannot_be_told_apart_ask_for_a_header(table):
    reading = Reading(AUDIO, {"m.csv": table})
    assert reading.brief == [("AMBIGUOUS", "m.csv", 0)]
    assert "names the columns" in reading.problems[0].remedy


def test_common_voice_gives_its_validated_clips_once():
    header = "client_id\tpath\tsentence_id\tsentence\tup_votes\tlocale\n"
    a, b, c = (f'f00d\t{name}.mp3\t9\t"{name}" it is\t2\tzh-CN\n' for name in "abc")
    tables = {"validated.tsv": header + a + b, "train.tsv": header + a, "invalidated.tsv": header + c}
    reading = Reading([f"clips/{name}.mp3" for name in "abc"], tables)
    assert reading.column("speaker", "language", "text") == [("f00d", "zh", '"a" it is'), ("f00d", "zh", '"b" it is')]
    passed_over = [("UNUSED", f"{name}.tsv", 0) for name in ("invalidated", "train", "validated")]
    assert reading.brief == [("UNLISTED", "clips/c.mp3", 0), *passed_over]


def test_a_table_without_text_says_so_and_keeps_its_speakers():
    reading = Reading(AUDIO[:1], {"m.csv": "file_name,speaker,label\na.wav,ann,dog\n", "wavs/a.txt": "Woof"})
    assert reading.column("speaker", "text") == [("ann", "Woof")]
    assert reading.brief == [("EMPTY_TEXT", "m.csv", 0)]


def test_timings_may_have_decimal_commas_or_be_clock_times():
    reading = Reading(
        ["t.wav"], {"m.csv": "file;start;end;text\nt;1,5;2;One\nt;1:02.5;0:01:04;Two\nt;x;9;Three\nt;;9;Four\n"}
    )
    assert [(entry.span.start, entry.span.end) for entry in reading.entries] == [(1.5, 2), (62.5, 64)]
    assert reading.brief == [("MALFORMED", "m.csv", 4), ("MALFORMED", "m.csv", 5)]


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("1,002.5", 1002.5), ("1.002,5", 1002.5), ("1\u202f002,5", 1002.5), ("１．５", 1.5), ("1,002", 1.002)],
)
def test_numbers_may_be_written_as_a_spreadsheet_shows_them(written, seconds):
    (entry,) = Reading(["t.wav"], {"m.csv": f"file;start;channel;text\nt;{written};1.0;One\n"}).entries
    assert (entry.span.start, entry.channel) == (seconds, 1)


def test_each_bad_line_is_named_and_costs_only_itself():
    reading = Reading(AUDIO, {"m.csv": "a|One\n\nzz|Lost\nthe rest of a line\nb|\na|One\nc|Three\n"})
    assert reading.brief == [
        ("MALFORMED", "m.csv", 4),
        ("MISSING", "m.csv", 3),
        ("DUPLICATE", "m.csv", 6),
        ("EMPTY_TEXT", "m.csv", 5),
    ]
    assert list(reading.texts.values()) == ["One", "", "Three"]


def test_a_list_whose_audio_is_all_absent_says_so():
    assert Reading([], {"m.csv": "LJ1|One|One\nLJ2|Two|Two\n"}).brief == [("MISSING", "m.csv", n) for n in (1, 2)]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le", "shift_jis"])
def test_text_that_is_not_utf8_names_the_file_and_the_cause(encoding):
    reading = Reading(AUDIO, {"m.csv": "a|one\nb|中文\n".encode(encoding)})
    assert reading.brief == [("UNREADABLE", "m.csv", 0)]
    assert "not UTF-8" in reading.problems[0].message


@pytest.mark.parametrize("limits", [Limits(line_characters=20), Limits(transcript_bytes=30)])
def test_a_transcript_past_a_limit_is_refused(limits):
    assert Reading(AUDIO, {"m.csv": CLEAN}, limits).brief == [("OVER_LIMIT", "m.csv", 0)]


SENTENCES = st.text("ab ,;|\"'\t=é中", min_size=1).map(lambda text: " ".join(text.split())).filter(bool)


@given(st.lists(SENTENCES, min_size=3, max_size=3), st.sampled_from("|,;\t"), st.sampled_from([0, 1]))
def test_whatever_a_csv_writer_saves_is_read_back(texts, delimiter, quoting):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter, quoting=quoting).writerows(
        [("file", "text"), *zip(AUDIO, texts, strict=True)]
    )
    assert texts_of(table.getvalue()) == texts


@given(
    st.lists(st.sampled_from([*'ab1 |,;"\n\n\t{}[]:#', "a.wav", "text", "file", "en", "-->", "0:01"])).map("".join),
    st.sampled_from(["m.csv", "m.jsonl", "m.json", "a.srt", "a.vtt", "a.txt", "wav.scp", "text", "segments"]),
)
def test_no_transcript_loses_audio_without_a_word(content, name):
    reading = Reading(AUDIO, {"wav.scp": "1 a.wav"} | {name: content})
    assert len(reading.texts) == 3 or reading.problems


def test_a_paragraph_is_not_taken_for_a_speaker():
    reading = Reading(AUDIO[:1], {"m.csv": f"file|speaker|text\na|{'word ' * 50}|ann\na|ann|Hi\n"})
    assert reading.brief == [("OVER_LIMIT", "m.csv", 2)]
