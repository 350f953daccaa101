"""Layouts of public corpora and tools, each of which a plain reading gets wrong."""

import io
import json
import struct
import zipfile
import zlib

import pytest

from tests.datasets.forms import json_lines
from tests.datasets.reading import Reading
from tests.datasets.rig import prepared, wav
from voxtune.v1.clips_pb2 import PROBLEM_SEVERITY_NOTE, PROBLEM_SEVERITY_WARNING
from voxtune_datasets.transcripts.entry import Span

KETTLE, RAIN = "The kettle is on the stove.", "We walked home, and it rained."


def only_notes(reading):
    return all(problem.severity == PROBLEM_SEVERITY_NOTE for problem in reading.problems)


@pytest.mark.parametrize(
    ("text", "clips"),
    [
        (f"0.500000\t2.250000\t{KETTLE}\n", [(0.5, 1.75, KETTLE)]),
        (f"0,500000\t2,250000\t{KETTLE}\r\n\\\t100,0\t2000,0\r\n", [(0.5, 1.75, KETTLE)]),
        (f"0 16000 {KETTLE}\n", [(0, 2, KETTLE)]),
        (f"[00:00.000 --> 00:02.000]  {KETTLE}\n[00:02.000 --> 00:05.000]  {RAIN}", [(0, 2, KETTLE), (2, 3, RAIN)]),
        (f"[0.00s -> 2.00s] {KETTLE}", [(0, 2, KETTLE)]),
        (f"[ti:Song]\n[00:01.00]{KETTLE}\n[00:03.00]\n[00:04.00]{RAIN}", [(1, 2, KETTLE), (4, 2, RAIN)]),
        (f"1\n00:00:01,000 --> 00:00:03,000\n{KETTLE}\n", [(1, 2, KETTLE)]),
        (f"0:00\n{KETTLE}\n0:03\n{RAIN}", [(0, 6, f"{KETTLE} {RAIN}")]),
        ("10:30 suits me, and 2.5 3.5 too.", [(0, 6, "10:30 suits me, and 2.5 3.5 too.")]),
        ("1984 2001 were good years", [(0, 6, "1984 2001 were good years")]),
    ],
    ids=[
        "audacity",
        "audacity in german",
        "timit",
        "whisper",
        "faster-whisper",
        "lyrics",
        "srt",
        "youtube",
        "a time",
        "years",
    ],
)
def test_times_in_a_text_file_cut_the_recording_and_are_no_words(tmp_path, text, clips):
    made = prepared(tmp_path, {"talk.wav": wav("talk", 6), "talk.txt": text}).clips
    assert [(clip.start_seconds, clip.seconds, clip.text) for clip in made] == clips


def test_milliseconds_are_not_taken_for_timits_samples(tmp_path):
    files = {"a.wav": wav("a", 3), "a.txt": f"0 3000 {KETTLE}", "b.wav": wav("b", 3), "b.txt": RAIN}
    done = prepared(tmp_path, files)
    assert ([clip.text for clip in done.clips], done.brief) == ([RAIN], [("AMBIGUOUS", "a.txt", 0)])


@pytest.mark.parametrize(
    "files",
    [
        {"segments.csv": f"audio,begin_time,end_time,text\nt0.wav,3.0,5.0,{KETTLE}"},
        {"segments.tsv": f"file\tonset\toffset\ttext\nt0.wav\t3.0\t5.0\t{KETTLE}"},
        {"train.json": json.dumps({"audio": {"path": "x/t0.wav", "start_time": 3, "end_time": 5}, "sentence": KETTLE})},
        {
            "all.json": json.dumps(
                {"audios": [{"path": "t0.opus", "segments": [{"begin_time": 3, "end_time": 5, "text_tn": KETTLE}]}]}
            )
        },
    ],
    ids=["begin_time", "onset", "nested", "gigaspeech"],
)
def test_timings_under_other_names_are_used(files):
    reading = Reading(["t0.wav"], files)
    assert (reading.column("span", "text"), reading.problems) == ([(Span(3, 5), KETTLE)], [])


@pytest.mark.parametrize("name", ["cutFrom,cutEnd", "start_frame,end_frame", "from,to", "note,end"])
def test_timings_that_are_not_understood_are_a_warning_that_names_them(name):
    (problem,) = Reading(["t0.wav"], {"m.csv": f"audio,{name},text\nt0.wav,3,5,{KETTLE}"}).problems
    assert problem.severity == PROBLEM_SEVERITY_WARNING
    assert "may hold timings" in problem.message and name.replace(",", ", ") in problem.message


TEXTS = [KETTLE, RAIN, "Nobody opened the green door.", "Please bring two cups and a spoon."]
VARIED = ["word " * count for count in (1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6)]


@pytest.mark.parametrize(
    ("texts", "third", "are_speakers"),
    [
        (TEXTS, [27, 30, 29, 34], False),
        (TEXTS[:2], [27, 30], False),
        (TEXTS[:2], [2.5, 3.1], False),
        (TEXTS, ["utt1", "utt2", "utt3", "utt4"], False),
        (VARIED, [len(text.split()) for text in VARIED], False),
        (TEXTS, [0, 1, 0, 1], True),
        (VARIED, [3, 1, 6, 2, 5, 4] * 2, True),
    ],
    ids=["lengths", "two lengths", "seconds", "ids", "counts of words", "two speakers", "six speakers"],
)
def test_a_guessed_column_of_speakers_must_look_like_one(texts, third, are_speakers):
    rows = [f"{n}.wav|{text.strip()}|{value}" for n, (text, value) in enumerate(zip(texts, third, strict=True))]
    reading = Reading([f"{n}.wav" for n in range(len(rows))], {"ann-metadata.txt": "\n".join(rows)})

    expected = [(text.strip(), str(value) * are_speakers) for text, value in zip(texts, third, strict=True)]
    assert sorted(reading.column("text", "speaker")) == sorted(expected)
    assert reading.brief == [("UNUSED", "ann-metadata.txt", 0)] * (not are_speakers)


@pytest.mark.parametrize("second", ["clean/{}.wav", "feats/{}.npy", "00:00:0{}"])
def test_paths_and_times_are_not_guessed_to_be_the_text(second):
    reading = Reading(["a1.wav", "a2.wav"], {"pairs.csv": "\n".join(f"a{n}.wav|{second.format(n)}" for n in (1, 2))})
    assert (set(reading.texts.values()), reading.brief) == ({None}, [("AMBIGUOUS", "pairs.csv", 0)])


@pytest.mark.parametrize(
    "text",
    [
        "a.wav\t今 jin1 天 tian1 很 hen3 好 hao3\nb.wav\t我 wo3 们 men5 走 zou3 吧 ba5",
        "a\t今天#1很好#4\n\tjin1 tian1 hen3 hao3\nb\t我们#1走吧#4\n\two3 men5 zou3 ba5",
    ],
    ids=["aishell-3", "baker"],
)
def test_pinyin_and_prosody_marks_are_left_out_with_a_note(text):
    reading = Reading(["wav/a.wav", "wav/b.wav"], {"content.txt": text})
    assert list(reading.texts.values()) == ["今天很好", "我们走吧"]
    assert only_notes(reading) and {kind for kind, *_ in reading.brief} == {"MARKUP"}


def test_captions_of_sounds_and_speakers_are_left_out_with_a_note():
    srt = f"1\n00:00:00,500 --> 00:00:02,500\n[Ann] {KETTLE}\n\n2\n00:00:03,000 --> 00:00:05,000\n[door closes]\n"
    reading = Reading(["talk.wav"], {"talk.srt": srt})
    assert (reading.column("span", "text"), reading.brief) == ([(Span(0.5, 2.5), KETTLE)], [("MARKUP", "talk.srt", 2)])
    assert (
        only_notes(reading)
        and '2 texts had captions of sounds or speakers, such as "[Ann]"' in reading.problems[0].message
    )


def test_the_answer_is_the_text_and_other_keys_are_named():
    record = {"audio_filepath": "/a/t0.wav", "duration": 2, "answer": KETTLE, "taskname": "asr", "pnc": "yes"}
    reading = Reading(["t0.wav"], {"manifest.json": json.dumps(record)})
    assert (reading.texts, only_notes(reading)) == ({"t0.wav": KETTLE}, True)
    assert reading.problems[0].message == "These keys were not used: taskname, pnc."


@pytest.mark.parametrize(
    "files", [{"m.jsonl": '{"audio": "t0.wav", "spoken": "Hi.", "x": 1}'}, {"m.csv": "audio,spoken,x\nt0.wav,Hi.,1"}]
)
def test_text_under_an_unknown_name_is_a_warning_that_names_it(files):
    (problem,) = Reading(["t0.wav"], files).problems
    assert problem.severity == PROBLEM_SEVERITY_WARNING
    assert "holds text" in problem.message and "not used: spoken, x." in problem.message


def test_languages_by_name_get_their_codes_and_an_unknown_one_is_a_warning():
    rows = [f"{n}.wav|Hallo.|{name}" for n, name in enumerate(["Dutch", "Turkish", "deu", "Elvish-ish"])]
    reading = Reading([f"{n}.wav" for n in range(4)], {"m.csv": "\n".join(["file|text|language", *rows])})
    assert reading.column("language")[:3] == [("nl",), ("tr",), ("de",)]
    assert reading.brief == [("UNKNOWN_LANGUAGE", "m.csv", 5)]


@pytest.mark.parametrize(
    "files",
    [
        {"txt/p901/p901_001.txt": KETTLE, "txt/p901/p901_002.txt": RAIN},
        {"m.csv": f"p901_001|{KETTLE}\np901_002|{RAIN}"},
    ],
    ids=["vctk", "a list"],
)
def test_each_microphones_file_gets_its_sentence_and_both_count_as_one_recording(files):
    reading = Reading([f"wav48/p901/p901_00{n}_mic{m}.flac" for n in (1, 2) for m in (1, 2)], files)
    assert (list(reading.texts.values()), reading.problems) == ([KETTLE, KETTLE, RAIN, RAIN], [])
    first, second, third, _ = (entry.recording for entry in reading.entries)
    assert first == second != third


def test_a_colon_may_follow_the_id():
    text = (
        "BASIC_0000:今日はいい天気です。\nBASIC_0001:朝は7:30に起きます。\nBASIC_0002:えっ嘘でしょ。,エッウソデショ。"
    )
    reading = Reading([f"wav/BASIC_000{n}.wav" for n in range(3)], {"transcript_utf8.txt": text})
    assert list(reading.texts.values()) == ["今日はいい天気です。", "朝は7:30に起きます。", "えっ嘘でしょ。"]


def test_lhotses_recording_id_names_the_file_and_its_id_does_not():
    rows = [
        {"id": f"talk-{n}", "recording_id": "talk", "start": start, "duration": 2.0, "channel": 0, "text": text}
        for n, (start, text) in enumerate([(0.5, KETTLE), (3.0, RAIN)])
    ]
    reading = Reading(["talk.wav"], {"supervisions.jsonl": json_lines(rows)})
    assert reading.column("span", "text") == [(Span(0.5, 2.5), KETTLE), (Span(3, 5), RAIN)]
    assert only_notes(reading)


def test_libritts_gives_its_normalised_texts_and_no_error():
    ids, raw, spoken = [f"19_198_00000{n}" for n in range(3)], "Mr. Gray had 2 cups.", "mister Gray had two cups."
    files = {f"19/{name}.original.txt": raw for name in ids} | {f"19/{name}.normalized.txt": spoken for name in ids}
    files["19/19_198.trans.tsv"] = "\n".join(f"{name}\t{raw}\t{spoken}" for name in ids)
    files["19/19_198.book.tsv"] = "\n".join(f"{name}\t{raw}\t{spoken}\ttrue\t10.5" for name in ids)

    reading = Reading([f"19/{name}.wav" for name in ids], files)
    assert (list(reading.texts.values()), only_notes(reading), len(reading.problems)) == ([spoken] * 3, True, 2)


@pytest.mark.parametrize(("renamed", "source"), [(False, "v.zip/语音一.wav"), (True, "v.zip/%D3%EF%D2%F4һ.wav")])
def test_a_zips_unicode_path_field_gives_the_name_unless_it_is_stale(tmp_path, renamed, source):
    stored, packed = "语音一.wav".encode("gbk"), io.BytesIO()
    field = struct.pack("<BL", 1, zlib.crc32(b"other" if renamed else stored)) + "语音一.wav".encode()
    member = zipfile.ZipInfo("?" * len(stored))
    member.extra = struct.pack("<HH", 0x7075, len(field)) + field
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(member, wav("one", 2))
        archive.writestr("v.list", "语音一.wav|ann|ZH|今天天气很好。")

    (clip,) = prepared(tmp_path, {"v.zip": packed.getvalue().replace(b"?" * len(stored), stored)}).clips
    assert (clip.source, clip.text) == (source, "" if renamed else "今天天气很好。")


@pytest.mark.parametrize(
    "files",
    [
        {"transcripts.txt": f"one {KETTLE}\ntwo {RAIN}"},
        {"all.tsv": f"one\t{KETTLE}"},
        {"Labels 1.txt": f"0.5\t2.0\t{KETTLE}"},
        {"other.json": json.dumps({"segments": [{"start": 0, "end": 1, "text": KETTLE}]})},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_transcript_that_matches_no_audio_is_a_warning(files):
    reading = Reading(["wavs/a.wav"], files | {"README.txt": "Hello.", "config.json": '{"rate": 16000}'})
    assert [each.file for each in reading.problems if each.severity != PROBLEM_SEVERITY_NOTE] == list(files)
