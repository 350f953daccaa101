"""Divides a text among the words that a recogniser heard. It compares letters, and so needs no one language."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby, pairwise, product
from typing import NamedTuple

from voxtune_common.corpus.measures import spoken_letters
from voxtune_common.corpus.text import WORD

# These lengths are in spoken letters. So little between two matches is a slip of the recogniser's, whatever it says.
SLIP, MISSED, SHORT_PHRASE = 8, 14, 30
# Texts that share this much of their letters or words are the same, misheard.
ALIKE, ALIKE_IN_WORDS = 0.5, 0.4
# A shorter match is believed only beside another.
SURE_WORDS, NEAR_WORDS = 6, 8
# How far misheard words may reach into a stretch that does not match.
EDGE_WORDS = 6
MOST_PAIRS = 250_000
PUNCTUATION_BONUS = 3


class Heard(NamedTuple):
    text: str
    # The number of its clip.
    clip: int


class Gap(NamedTuple):
    """Words of the text and heard words, between the same two matches."""

    written: range
    heard: range


@dataclass
class Matching:
    # For each heard word: the text that goes in its place, which may be empty. None if the text does not have it.
    texts: list[str | None]
    # Each with the number of the heard word that it would have come before.
    unspoken: list[tuple[int, str]] = field(default_factory=list)
    # Of the heard words, the share that is in the text as it was heard.
    agreement: float = 0


def match(text: str, heard: Sequence[Heard]) -> Matching:
    return Matcher(text, heard).run()


class Matcher:
    def __init__(self, text: str, heard: Sequence[Heard]) -> None:
        self._words, self._heard = WORD.findall(text), heard
        self._written_keys, self._heard_keys = list(map(_key, self._words)), [_key(each.text) for each in heard]
        self._found = Matching([None] * len(heard))
        # Words that the recogniser missed, by the heard word that they go before.
        self._before: dict[int, str] = {}

    def run(self) -> Matching:
        whole = Gap(range(len(self._words)), range(len(self._heard)))
        blocks = self._anchors()
        blocks = sorted([*blocks, *(block for gap in _between(blocks, whole) for block in self._word_matches(gap))])
        for written, heard, size in blocks:
            self._found.texts[heard : heard + size] = self._words[written : written + size]
        self._found.agreement = sum(size for *_, size in blocks) / max(1, len(self._heard))
        for gap in _between(blocks, whole):
            self._resolve(gap)
        for place, words in self._before.items():
            self._found.texts[place] = words + (self._found.texts[place] or "")
        return self._found

    def _anchors(self) -> list[tuple[int, int, int]]:
        """Runs of three words are rare, which makes a whole book quick to search."""
        written, heard = ([hash(tuple(keys[at : at + 3])) for at in range(len(keys) - 2)] for keys in self._keys)
        blocks: list[tuple[int, int, int]] = []
        for a, b, size in SequenceMatcher(None, written, heard, autojunk=False).get_matching_blocks()[:-1]:
            lap = max(0, blocks[-1][0] + blocks[-1][2] - a, blocks[-1][1] + blocks[-1][2] - b) if blocks else 0
            blocks.append((a + lap, b + lap, size + 2 - lap))
        edges = [(0, 0, 0), *blocks, (len(self._words), len(self._heard), 0)]
        near = [max(b[0] - a[0], b[1] - a[1]) - a[2] <= NEAR_WORDS for a, b in pairwise(edges)]
        return [block for at, block in enumerate(blocks) if block[2] >= SURE_WORDS or near[at] or near[at + 1]]

    @property
    def _keys(self) -> tuple[list[str], list[str]]:
        return self._written_keys, self._heard_keys

    def _word_matches(self, gap: Gap) -> list[tuple[int, int, int]]:
        if len(gap.written) * len(gap.heard) > MOST_PAIRS:
            return []
        written, heard = (keys[side.start : side.stop] for keys, side in zip(self._keys, gap, strict=True))
        blocks = SequenceMatcher(None, written, heard, autojunk=False).get_matching_blocks()[:-1]
        # Any two texts share some "the" and "of".
        if sum(size for *_, size in blocks) < ALIKE_IN_WORDS * max(len(written), len(heard)):
            return []
        return [(gap.written.start + a, gap.heard.start + b, size) for a, b, size in blocks]

    def _resolve(self, gap: Gap) -> None:
        if self._likeness(gap) >= ALIKE:
            self._spread(gap)
            return
        inside = gap.heard.start > 0, gap.heard.stop < len(self._heard)
        front = self._misheard_edge(gap, 1) if inside[0] else Gap(gap.written[:0], gap.heard[:0])
        rest = Gap(gap.written[len(front.written) :], gap.heard[len(front.heard) :])
        back = self._misheard_edge(rest, -1) if inside[1] else Gap(rest.written[len(rest.written) :], range(0))
        rest = Gap(*(side[: len(side) - len(edge)] for side, edge in zip(rest, back, strict=True)))
        shorter, longer = sorted(spoken_letters(letters) for letters in self._letters(rest))
        is_heading = not rest.heard and self._is_whole_sentence(rest.written)
        # A number in figures shares no letter with its words.
        has_figures = any(map(str.isdigit, "".join(self._letters(rest))))
        most = (
            min(4 * shorter, 2 * SHORT_PHRASE) if has_figures else min(3 * shorter, SHORT_PHRASE if all(inside) else 12)
        )
        if (longer <= (SLIP if rest.heard else MISSED) and not is_heading) or longer <= most:
            self._spread(gap)
            return
        for edge in (front, back):
            self._spread(edge)
        if rest.written:
            self._found.unspoken.append((rest.heard.start, self._text(rest.written).strip()))

    def _misheard_edge(self, gap: Gap, direction: int) -> Gap:
        def edge(counts: tuple[int, int]) -> Gap:
            sides = zip(gap, counts, strict=True)
            return Gap(*(side[:count] if direction > 0 else side[len(side) - count :] for side, count in sides))

        def gain(each: Gap) -> float:
            return (self._likeness(each) - ALIKE - 0.05) * sum(map(len, self._letters(each)))

        counts = product(*(range(min(len(side), EDGE_WORDS) + 1) for side in gap))
        return max(map(edge, counts), key=gain)  # type: ignore[arg-type]

    def _spread(self, gap: Gap) -> None:
        """All that matters is which clip each word goes to."""
        written, heard, texts = gap.written, gap.heard, self._found.texts
        texts[heard.start : heard.stop] = [""] * len(heard)
        if not written:
            return
        around = range(max(0, heard.start - 1), min(len(texts), heard.stop + 1))
        known = [place for place in around if place in heard or texts[place] is not None]
        if not known:
            self._found.unspoken.append((heard.start, self._text(written).strip()))
            return
        clips = [list(group) for _, group in groupby(known, lambda place: self._heard[place].clip)]
        for places in clips:
            own = range(max(places[0], heard.start), min(places[-1] + 1, heard.stop))
            count = len(written) if places is clips[-1] else self._best_split(written, own, range(own.stop, heard.stop))
            words, written = self._text(written[:count]), written[count:]
            if own:
                texts[own.start] = words
            elif places[0] < heard.start:
                texts[places[0]] = (texts[places[0]] or "") + words
            else:
                self._before[places[0]] = words

    def _best_split(self, written: range, first: range, second: range) -> int:
        def fit(count: int) -> float:
            total = PUNCTUATION_BONUS * float(self._ends_phrase(written.start + count - 1))
            for side in (Gap(written[:count], first), Gap(written[count:], second)):
                lengths = [spoken_letters(letters) for letters in self._letters(side)]
                total += self._likeness(side) * sum(lengths) / 2 - 0.3 * abs(lengths[0] - lengths[1])
            return total

        return max(range(len(written) + 1), key=fit)

    def _likeness(self, gap: Gap) -> float:
        written, heard = self._letters(gap)
        if not 0 < len(written) * len(heard) <= MOST_PAIRS:
            return 0
        blocks = SequenceMatcher(None, written, heard, autojunk=False).get_matching_blocks()
        # In long texts, single letters match by chance.
        least = 1 if max(len(written), len(heard)) <= SHORT_PHRASE else 2
        return sum(size for *_, size in blocks if size >= least) / max(len(written), len(heard))

    def _letters(self, gap: Gap) -> tuple[str, str]:
        written, heard = ("".join(keys[side.start : side.stop]) for keys, side in zip(self._keys, gap, strict=True))
        return written, heard

    def _text(self, written: range) -> str:
        return "".join(self._words[written.start : written.stop])

    def _ends_phrase(self, place: int) -> bool:
        return place < 0 or unicodedata.category(self._words[place][-1]).startswith("P")

    def _is_whole_sentence(self, written: range) -> bool:
        ends = [
            place < 0 or self._words[place].rstrip("\"'”’»」)")[-1:] in ".!?。！？।؟"
            for place in (written.start - 1, written.stop - 1)
        ]
        return bool(written) and all(ends)


def _key(word: str) -> str:
    """Accents do not count. NFKD would also take Hangul's syllables apart, so they are put together again."""
    return unicodedata.normalize("NFC", "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.casefold()))))


def _between(blocks: Sequence[tuple[int, int, int]], whole: Gap) -> Iterator[Gap]:
    for (a, b, size), (next_a, next_b, _) in pairwise([(0, 0, 0), *blocks, (whole.written.stop, whole.heard.stop, 0)]):
        if next_a > a + size or next_b > b + size:
            yield Gap(range(a + size, next_a), range(b + size, next_b))
