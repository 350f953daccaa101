"""English text as it is spoken: nothing but letters, spaces and ' . , ? ! -"""

import re
import unicodedata

from voxtune_sovits.text.english import dictionary
from voxtune_sovits.text.english_figures import Rewrites, read_figures

TYPOGRAPHY = str.maketrans(
    {"’": "'", "ʼ": "'", "。": ".", "、": ",", "‐": "-", "−": "-", "⁄": "/", "&": " and "}
    | {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L"}
)


def acronym(match: re.Match[str]) -> str:
    return match[0].capitalize() if match[0].lower() in dictionary() else match[0]


REWRITES: Rewrites = [
    (r"(?i)\bi\.e\.", "that is"),
    (r"(?i)\be\.g\.", "for example"),
    # Any other sign is silent, but still parts the words on either side of it.
    (r"(?<=[A-Za-z])[^ A-Za-z'.,?!-]+(?=[A-Za-z])", " "),
    (r"[^ A-Za-z'.,?!-]", ""),
    # A long one that is said as a word, as NASA is, is in the dictionary.
    (r"\b[A-Z]{4,}\b", acronym),
    # Capitals inside a word are spelled, as in GPU, or start a new word, as in YouTube.
    (r"(?<=\S)(?=[A-Z])", " "),
    (r"(?<=[ .,?!-])[.,?!-]+", ""),
    (r" +", " "),
]


def normalise(text: str) -> str:
    # Without the space, 1½ would decompose to 11/2.
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " and ", text.replace("\n", " "))
    # And 10² to 102.
    text = re.sub("⁻?[⁰¹²³⁴-⁹]+", lambda match: "^" + match[0], text)
    text = unicodedata.normalize("NFKD", re.sub(r"[“”„]|‘(?!\d0s)|’(?!\w)", "", text).replace("‘", "'"))
    text = "".join(character for character in text if not unicodedata.combining(character)).translate(TYPOGRAPHY)
    # A whole sentence in capitals is a transcript's style, not a row of abbreviations.
    shouted = text.isupper() and len(re.findall(r"[A-Z]{2,}\b(?![ -]?\d)", text)) > 1
    text = read_figures(text)
    if shouted:
        text = text.lower()
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text)
    return text.strip()
