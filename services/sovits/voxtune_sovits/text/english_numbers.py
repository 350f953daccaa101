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
    return str(_inflect().number_to_words(number, andword=andword))


def digit_by_digit(digits: str) -> str:
    return " ".join(cardinal(int(digit)) for digit in digits)


def quantity(digits: str) -> str:
    return cardinal(int(digits)) if len(digits) <= LONGEST else digit_by_digit(digits)


def year_or_quantity(digits: str) -> str:
    """Anything from 1001 to 2999 is taken for a year, and read in pairs unless it is in 2000 to 2009."""
    if len(digits) != 4 or not "1000" < digits < "3000" or digits.startswith("200"):
        return quantity(digits)
    century, year = divmod(int(digits), 100)
    ending = "hundred" if year == 0 else f"oh {cardinal(year)}" if year < 10 else cardinal(year)
    return f"{cardinal(century)} {ending}"


def ordinal(digits: str) -> str:
    words = cardinal(int(digits), "and") if len(digits) <= LONGEST else digit_by_digit(digits)
    return str(_inflect().ordinal(words))
