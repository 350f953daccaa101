"""Numbers in American English words."""

from functools import cache
from typing import Any

# A number with more digits is read digit by digit.
LONGEST = 15


@cache
def _inflect() -> Any:
    # It takes seconds to import, which a text without digits need not pay.
    import inflect

    return inflect.engine()


def cardinal(number: int, andword: str = "") -> str:
    """`andword` goes before a last part under a hundred: "and" gives "one hundred and five"."""
    return str(_inflect().number_to_words(number, andword=andword)).replace(",", "")


def digit_by_digit(digits: str) -> str:
    return " ".join(cardinal(int(digit)) for digit in digits)


def quantity(digits: str) -> str:
    return cardinal(int(digits)) if len(digits) <= LONGEST else digit_by_digit(digits)


def amount(written: str) -> str:
    """With any commas between its thousands, and any decimals."""
    whole, _, decimals = written.replace(",", "").partition(".")
    return " ".join([quantity(whole) if whole else "", f"point {digit_by_digit(decimals)}" * bool(decimals)]).strip()


def in_pairs(digits: str) -> str:
    """Four digits as a year is read: 1905 is "nineteen oh five", but 2005 is "two thousand five"."""
    if digits[1:3] == "00":
        return quantity(digits)
    century, year = divmod(int(digits), 100)
    ending = "hundred" if year == 0 else f"oh {cardinal(year)}" if year < 10 else cardinal(year)
    return f"{cardinal(century)} {ending}"


def ordinal(digits: str) -> str:
    words = cardinal(int(digits), "and") if len(digits) <= LONGEST else digit_by_digit(digits)
    return str(_inflect().ordinal(words))
