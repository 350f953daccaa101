import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxtune.subtitles import display_width
from voxtune.v1.models_pb2 import Confusion
from voxtune_orchestrator.api.narration.checking import slips
from voxtune_orchestrator.api.narration.script import LONGEST, pieces_of


@pytest.mark.parametrize(
    "script",
    [
        "It was the best of times, it\nwas the worst. Dr. Manette woke at 3.15 p.m. and wept.",
        '"Is anybody there?" said the Traveller. Nobody came down to him.',
        "今天的天气真的是非常好啊。我们一起去公园里散步吧，\n好不好？",
    ],
)
def test_a_text_is_cut_between_its_two_sentences_and_nowhere_else(script):
    first, second = pieces_of(script)
    assert first.text.endswith(("worst.", "Traveller.", "好啊。"))
    assert "\n" not in first.text + second.text


def test_a_piece_knows_its_own_line_and_all_the_tags_before_it():
    pieces = pieces_of("[bob] [angry]: He spoke to the U.S. Senate in room No. 5 today.\nAnd then he went back\nhome.")
    assert [(each.text, each.line, each.tags) for each in pieces] == [
        ("He spoke to the U.S. Senate in room No. 5 today.", 1, ((1, "bob"), (1, "angry"))),
        ("And then he went back home.", 2, ()),
    ]


def test_short_sentences_stay_together_and_a_row_of_stars_is_a_pause():
    pieces = pieces_of("Yes. No. Well, perhaps it is so. Oh.\n\n* * *\n\n【小明：生气】好。")
    assert [(each.text, each.line, each.tags) for each in pieces] == [
        ("Yes. No. Well, perhaps it is so. Oh.", 1, ()),
        ("好。", 5, ((5, "小明：生气"),)),
    ]


@given(
    st.lists(st.sampled_from(["word", " ", ". ", ", ", "\n", "\n\n", "字", "。", "x" * 300, "…", "Mr. "]), max_size=300)
)
def test_every_letter_is_spoken_once_in_pieces_of_a_bounded_length(parts):
    pieces = pieces_of(script := "".join(parts))
    assert [c for piece in pieces for c in piece.text if c.isalnum()] == [c for c in script if c.isalnum()]
    assert all(display_width(piece.text) <= 2 * LONGEST for piece in pieces)


@pytest.mark.parametrize(
    ("said", "heard", "is_slip"),
    [
        ("printing", "", True),
        ("", "of the", True),
        ("天气", "", True),
        ("the only sense", "since", True),
        ("woodcutters", "wood cutters", False),
        ("ibuprofen", "i be profen", False),
        ("their", "there", False),
    ],
)
def test_a_lost_or_added_word_is_a_slip_and_a_misheard_one_is_not(said, heard, is_slip):
    assert bool(slips([Confusion(said=said, heard=heard)])) == is_slip
