import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from voxtune_f5.chunks import cross_faded, opening_apart, split_text


def test_a_text_is_cut_between_sentences_where_it_can_be():
    assert split_text("One, two. Three, four, five. Six.", 24) == ["One, two.", "Three, four, five. Six."]


def test_only_a_long_text_has_its_first_sentence_apart():
    opening, rest = "Oh. The ferry left at seven.", "It rained. We went below. Nobody spoke."
    assert opening_apart(f" {opening} {rest}", 60) == [opening, rest]
    assert opening_apart(f"{opening} {rest}", 80) == [f"{opening} {rest}"]


def test_a_number_is_not_cut_at_its_point():
    assert split_text("It is 3.14159 or so", 10) == ["It is", "3.14159 or", "so"]


def test_chinese_is_cut_at_its_own_punctuation():
    assert split_text("你好。今天很好，明天也好。", 16) == ["你好。", "今天很好，", "明天也好。"]


@given(st.text(alphabet="ab .,?”。好\U0001f600", max_size=200), st.integers(4, 40))
def test_any_text_fits_and_loses_nothing(text, most_bytes):
    chunks = opening_apart(text, most_bytes)
    assert all(0 < len(chunk.encode()) <= most_bytes for chunk in chunks)
    assert "".join(chunks).replace(" ", "") == text.replace(" ", "")


def test_one_wave_fades_into_the_next():
    waves = [np.full(5, 1, np.float32), np.full(5, 3, np.float32)]
    assert np.concatenate(list(cross_faded(waves, 3))).tolist() == [1, 1, 1, 2, 3, 3, 3]


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(0, 20))
def test_a_steady_level_stays_steady_through_any_joins(lengths, overlap):
    joined = np.concatenate(list(cross_faded((np.ones(length, np.float32) for length in lengths), overlap)))
    assert np.allclose(joined, 1)
    assert max(*lengths, sum(lengths) - overlap * (len(lengths) - 1)) <= len(joined) <= sum(lengths)
