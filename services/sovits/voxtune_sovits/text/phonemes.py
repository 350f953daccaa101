"""Text to the symbols that both stages read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from voxtune_sovits.text import cantonese, chinese, chinese_normalising, english, english_normalising, japanese, korean
from voxtune_sovits.text.languages import Language, NothingToSay, parse_language, require_language
from voxtune_sovits.text.scripts import Run, language_runs
from voxtune_sovits.text.symbols import KOREAN_PAUSE, KOREAN_SPACE, MARKS, UNKNOWN, symbol_ids

# Part of the key of cached features: raise it whenever the same text may give other symbols.
TEXT_VERSION = 2
# BERT has 512 positions, and two of them hold its start and end tokens.
BERT_CHARACTERS = 510
SHORTEST_SENTENCE = 6
SILENT = {*MARKS, UNKNOWN, KOREAN_PAUSE, KOREAN_SPACE, "_"}
CLOSED = re.compile(r"[,.?!…~～:：，。？！、—][\s\"'”’」』）)]*$")


@dataclass(frozen=True)
class Span:
    """A stretch of one language. In Mandarin, `word2ph` counts the symbols of each character of the normalised text."""

    language: Language
    text: str
    symbols: tuple[str, ...]
    word2ph: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Phonemes:
    spans: tuple[Span, ...]
    ids: tuple[int, ...]

    @property
    def symbols(self) -> tuple[str, ...]:
        return tuple(symbol for span in self.spans for symbol in span.symbols)


def phonemize(text: str, language: str, version: str) -> Phonemes:
    """`language` is a tag as the user wrote it. Words in another script are read in their own language."""
    tagged = parse_language(language)
    require_language(tagged, version)
    runs = language_runs(text, tagged)
    for needed in dict.fromkeys(run.language for run in runs):
        require_language(needed, version)
    spans = tuple(span for run in runs for span in read_run(run, version) if span.symbols)
    symbols = [symbol for span in spans for symbol in span.symbols]
    if SILENT.issuperset(symbols):
        raise NothingToSay(f"There is nothing to pronounce in {text[:60]!r}. Give at least one word.")
    return Phonemes(spans, tuple(symbol_ids(version)[symbol] for symbol in symbols))


def phonemize_sentence(text: str, language: str, version: str) -> Phonemes:
    """For synthesis: stage 1 stops more reliably after a mark, and starts a very short text better after one."""
    text = text.strip()
    if not CLOSED.search(text):
        text += "."
    phonemes = phonemize(text, language, version)
    return phonemes if len(phonemes.ids) >= SHORTEST_SENTENCE else phonemize("." + text, language, version)


def read_run(run: Run, version: str) -> list[Span]:
    def span(text: str, symbols: Sequence[str], word2ph: tuple[int, ...] | None = None) -> Span:
        known = symbol_ids(version)
        return Span(run.language, text, tuple(symbol if symbol in known else UNKNOWN for symbol in symbols), word2ph)

    match run.language:
        case Language.ZH:
            text = chinese_normalising.normalise_mandarin(run.text)
            syllables = chinese.pronounce(text, erhua=version != "v1")
            pieces = (slice(start, start + BERT_CHARACTERS) for start in range(0, len(text), BERT_CHARACTERS))
            return [
                span(
                    text[piece],
                    [symbol for syllable in syllables[piece] for symbol in syllable],
                    tuple(map(len, syllables[piece])),
                )
                for piece in pieces
            ]
        case Language.YUE:
            text = chinese_normalising.normalise_cantonese(run.text)
            return [span(text, cantonese.pronounce(text))]
        case Language.JA:
            return [span(run.text, japanese.pronounce(run.text))]
        case Language.KO:
            return [span(run.text, korean.pronounce(run.text))]
        case _:
            text = english_normalising.normalise(run.text)
            return [span(text, english.pronounce(text))]
