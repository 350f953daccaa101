"""Scripts that put no spaces between words."""

import re
from collections.abc import Iterable

# Thai and Lao, Tibetan, Burmese, Khmer, kana and Han.
UNSPACED = (
    "\u0e00-\u0eff\u0f00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005\u3007\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
)
UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
SPACE_BESIDE_UNSPACED = re.compile(f"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")


def joined(texts: Iterable[str]) -> str:
    whole = ""
    for text in filter(None, texts):
        whole += text if not whole or UNSPACED_CHARACTER.match(text) else f" {text}"
    return whole
