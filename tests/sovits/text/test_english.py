import pytest

from voxtune_sovits.text.english import pronounce
from voxtune_sovits.text.english_normalising import normalise
from voxtune_sovits.text.english_numbers import ordinal, quantity


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        (
            "in 1905, 2000, 2007 and 2024",
            "in nineteen oh five, two thousand, two thousand seven and twenty twenty-four",
        ),
        ("It was 1998. Then", "It was nineteen ninety-eight. Then"),
        ("the 1980s", "the nineteen eighties"),
        ("1. Mix", "first, Mix"),
        ("$1, £0.01 or 2.5€", "one dollar, one penny or two euros and fifty cents"),
        ("$1.5 million", "one point five million dollars"),
        ("12,000, .5 or 3.14", "twelve thousand, point five or three point one four"),
        ("3/4, 1/2 and 1½", "three fourths, one half and one and one half"),
        ("at 13:00", "at one o'clock p.m."),
        ("at 7:45 PM", "at seven forty-five p.m."),
        ("it is -19°C at 1km/h", "it is negative nineteen degrees celsius at one kilometer per hour"),
        ("1 + 2 = 3", "one plus two equals three"),
        ("“Don’t—naïve café”", "Don't naive cafe"),
        ("mp3 & YouTube", "mp three and You Tube"),
        ("IT WAS THE FIRST SORROW", "it was the first sorrow"),
    ],
)
def test_text_is_spelled_as_it_is_spoken(written, spoken):
    assert normalise(written) == spoken


@pytest.mark.parametrize(
    ("digits", "counted", "ranked"),
    [
        ("0", "zero", "zeroth"),
        ("012", "twelve", "twelfth"),
        ("90", "ninety", "ninetieth"),
        ("105", "one hundred five", "one hundred and fifth"),
        ("1001", "one thousand one", "one thousand and first"),
        ("2000123", "two million, one hundred twenty-three", "two million, one hundred and twenty-third"),
        ("1" + "0" * 14, "one hundred trillion", "one hundred trillionth"),
        ("1" * 16, "one " * 15 + "one", "one " * 15 + "first"),
    ],
)
def test_numbers_are_worded(digits, counted, ranked):
    assert (quantity(digits), ordinal(digits)) == (counted, ranked)


@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("They record a record", "DH EY1 R IH0 K AO1 R D AH0 R EH1 K ER0 D"),
        ("plan A", "P L AE1 N EY1"),
        ("ai", ", EY1 AY1"),
        ("teapot's", "T IY1 P AA2 T S"),
        ("ostrich's", "AO1 S T R IH0 CH AH0 Z"),
        ("catdog", "K AE1 T D AO1 G"),
    ],
)
def test_words_are_pronounced_from_the_dictionary_or_their_parts(text, symbols):
    assert pronounce(text) == symbols.split()
