"""What is done about a model's typical mistakes."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import recordings
from voxtune.v1.models_pb2 import TranscribeRequest
from voxtune_common.corpus.text import WORD
from voxtune_funasr.scores.loops import kept_length
from voxtune_funasr.transcription.reading import Reading, Token, Word, spread_words, timed_words
from voxtune_funasr.transcription.seams import mended
from voxtune_funasr.transcription.transcriber import Transcriber
from voxtune_funasr.transcription.windows import Limits, Window


def window(seconds, heard=None, pause=0.1, silent=(0, 0)):
    frames = np.arange(int((heard or seconds) / 0.032)) * 0.032
    speech = (frames < silent[0]) | (frames >= silent[1])
    return Window(0, seconds, np.zeros(len(frames) * 512, np.float32), speech, pause)


@pytest.mark.parametrize(
    ("text", "seconds", "overran", "kept"),
    [
        ("So I said" + " no," * 100, 30, True, "So I said no,"),
        ("It was" + " the end of it." * 30, 3, False, "It was the end of it."),
        ("zero " * 12 + "one", 6, False, "zero " * 12 + "one"),
        ("He talked on and on without an end", 1, True, "He talked on and on without an end"),
    ],
)
def test_a_repetition_is_cut_only_where_it_cannot_have_been_said(text, seconds, overran, kept):
    assert text[: kept_length(text, seconds, overran)] == kept


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (
            "We went down to the sea again.",
            "To the sea again, at last.",
            ("We went down", "to the sea again, at last."),
        ),
        ("We went home. Then it rained.", "then it rained all day.", ("We went home.", "Then it rained all day.")),
        ("For us it all may be.", "Maybe so.", ("For us it all", "maybe so.")),
        ("Comment ça va bien ? Très bien", "Très bien merci", ("Comment ça va bien ?", "Très bien merci")),
        ("one one one one one one", "one one one two", ("one one one one", "one one one two")),
    ],
)
def test_the_words_after_a_cut_settle_its_punctuation_and_come_once(first, second, expected):
    heard = window(4, heard=6)
    own, following = mended(heard, Reading(first, align=lambda: spread_words(first, heard)), Reading(second))
    assert (own.text, following.text) == expected


def test_words_before_a_cut_stay_although_the_next_window_begins_with_the_same():
    first = "That was one of the best days of my life."
    reading = Reading(first, align=lambda: spread_words(first, window(4)))
    assert mended(window(4, heard=6, pause=1), reading, Reading("One of the reasons was this."))[0].text == first


def test_without_looking_ahead_a_full_stop_stays_only_at_a_pause():
    texts = [mended(window(4, pause=pause), Reading("We went."), Reading("On."))[0].text for pause in (0.1, 0.6)]
    assert texts == ["We went", "We went."]


def test_a_word_does_not_take_the_pause_before_it():
    pieces = ["Hel", "lo,", " wor", "ld"]
    tokens = [Token(n, *span, 0.5) for n, span in enumerate([(0, 0.2), (0.2, 0.5), (0.5, 1.8), (1.8, 2)])]
    words = timed_words(tokens, lambda ids: "".join(pieces[n] for n in ids), window(2, silent=(0.55, 1.5)))
    assert [word.text for word in words] == ["Hello,", " world"]
    assert [time for word in words for time in (word.start, word.end)] == pytest.approx([0, 0.5, 1.5, 2], abs=0.04)


@given(st.text(st.sampled_from("ab 1_,.“”'你好。「」กั"), max_size=12).map(str.strip))
def test_a_texts_words_make_it_up_again(text):
    assert "".join(WORD.findall(text)) == text


class Halting(Transcriber):
    """Hears a word in each second, and passes over those after the sixteenth."""

    def limits(self, request):
        return Limits(20, 20, look_ahead=2)

    def reader(self, request):
        return self

    def read(self, windows):
        return [self._reading(each) for each in windows]

    def _reading(self, window):
        seconds = range(math.ceil(window.start), math.ceil(window.start + window.heard_seconds))[:16]
        words = [Word(f" word{at}", at - window.start, at - window.start + 0.9) for at in seconds]
        return Reading("".join(word.text for word in words).strip(), align=lambda: words)


def test_speech_that_the_model_passed_over_before_a_cut_is_read_again(speech):
    samples = recordings.reading(speech, 1, 5, pause=0.2).samples[: 30 * 16000]
    segments = Halting(smoke=False).segments([samples], TranscribeRequest())
    assert " ".join(each.text for each in segments).split()[:24] == [f"word{at}" for at in range(24)]
