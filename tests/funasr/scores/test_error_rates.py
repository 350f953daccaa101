import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxtune.v1.clips_pb2 import Clip
from voxtune_funasr.scores.details import Heard, details_of
from voxtune_funasr.scores.error_rates import error_rates, headline
from voxtune_funasr.scores.normalising import normalise


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        (' The "lower-case",  i.e. THIS! ', "en", "the lower case i e this"),
        ("Don’t say (never) 5 mm.", "en", "do not say never 5 mm"),
        ("Well, um...", "en", "well"),
        ("1,000 or 2.5", "en", "1000 or 2.5"),
        ("7 Äpfel", "de", "7 äpfel"),
        ("cafe\u0301 co\u00adoperate", "fr", "café cooperate"),
        ("नमस्ते, दुनिया।", "hi", "नमस्ते दुनिया"),
        ("广州 市，ＡＩ 很好。", "zh", "广州市ai很好"),
    ],
)
def test_normalising_keeps_only_what_was_said(text, language, expected):
    assert normalise(text, language) == expected


@pytest.mark.parametrize(
    ("written", "spoken", "other", "language"),
    [
        ("1,000", "one thousand", "one", "en"),
        ("2.5 mg", "two point five mg", "two five mg", "en"),
        ("1", "One.", "none", "en"),
        ("4 2", "four two", "four", "en"),
        ("01", "zero one", "one", "en"),
        ("012", "零一二", "一二", "zh"),
        ("3个", "三个", "四个", "zh"),
        ("1,000元", "一千元", "一元", "zh"),
        ("2.5", "二点五", "二五", "zh"),
        ("2.000 Euro", "zweitausend Euro", "zwei Euro", "de"),
        ("2,5", "deux virgule cinq", "deux cinq", "fr"),
    ],
)
def test_a_number_is_the_same_in_figures_and_in_words(written, spoken, other, language):
    assert error_rates([written, spoken], [spoken, written], [language] * 2) == {"wer": 0, "cer": 0}
    assert error_rates([written], [other], [language])["wer"] > 0


@pytest.mark.parametrize("heard", ["four two six one", "4, 2, 6, 1.", "4261", "4-2-6-1"])
def test_a_slip_in_a_string_of_digits_is_one_error(heard):
    assert error_rates(["four two seven one"], [heard], ["en"])["wer"] == 1 / 4


def test_details_count_each_clips_errors_its_confusions_and_its_terms():
    rows = [
        ("Take ibuprofen daily.", "take i be profen daily"),
        ("Ibuprofen or folic acid", "I be profen or folic acid"),
        ("Then some ibuprofen", "some ibuprofen"),
    ]
    heard = [Heard(Clip(source=f"{n}.wav", text=said), text, "en") for n, (said, text) in enumerate(rows)]
    details = details_of(heard, ["Ibuprofen", "folic acid", "warfarin"])
    counts = [(each.word_count, each.substitutions, each.deletions, each.insertions) for each in details.clips]
    assert counts == [(3, 1, 0, 2), (4, 1, 0, 2), (3, 0, 1, 0)]
    assert [(c.said, c.heard, c.count) for c in details.confusions] == [
        ("ibuprofen", "i be profen", 2),
        ("then", "", 1),
    ]
    assert [(term.said, term.recognised) for term in details.terms] == [(3, 1), (1, 1), (0, 0)]


def test_errors_are_pooled_over_clips_and_not_averaged():
    rates = error_rates(["a b c d", "e"], ["a x c", "e"], ["en", "en"])
    assert rates == pytest.approx({"wer": 2 / 5, "cer": 3 / 8})


def test_an_empty_answer_is_all_deletions_and_a_long_one_can_pass_100_percent():
    assert error_rates(["go home"], [""], ["en"])["wer"] == 1
    assert error_rates(["go"], ["no no no"], ["en"])["wer"] == 3


def test_chinese_is_scored_by_character_however_it_is_spaced():
    assert error_rates(["广州 市 房地产"], ["广州是房地产。"], ["zh"]) == pytest.approx({"wer": 1 / 6, "cer": 1 / 6})


def test_the_headline_is_cer_where_most_text_has_no_spaces():
    assert headline(["こんにちは", "สวัสดี", "hello"]) == "cer"
    assert headline(["안녕 하세요", "hello", "你好"]) == "wer"


@given(st.lists(st.text(), min_size=1, max_size=3), st.sampled_from(["en", "zh", "de", "ar", "ru", "hi", ""]))
def test_any_text_scores_zero_against_itself(texts, language):
    assert error_rates(texts, texts, [language] * len(texts)) == {"wer": 0, "cer": 0}


def test_text_of_no_stated_language_is_english_despite_an_accent():
    assert error_rates(["The café sold 1,000 cups"], ["the cafe sold one thousand cups"], [""])["wer"] == 0
