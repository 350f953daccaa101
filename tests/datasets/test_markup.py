import pytest

from tests.datasets.forms import clock
from tests.datasets.reading import Reading
from tests.datasets.rig import prepared, wav
from voxtune.v1.clips_pb2 import PROBLEM_SEVERITY_ERROR, PROBLEM_SEVERITY_NOTE, PROBLEM_SEVERITY_WARNING


def listed(text, **options):
    reading = Reading(["a.wav"], {"m.csv": f"file|text\na.wav|{text}"}, **options)
    return reading.texts["a.wav"], [each.severity for each in reading.problems if "no transcript" not in each.message]


def subtitled(*texts):
    cues = (f"{clock(2 * n)} --> {clock(2 * n + 1)}\n{text}" for n, text in enumerate(texts))
    return Reading(["a.wav"], {"a.srt": "\n\n".join(cues)})


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("[00:01.000 --> 00:02.500] Hello there.", "Hello there."),
        ("Hello [00:15] there.", "Hello there."),
        ("<|en|><|0.00|> Hello there.<|2.00|>", "Hello there."),
        ('<speak>Hello <break time="1s"/> <b>th</b>ere.</speak>', "Hello there."),
        ("Tom &amp; Jerry&#39;s", "Tom & Jerry's"),
        ("HELLO <COMMA> THERE <PERIOD>", "HELLO, THERE."),
        ("so <unk> then [NOISE] we (laughs) left {cough}", "so then we left"),
        ("[door closes] Hello there.", "Hello there."),
        ("流(なが)し斬(ぎ)りが入る。", "流し斬りが入る。"),
        ("そうですね（笑）", "そうですね"),
        ("今天#1很好#3，走吧#4。", "今天很好，走吧。"),
    ],
)
def test_what_is_not_spoken_is_taken_out_with_a_note(written, spoken):
    text, severities = listed(written)
    assert (text, set(severities)) == (spoken, {PROBLEM_SEVERITY_NOTE})
    assert listed(written, keep_markup=True) == (written, [])


@pytest.mark.parametrize(
    "text",
    [
        "We meet at 10:30, or from 9:00 - 9:30.",
        "The printer (who had silence all about him in the shop) went on.",
        "If a < b and c > d, then 2 * 3 * 4 is 24.",
        "We are #1, and R&D is not.",
        "我买了一辆奥迪a4，排名#12。",
        "Ann: that is my name - really.",
        "(He said so himself.)",
        "The mp3 and the e4 are on route a1.",
    ],
)
def test_words_that_only_look_like_markup_stay(text):
    assert listed(text) == (text, [])


def test_an_editors_brackets_within_a_sentence_stay_with_a_warning():
    assert listed("Then he [Oswald] left.") == ("Then he [Oswald] left.", [PROBLEM_SEVERITY_WARNING])


@pytest.mark.parametrize("text", ["jin1 tian1 hen3 hao3", "{HH AH0 L OW1} there", "həlˈoʊ ðˈɛɹ"])
def test_sounds_in_the_place_of_words_are_never_the_text(text):
    assert listed(text) == ("", [PROBLEM_SEVERITY_ERROR])


def test_subtitles_lose_what_only_their_readers_need():
    reading = subtitled(
        "- Hello.\n- Hi, it is -5 out.",
        "♪ la la ♪",
        "(door slams)",
        "ANN: Go [softly] now.",
        "♪♪",
        ">> Yes (I do) think so.",
    )
    assert reading.column("text", "speaker") == [
        ("Hello. Hi, it is -5 out.", ""),
        ("la la", ""),
        ("Go now.", ""),
        ("Yes (I do) think so.", ""),
    ]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Ann Lee: Hello.", "Bob: Hi."], [("Hello.", "Ann Lee"), ("Hi.", "Bob")]),
        (["[SPEAKER_01]: Hello."], [("Hello.", "SPEAKER_01")]),
        (["Remember: it rains.", "Yes.", "No."], [("Remember: it rains.", ""), ("Yes.", ""), ("No.", "")]),
    ],
    ids=["zoom", "whisperx", "a colon"],
)
def test_a_name_before_every_subtitle_is_its_speaker(texts, expected):
    assert subtitled(*texts).column("text", "speaker") == expected


def test_an_export_keeps_the_markup_that_its_dataset_kept(tmp_path):
    files = {"a.wav": wav("a", 2), "m.csv": "file,text,recording_mark\na.wav,[laughs] Hello there.,rec-1"}
    assert [clip.text for clip in prepared(tmp_path, files).clips] == ["[laughs] Hello there."]
