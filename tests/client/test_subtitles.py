import re
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from voxtune.subtitles import Cue, cues, srt, vtt
from voxtune.v1.models_pb2 import TranscriptSegment


def spoken(texts, pauses=(), language="en"):
    segment, at = TranscriptSegment(text="".join(texts), language=language), 0
    for text, pause in zip(texts, pauses or [0] * len(texts), strict=True):
        segment.words.add(text=text, start_seconds=at + pause, end_seconds=(at := at + pause + 0.3))
    return segment


def test_cues_and_lines_are_cut_at_phrases():
    text = "We met Dr. Jones at the old harbour, where the boats lay still. She had waited for us since early morning."
    assert [list(cue.lines) for cue in cues([spoken(re.findall(r"\s*\S+", text))])] == [
        ["We met Dr. Jones at the old harbour,", "where the boats lay still."],
        ["She had waited for us since early morning."],
    ]


@given(
    st.lists(st.tuples(st.sampled_from([" a", " word,", " end.", "你", " " + "x" * 70]), st.floats(0, 2)), max_size=60)
)
def test_any_words_give_cues_that_fit_and_lose_nothing(words):
    segment = spoken([text for text, _ in words], [pause for _, pause in words])
    made = cues([segment])
    assert "".join(line for cue in made for line in cue.lines).replace(" ", "") == segment.text.replace(" ", "")
    assert all(len(cue.lines) <= 2 and max(map(len, cue.lines)) <= 42 for cue in made)
    assert all(0 < cue.end_seconds - cue.start_seconds <= 7.001 for cue in made)
    assert all(first.end_seconds <= second.start_seconds for first, second in pairwise(made))


def test_a_segment_without_word_times_is_spread_over_its_length():
    (cue,) = cues([TranscriptSegment(start_seconds=2, end_seconds=4, text="Good\n\nmorning.")])
    assert (cue.start_seconds, round(cue.end_seconds, 3), cue.lines) == (2, 4.3, ["Good morning."])


def test_text_stays_text_in_both_formats():
    shown = [Cue(3599.9996, 3601.5, ["a --> b", "<i> & c"])]
    assert srt(shown) == "1\n01:00:00,000 --> 01:00:01,500\na → b\n<i> & c\n"
    assert vtt(shown) == "WEBVTT\n\n01:00:00.000 --> 01:00:01.500\na --&gt; b\n&lt;i&gt; &amp; c\n"
