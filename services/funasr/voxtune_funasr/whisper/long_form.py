"""Joins clips into windows like those of a whole recording, and labels them as Whisper was first taught.

A model that only ever sees one utterance in a window learns to stop after the first, and forgets its timestamps.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from voxtune_common.corpus.text import UNSPACED_CHARACTER
from voxtune_funasr.whisper.bases import SAMPLE_RATE, WINDOW_SECONDS
from voxtune_funasr.whisper.checkpoints import Pretrained
from voxtune_funasr.whisper.engine import POSITION_SECONDS

Samples = NDArray[np.float32]

# Shares of the windows.
TIMESTAMPS, EARLIER_TEXT, FULL_LENGTH, NOISY, FEATURE_PADDING = 0.5, 0.4, 0.5, 0.3, 0.4
WINDOWS_PER_EMPTY_ONE = 8
# Every window is padded to the longest label, so these two bound what an update costs.
MOST_EARLIER_TOKENS, USUAL_TOKENS = 32, 160
# A window's longest pause is drawn from this range. Decoders allow a first timestamp of at most 1 s.
PAUSE_SECONDS, MOST_LEAD_SECONDS = (0.2, 3.5), 1.0
SEGMENT_SECONDS = (1.0, 10.0)
# Clips are mixed this many seconds at a time, along with a sample of the earlier ones, since a dataset may be sorted.
POOL_SECONDS, CARRIED_CLIPS = 900, 64
# A small dataset is joined in several ways, so that the order is not learned by heart.
FEWEST_WINDOWS, MOST_PASSES = 56, 8


@dataclass(frozen=True, eq=False)
class Utterance:
    text: str
    language: str
    samples: Samples
    # Clips that were cut from one recording stay in their order.
    source: str = ""


@dataclass(frozen=True, eq=False)
class JoinedWindow:
    samples: Samples
    tokens: list[int]
    # How many of the tokens are given, and not learned.
    prompt_length: int
    has_speech: bool = True
    # transformers and faster-whisper fill a recording's last window with zeros in the log-mel, not with silence.
    pads_features: bool = False


class Joiner:
    """Takes a dataset's clips one by one, and gives windows in bounded memory."""

    def __init__(self, base: Pretrained, fewest_windows: int = FEWEST_WINDOWS) -> None:
        self._vocabulary, self._room = base.vocabulary, base.size.max_target_positions
        self._timestamps = base.size.vocab_size > base.vocabulary.timestamp(WINDOW_SECONDS)
        self._random, self._fewest = np.random.default_rng(0), fewest_windows
        self._pool: list[Utterance] = []
        self._carried: list[tuple[float, Utterance]] = []
        self._pooled_samples = self._count = 0
        self._earlier: dict[str, list[int]] = defaultdict(list)

    def add(self, utterance: Utterance) -> Iterator[JoinedWindow]:
        self._pool.append(utterance)
        self._pooled_samples += len(utterance.samples)
        if self._pooled_samples >= POOL_SECONDS * SAMPLE_RATE:
            yield from self._one_pass()
            drawn = [*self._carried, *((self._random.random(), each) for each in self._pool)]
            self._carried = sorted(drawn, key=lambda each: each[0])[:CARRIED_CLIPS]
            self._pool, self._pooled_samples = [], 0

    def finish(self) -> Iterator[JoinedWindow]:
        for done in range(MOST_PASSES):
            if self._pool and (not done or self._count < self._fewest):
                yield from self._one_pass()

    def _one_pass(self) -> Iterator[JoinedWindow]:
        stretches = [list(run) for _, run in groupby(self._pool, lambda each: each.source or id(each))]
        stretches += [[each] for _, each in self._carried]
        by_language: dict[str, deque[Utterance]] = defaultdict(deque)
        for place in self._random.permutation(len(stretches)):
            for utterance in stretches[place]:
                by_language[utterance.language].append(utterance)
        for language, waiting in by_language.items():
            while waiting:
                self._count += 1
                empty = self._count % WINDOWS_PER_EMPTY_ONE == 2
                yield self._without_speech(language) if empty else self._window(waiting, language)

    def _window(self, waiting: deque[Utterance], language: str) -> JoinedWindow:
        random, vocabulary, whole = self._random, self._vocabulary, WINDOW_SECONDS * SAMPLE_RATE
        timed, full = self._timestamps and self._chance(TIMESTAMPS), self._chance(FULL_LENGTH)
        length = whole if full else int(whole * random.uniform(0.05, 0.6))
        longest_pause = np.exp(random.uniform(*np.log(PAUSE_SECONDS)))
        at = int(self._chance(0.5) * random.uniform(0, MOST_LEAD_SECONDS) * SAMPLE_RATE)
        at = max(0, min(at, whole - len(waiting[0].samples)))

        samples, placed, count = np.zeros(whole, np.float32), list[tuple[int, Utterance]](), 0
        while waiting:
            count += len(vocabulary.encode(waiting[0].text))
            if placed and (at + len(waiting[0].samples) > length or count > USUAL_TOKENS):
                break
            placed.append((at, waiting.popleft()))
            sound = placed[-1][1].samples[: whole - at]
            samples[at : at + len(sound)] = sound
            end = at + len(sound)
            at = end + int(random.uniform(0.3, 1) * longest_pause * SAMPLE_RATE)

        label = self._timed_label(placed) if timed else self._text(each for _, each in placed)
        if timed and full and waiting and at < whole < at + len(waiting[0].samples):
            # A window of a recording may end within an utterance. Only its start is told, for the next to begin at.
            samples[at:], end = waiting[0].samples[: whole - at], whole
            label.append(vocabulary.timestamp(min(WINDOW_SECONDS, at / SAMPLE_RATE + _sounding(waiting[0])[0])))
        samples = samples[: end + int(random.uniform(0, longest_pause) * SAMPLE_RATE)]
        if self._chance(NOISY):
            samples = samples + _noise(random, len(samples)) * float(samples.std() * 10 ** -random.uniform(1.2, 2.5))
        return self._labelled(samples, language, timed, label)

    def _without_speech(self, language: str) -> JoinedWindow:
        random, timed = self._random, self._timestamps and self._chance(TIMESTAMPS)
        length = int(random.uniform(1, WINDOW_SECONDS) * SAMPLE_RATE)
        sound = (_noise if self._chance(0.5) else _tones)(random, length)
        samples = sound * float(self._chance(0.8) * 10 ** -random.uniform(1, 3))
        return self._labelled(samples, language, timed, [self._vocabulary.timestamp(0)] * timed, has_speech=False)

    def _labelled(
        self, samples: Samples, language: str, timed: bool, label: list[int], has_speech: bool = True
    ) -> JoinedWindow:
        earlier = self._earlier[language][-MOST_EARLIER_TOKENS:] if self._chance(EARLIER_TEXT) else []
        if not timed:
            earlier = [token for token in earlier if token < self._vocabulary.end]
        prompt = self._vocabulary.prompt(language, timed, earlier if len(label) <= USUAL_TOKENS else [])
        self._earlier[language] = label if has_speech else self._earlier[language]
        tokens = [*prompt, *label, self._vocabulary.end][: self._room]
        return JoinedWindow(samples, tokens, len(prompt), has_speech, self._chance(FEATURE_PADDING))

    def _timed_label(self, placed: Sequence[tuple[int, Utterance]]) -> list[int]:
        """Short clips share a segment, as the words of a phrase do."""
        longest, segments = self._random.uniform(*SEGMENT_SECONDS), list[list[tuple[float, float, Utterance]]]()
        for at, utterance in placed:
            start, end = (min(WINDOW_SECONDS, at / SAMPLE_RATE + each) for each in _sounding(utterance))
            if not segments or end - segments[-1][0][0] > longest:
                segments.append([])
            segments[-1].append((start, end, utterance))
        stamp, label = self._vocabulary.timestamp, []
        for each in segments:
            start, end = each[0][0], max(each[-1][1], min(WINDOW_SECONDS, each[0][0] + POSITION_SECONDS))
            label += [stamp(start), *self._text(utterance for *_, utterance in each), stamp(end)]
        return label

    def _text(self, utterances: Iterator[Utterance]) -> list[int]:
        texts = [" ".join(each.text.split()) for each in utterances]
        # A space still parts unspaced sentences that have no punctuation.
        glued = (not before[-1].isalnum() and UNSPACED_CHARACTER.match(text) for before, text in pairwise(texts))
        rest = (text if glue else f" {text}" for text, glue in zip(texts[1:], glued, strict=True))
        return self._vocabulary.encode(texts[0] + "".join(rest))

    def _chance(self, share: float) -> bool:
        return bool(self._random.random() < share)


def _sounding(utterance: Utterance) -> tuple[float, float]:
    """Its first and last moment within 30 dB of its peak."""
    level = np.abs(utterance.samples)
    loud = np.flatnonzero(level >= level.max() / 30)
    return float(loud[0]) / SAMPLE_RATE, float(loud[-1]) / SAMPLE_RATE


def _noise(random: np.random.Generator, length: int) -> Samples:
    """From white to brown, with a deviation of 1."""
    spectrum = np.fft.rfft(random.standard_normal(WINDOW_SECONDS * SAMPLE_RATE))
    hertz = np.maximum(np.arange(len(spectrum)) / WINDOW_SECONDS, 50)
    noise = np.fft.irfft(spectrum / hertz ** random.random())
    return (noise[:length] / noise.std()).astype(np.float32)


def _tones(random: np.random.Generator, length: int) -> Samples:
    """A hum, or a tune of chords."""
    beat = int(random.choice([0.5, 1, WINDOW_SECONDS]) * SAMPLE_RATE)
    notes = random.integers(0, 36, (length // beat + 1, 3))[np.arange(length) // beat]
    phases = np.cumsum(2 * np.pi * 55 * 2 ** (notes / 12) / SAMPLE_RATE, axis=0)
    return np.sum([np.sin(phases * partial).sum(axis=1) / partial for partial in (1, 2, 3)], axis=0, dtype=np.float32)
