import csv
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.mixtures import conversation, lj, lj_texts, stranger
from tests.cleaner.rig import cleaned, flags
from tests.datasets.rig import prepared
from voxtune_cleaner.texts.checking import WRONG_SHARE, difference
from voxtune_cleaner.texts.matching import Heard, match
from voxtune_common.audio import encode_wav
from voxtune_common.corpus.text import WORD
from voxtune_datasets.limits import Limits
from voxtune_funasr.scores.alignment import aligned

FIRST, SECOND = "The boat left the harbour before dawn that day.", "Nobody on the quay had seen it go at all."


def divided(text, *clips):
    """Each clip's text, the heard words that the text lacks, and the text that was not spoken."""
    heard = [Heard(word, number) for number, clip in enumerate(clips) for word in WORD.findall(f" {clip}")]
    found = match(text, heard)
    pairs = list(zip(heard, found.texts, strict=True))
    texts = ["".join(own or "" for word, own in pairs if word.clip == number).strip() for number in range(len(clips))]
    return texts, "".join(word.text for word, own in pairs if own is None).strip(), [each for _, each in found.unspoken]


@pytest.mark.parametrize(
    "clips",
    [
        (FIRST.lower(), SECOND.upper()),
        ("The boat left the harbor before dawn that they", "No buddy on the key had seen it go at all"),
        ("The boat left the harbour before dawn that", "on the quay had seen it go at all, you"),
        ("A goat left the harbour before dawn that day.", "Nobody on the quay had seen it go a tall."),
    ],
)
def test_misheard_words_still_go_to_their_clips(clips):
    assert divided(f"{FIRST} {SECOND}", *clips) == ([FIRST, SECOND], "", [])


def test_numbers_in_figures_are_no_gap():
    text = f"{FIRST} It was in fourteen sixty-two."
    assert divided(text, FIRST, "It was in 1462") == ([FIRST, "It was in fourteen sixty-two."], "", [])


def test_what_is_only_spoken_and_what_is_only_written_are_left_out():
    preface, opening = (
        "To the memory of one who never saw the sea.",
        "This recording is in the public domain, read by a volunteer.",
    )
    found = divided(f"{preface} {FIRST} Part II. {SECOND}", f"{opening} {FIRST}", SECOND)
    assert found == ([FIRST, SECOND], opening, [preface, "Part II."])


@pytest.mark.parametrize(
    ("first", "second", "heard"),
    [
        ("今天早上天气很好，", "我们一起去公园散步。", ("今天早上天气很号", "我门一起去公园散步")),
        (
            "Où est passée l’élève de première ?",
            " « Elle est déjà partie », dit-il.",
            ("ou est passé l'eleve de premiere", "elle est déjà parti, dit-il"),
        ),
        ("आज सुबह मौसम बहुत अच्छा था।", " हम सब बाग़ में टहलने गए।", ("आज सुबह मौसम बहुत अच्छा", "हम सब बाग में टहलने गये")),
    ],
)
def test_any_script_is_divided(first, second, heard):
    assert divided(first + second, *heard) == ([first, second.strip()], "", [])


@given(st.integers(0, 10**6))
def test_no_word_is_lost_doubled_or_moved_whatever_is_heard(seed):
    draw = random.Random(seed)
    vocabulary = [
        "".join(draw.choices("abcdefg", k=draw.randint(1, 7))) + draw.choice(["", "", "."]) for _ in range(40)
    ]
    words = draw.choices(vocabulary, k=draw.randint(1, 80))
    heard = [each for word in words for each in draw.choices([[word], [], draw.choices(vocabulary, k=3)], [6, 1, 1])[0]]
    found = match(" ".join(words), [Heard(f" {word}", place // 7) for place, word in enumerate(heard)])
    placed = "".join(filter(None, found.texts)).split()
    assert sorted([*placed, *(word for _, text in found.unspoken for word in text.split())]) == sorted(words)
    remaining = iter(words)
    assert all(word in remaining for word in placed)


@pytest.mark.parametrize(
    ("heard", "wrong"),
    [
        ("the boat left the harbor before dawn that they", False),
        (SECOND, True),
        ("The boat left the", True),
        ("", True),
    ],
)
def test_a_text_differs_by_its_letters(heard, wrong):
    assert (difference(aligned(FIRST, heard, "en").reading).share > WRONG_SHARE) == wrong


@pytest.mark.slow
@pytest.mark.parametrize("clip_seconds", [20, 300], ids=["too long for a clip", "one clip"])
def test_an_audiobook_becomes_aligned_clips(speech, tmp_path, clip_seconds):
    texts, unspoken = lj_texts(speech)[3:8], "The editors thank the libraries that lent their volumes."
    turns = [("extra", stranger(speech, 16_000)), *((str(n), lj(speech, n, 16_000)) for n in range(4, 9))]
    book = conversation(turns, 16_000, (0.3, 0))
    files = {"book.wav": encode_wav(book.samples, 16_000), "book.txt": "\r\n".join([*texts[:2], unspoken, *texts[2:]])}
    parent = prepared(tmp_path, files, Limits(clip_seconds=clip_seconds))
    assert parent.summary.unaligned_text_count == (clip_seconds == 20)
    result = cleaned(parent, transcriber="whisper-tiny", find_speakers=False)

    assert " ".join(clip.text for clip in result.clips) == " ".join(texts)
    assert all(book.is_pause(at) for c in result.clips for at in (c.start_seconds, c.start_seconds + c.seconds))
    kept = book.shares([(clip.start_seconds, clip.seconds) for clip in result.clips])
    assert (kept.pop("extra") < 0.01, min(kept.values()) > 0.98) == (True, True)
    assert [kind for kind, *_ in result.brief] == ["UNSPOKEN_TEXT", "UNWRITTEN_SPEECH"]
    assert unspoken in result.problems[-2].message
    assert "great sorrow" in result.problems[-1].message


@pytest.mark.slow
def test_wrong_transcripts_are_dropped_with_what_was_heard(speech, tmp_path):
    with (speech / "digits/test/metadata.csv").open() as table:
        rows = dict(list(csv.reader(table, delimiter="|"))[::3])
    wrong = {name: "nine" if rows[name] != "nine" else "one" for name in list(rows)[3::10]}
    files = {name: (speech / "digits/test" / name).read_bytes() for name in rows}
    lines = {"lj.wav": lj_texts(speech)[7], "lj-wrong.wav": "This is some other sentence altogether."}
    files |= {name: encode_wav(lj(speech, n, 16_000), 16_000) for name, n in (("lj.wav", 8), ("lj-wrong.wav", 4))}
    files["metadata.csv"] = "\n".join(map("|".join, (rows | wrong | lines).items()))
    result = cleaned(
        prepared(tmp_path, files, language="en"), transcriber="whisper-tiny", check_text=True, find_speakers=False
    )

    dropped = {clip.source: clip for clip in result.dropped}
    assert {*wrong, "lj-wrong.wav"} <= set(dropped)
    assert len(dropped) <= len(wrong) + 3
    assert (flags(dropped["lj-wrong.wav"]), "block books" in dropped["lj-wrong.wav"].flags[0].heard) == (
        ["wrong_text"],
        True,
    )
