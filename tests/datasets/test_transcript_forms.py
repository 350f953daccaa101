import json

import pytest

from tests.datasets.reading import Reading
from voxtune.errors import InvalidInput
from voxtune_datasets.transcripts.entry import Span


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_kaldi_tables_are_joined_by_id():
    reading = Reading(
        ["audio/my call.wav"],
        {
            "data/wav.scp": "r1 /corpus/audio/my call.wav\n",
            "data/segments": "u1 r1 0.5 2 1\nu2\tr1\t2.5\t-1\nu3 r9 0 1\nu4 r1 3\n",
            "data/text": "u2 the  rest\nu1 hello there\nu7 lost\n",
            "data/utt2spk": "u1 ann\nu2 bob\n",
            "data/spk2utt": "ann u1\nbob u2\n",
        },
    )
    assert reading.column("text", "span", "channel", "speaker") == [
        ("hello there", Span(0.5, 2), 1, "ann"),
        ("the rest", Span(2.5, None), None, "bob"),
    ]
    assert reading.brief == [
        ("MALFORMED", "data/segments", 4),
        ("MISSING", "data/segments", 3),
        ("MISSING", "data/text", 3),
    ]


def test_sensevoice_tag_files_are_kept():
    files = {"wav.scp": "u a.wav", "text.txt": "u 你好", "text_language.txt": "u <|yue|>", "emo.txt": "u <|SAD|>"}
    reading = Reading(["a.wav"], {f"train_{name}": text for name, text in files.items()})
    assert reading.column("text", "language", "tags") == [("你好", "yue", (("emotion", "SAD"),))]
    assert reading.brief == []


def test_a_piped_command_is_refused_and_not_run(tmp_path):
    scp = f"u1 touch {tmp_path}/ran; cat a.wav |\nu2 b.wav\n"
    reading = Reading(["a.wav", "b.wav"], {"wav.scp": scp, "text": "u1 one\nu2 two\n"})
    assert reading.texts == {"b.wav": "two"}
    assert reading.brief[0] == ("REFUSED", "wav.scp", 1)
    assert not (tmp_path / "ran").exists()


def test_a_kaldi_id_with_two_texts_is_not_guessed():
    reading = Reading(["a.wav"], {"wav.scp": "u a.wav", "text": "u one\nu two\n"})
    assert reading.texts == {"a.wav": ""}
    assert reading.brief[0] == ("AMBIGUOUS", "text", 2)


def test_funasr_lines_keep_their_tags_and_no_stated_length():
    record = {"key": "k", "source": "/cpfs/a.wav", "source_len": 1, "target": "Hi.", "text_language": "<|en|>"}
    tags = {"emo_target": "<|HAPPY|>", "event_target": "<|Speech|>", "with_or_wo_itn": "<|withitn|>"}
    assert Reading(["a.wav"], {"train.jsonl": jsonl(record | tags)}).column("text", "language", "span", "tags") == [
        ("Hi.", "en", None, (("emotion", "HAPPY"), ("event", "Speech"), ("style", "withitn")))
    ]


def test_a_nano_conversation_gives_its_audio_and_answer():
    messages = [
        {"role": "system", "content": "You are a helpful assistant."},
        {"role": "user", "content": "语音转写：<|startofspeech|>!/data/a.wav<|endofspeech|>"},
        {"role": "assistant", "content": "你好"},
    ]
    assert Reading(["a.wav"], {"t.jsonl": jsonl({"messages": messages, "speech_length": 9})}).texts == {"a.wav": "你好"}


@pytest.mark.parametrize("dump", [lambda records: jsonl(*records), json.dumps, lambda r: json.dumps(r, indent=2)])
def test_nemo_offsets_are_spans_and_a_bare_duration_is_not(dump):
    records = [
        {"audio_filepath": "a.wav", "duration": 99, "text": 7, "speaker": 12},
        {"audio_filepath": "b.wav", "offset": 1.5, "duration": 2, "text": "two", "channel_selector": 1},
    ]
    assert Reading(["a.wav", "b.wav"], {"manifest.json": dump(records)}).column(
        "text", "span", "channel", "speaker"
    ) == [
        ("7", None, None, "12"),
        ("two", Span(1.5, 3.5), 1, ""),
    ]


def test_a_bad_json_line_costs_only_itself():
    lines = ['{"file_name": "a.wav", "text": "cut', "", '{"text": "x"}', '{"file_name": "b.wav", "text": "two"}']
    reading = Reading(["b.wav"], {"metadata.jsonl": "\n".join(lines), "config.json": '{"name": "run", "text": "x"}'})
    assert reading.texts == {"b.wav": "two"}
    assert reading.brief == [
        ("MALFORMED", "metadata.jsonl", 1),
        ("MALFORMED", "metadata.jsonl", 3),
        ("UNUSED", "config.json", 0),
    ]


def test_text_files_go_with_the_audio_of_their_name():
    texts = {"s/a.txt": "\ufeffOne,\r\nand | more\r\n", "s/B.LAB": "two", "txt/c.wav.txt": "three", "s/gone.txt": "x"}
    reading = Reading(["s/a.wav", "s/b.flac", "wav/c.wav", "s/d.wav"], texts | {"s/README.txt": "About a.wav"})
    assert reading.texts == {"s/a.wav": "One, and | more", "s/b.flac": "two", "s/d.wav": None, "wav/c.wav": "three"}
    assert reading.brief == [("MISSING", "s/gone.txt", 0), ("EMPTY_TEXT", "s/d.wav", 0), ("UNUSED", "s/README.txt", 0)]


def test_phone_timings_are_not_taken_for_a_transcript():
    assert Reading(["a.wav"], {"a.lab": "0 1200 sil\n1200 3400 a\n"}).brief == [("MALFORMED", "a.lab", 0)]


SRT = """1
00:00:01,000 --> 00:00:02,500
<i>Two</i> lines,
{\\an8}1 < 2

2
00:00:03,000 --> 00:00:04,000
1984

3
01:00:00,250 --> 01:00:01,000
你好，
世界
"""
VTT = """WEBVTT - a talk

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.500 align:start
<c.loud>Two</c> lines,
1 &lt; 2

NOTE this is
no speech

00:03.000 --> 00:04.000
1984

01:00:00.250 --> 01:00:01.000
你好，世界
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.srt", SRT), ("t.srt", SRT.replace("\n\n", "\n")), ("t.srt", SRT.replace("\n", "\r\r\n")), ("t.vtt", VTT)],
)
def test_subtitles_give_timings_and_plain_text(name, content):
    assert Reading(["t.mp4"], {name: content}).column("span", "text") == [
        (Span(1, 2.5), "Two lines, 1 < 2"),
        (Span(3, 4), "1984"),
        (Span(3600.25, 3601), "你好，世界"),
    ]


def test_scrolling_captions_say_each_line_once():
    cues = [
        "00:00.000 --> 00:02.000\n<v Ann>so<00:00:01.000><c> then</c>",
        "00:02.000 --> 00:02.010\nso then",
        "00:02.010 --> 00:04.000\nso then\nwe<00:00:03.000><c> left</c>",
    ]
    reading = Reading(["t.webm"], {"t.en-US.vtt": "WEBVTT\n\n" + "\n\n".join(cues)})
    assert reading.column("text", "speaker", "language") == [("so then", "Ann", "en"), ("we left", "", "en")]


def test_a_subtitle_that_ends_before_it_starts_is_named():
    reading = Reading(["t.wav"], {"t.srt": SRT.replace("00:00:04,000", "00:00:02,000")})
    assert (len(reading.entries), reading.brief) == (2, [("MALFORMED", "t.srt", 7)])


def test_timings_are_preferred_to_plain_text():
    reading = Reading(["t.wav"], {"t.txt": "all of it", "t.vtt": VTT, "t.srt": SRT})
    assert {entry.location.file for entry in reading.entries} == {"t.srt"}
    assert reading.brief == [("UNUSED", "t.txt", 0), ("UNUSED", "t.vtt", 0)]


def test_subtitles_in_two_languages_need_the_language_option():
    files = {"t.en.srt": SRT, "t.fr.srt": SRT}
    assert Reading(["t.wav"], files).brief == [("AMBIGUOUS", "t.wav", 0)]
    assert {entry.location.file for entry in Reading(["t.wav"], files, language="fr").entries} == {"t.fr.srt"}


def test_naming_a_transcript_leaves_out_the_others_and_their_audio():
    files = {"train.csv": "a|one", "test.csv": "b|two"}
    assert Reading(["x/a.wav", "y/b.wav"], files, transcript_files=["test.csv"]).texts == {"y/b.wav": "two"}
    with pytest.raises(InvalidInput, match=r"dev\.csv"):
        Reading(["a.wav"], files, transcript_files=["dev.csv"])


def test_options_fill_in_only_what_transcripts_leave_open():
    audio, files = ["x/a.wav", "bob/b.wav", "c.wav"], {"m.list": "a|ann|zh|一"}
    reading = Reading(audio, files, language="en", speaker="me", speakers_from_folders=True)
    assert reading.column("speaker", "language") == [("bob", "en"), ("me", "en"), ("ann", "zh")]
