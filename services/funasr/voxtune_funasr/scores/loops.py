"""Notices when a recogniser repeats itself, and cuts the repetition."""

import re

# People repeat themselves too, but seldom three times over this many characters.
SHORTEST_LOOP = 40
REPEATED = re.compile(r"(.{1,150}?)\1{2,}", re.DOTALL)
# Twice the pace of a fast reader.
MOST_CHARACTERS_PER_SECOND = 40


def loops_in(text: str) -> list[re.Match[str]]:
    return [found for found in REPEATED.finditer(text) if len(found[0]) >= SHORTEST_LOOP]


def kept_length(text: str, speech_seconds: float, overran: bool) -> int:
    """How much of a text can have been said: all of it, or up to where a loop first repeats.

    A repetition stays if the model ended by itself and there was time to say it.
    """
    if not overran and len(text) <= SHORTEST_LOOP + MOST_CHARACTERS_PER_SECOND * speech_seconds:
        return len(text)
    if not (loops := loops_in(text)):
        return len(text)
    loop = max(loops, key=lambda found: len(found[0]))
    end = loop.end(1)
    # The repeated unit may begin within a word, as "o, n" does in "No, no, no".
    rest = re.match(r"\w*", text[end:]) if " " in loop[1] and text[end - 1].isalnum() else None
    return end + (rest.end() if rest else 0)
