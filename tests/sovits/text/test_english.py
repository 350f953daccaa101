import inflect
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
        ("3/4, 1/2 and 1½", "three quarters, one half and one and one half"),
        ("at 13:00", "at one o'clock P M"),
        ("Genesis 15:12 at 15:12", "Genesis fifteen twelve at three twelve P M"),
        ("I said no. 5 left Symphony no. 5", "I said no. five left Symphony number five"),
        ("5 - 10 minutes for $5 - $10", "five to ten minutes for five to ten dollars"),
        ("70s, 80s and 90s music", "seventies, eighties and nineties music"),
        ("pages 201-1005", "pages two hundred one to one thousand five"),
        ("10 - 3 by 14:05:30", "ten minus three by two oh five P M and thirty seconds"),
        ("at 7:45 PM", "at seven forty-five P M"),
        ("it is -19°C at 1km/h", "it is negative nineteen degrees celsius at one kilometer per hour"),
        ("1 + 2 = 3", "one plus two equals three"),
        ("“Don’t—naïve café”", "Don't naive cafe"),
        ("mp3 & YouTube", "mp three and You Tube"),
        ("$1,250 or $1250", "one thousand two hundred fifty dollars or one thousand two hundred fifty dollars"),
        ("1,234 or 1234 people", "one thousand two hundred thirty-four or one thousand two hundred thirty-four people"),
        ("in 1998 people met", "in nineteen ninety-eight people met"),
        ("$1.5M, £2bn, $5-10", "one point five million dollars, two billion pounds, five to ten dollars"),
        ("a $5 bill, $9/month", "a five dollar bill, nine dollars per month"),
        ("10K followers in 4K", "ten thousand followers in four K"),
        ("GPT-4 or GPT-3.5", "G P T four or G P T three point five"),
        ("COVID-19, F-16s, RTX 4090", "Covid nineteen, F sixteens, R T X forty ninety"),
        ("v1.2.3", "v one point two point three"),
        ("1990–1995, 10-20%", "nineteen ninety to nineteen ninety-five, ten to twenty percent"),
        ("call 555-1234 or 007", "call five five five, one two three four or zero zero seven"),
        ("2024-03-05 or 5 May", "March fifth, twenty twenty-four or the fifth of May"),
        ("7:05, 9am-5pm, 2.30 a.m. sharp", "seven oh five, nine A M to five P M, two thirty A M sharp"),
        ("30s left in his 30s, '70s style", "thirty seconds left in his thirties, seventies style"),
        ("10² or 50 m²", "ten squared or fifty square meters"),
        ("24/7 at #1", "twenty-four seven at number one"),
        ("Henry VIII and World War II", "Henry the eighth and World War two"),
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
        ("2000123", "two million one hundred twenty-three", "two million one hundred and twenty-third"),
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


@given(st.integers(1000, 10**12), st.sampled_from(["{} cats", "${}", "{}kg", "{}%", "in {} of them"]))
def test_a_number_with_commas_is_never_a_year(number, frame):
    assert inflect.engine().number_to_words(number, andword="").replace(",", "") in normalise(
        frame.format(f"{number:,}")
    )
