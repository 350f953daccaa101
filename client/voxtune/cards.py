"""A model's card is a README.md, and so may be a file of the user's own in the folder that it goes to."""

from pathlib import Path

from voxtune.files import sha256_of

CARD, SPARE_NAME = "README.md", "MODEL_CARD.md"
PAGE = "report.html"
DOCUMENTS = (CARD, SPARE_NAME, PAGE)
# The last line of every card.
SIGNATURE = "Written by Voxtune, which replaces this file at each download."


def is_card(path: Path) -> bool:
    return path.is_file() and path.read_bytes().rstrip().endswith(SIGNATURE.encode())


def name_for_card(folder: Path, sha256: str) -> str:
    present = folder / CARD
    return SPARE_NAME if present.is_file() and not is_card(present) and sha256_of(present) != sha256 else CARD
