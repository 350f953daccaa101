"""Tells how many people speak, and which of them speaks each part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy

from voxtune_cleaner.models.voice_encoder import Voices
from voxtune_cleaner.spans import Span

UNCERTAIN = -1
# Parts that are closer together than this are taken for one speaker's while the speakers are counted.
TURN_PAUSE_SECONDS, LONG_PAUSE_SECONDS = 0.25, 1.0
SHORTEST_UTTERANCE_SECONDS, LONGEST_UTTERANCE_SECONDS = 1.2, 3.2
# Clustering takes memory by the square of this.
MOST_UTTERANCES = 1000
# The first clusters are tighter than a speaker's, and are then joined by their means, which vary far less.
TIGHT_SIMILARITY = 0.78
# A smaller cluster is a laugh, a cough or two voices at once.
LEAST_SPEAKER_SECONDS = 4.0
# What a change of speaker costs, in similarity × seconds: within a phrase, at a short pause and at a longer one.
CHANGE_COSTS = (0.15, 0.06, 0.02)
SCRAP_SECONDS = 0.5
# A turn must be this much more like its speaker than like any other, and no further than that below the threshold.
LEAST_MARGIN, MOST_SHORTFALL = 0.02, 0.12
# An embedding of so many seconds is as like its speaker's as a perfect one would be, times the root of a half.
HALF_RELIABLE_SECONDS = 0.45


@dataclass(frozen=True)
class Utterance:
    voice: Voices
    seconds: float


def utterances(parts: Sequence[Span], voices: Voices) -> Iterator[Utterance]:
    """Those that are long enough to tell a voice by."""
    first, spoken = 0, 0.0
    for end, part in enumerate(parts, 1):
        spoken += part.seconds
        pause = parts[end].start - part.end if end < len(parts) else LONG_PAUSE_SECONDS
        # Someone who says one word at a time needs several for an utterance.
        enough = spoken >= SHORTEST_UTTERANCE_SECONDS
        if pause >= (TURN_PAUSE_SECONDS if enough else LONG_PAUSE_SECONDS) or spoken > LONGEST_UTTERANCE_SECONDS:
            if enough:
                seconds = np.array([each.seconds for each in parts[first:end]], np.float32)
                yield Utterance(unit(seconds @ voices[first:end]), spoken)
            first, spoken = end, 0.0


def find_speakers(sample: Sequence[Utterance], similarity: float) -> Voices:
    """Each speaker's mean voice."""
    voices, seconds = np.stack([each.voice for each in sample]), np.array([each.seconds for each in sample])
    if len(sample) == 1:
        return voices
    tree = hierarchy.linkage(voices, "average", "cosine")
    labels = hierarchy.fcluster(tree, 1 - max(TIGHT_SIMILARITY, similarity - 0.08), "distance") - 1
    for _ in range(2):
        sums, totals = _joined(*_sums(voices, seconds, labels), similarity)
        means = unit(sums[totals >= min(LEAST_SPEAKER_SECONDS, totals.max())])
        labels = (voices @ means.T).argmax(axis=1)
    return means


def label_parts(parts: Sequence[Span], voices: Voices, speakers: Voices, similarity: float) -> NDArray[np.int64]:
    """For one recording: the row of each part's speaker, or UNCERTAIN."""
    if not parts:
        return np.zeros(0, np.int64)
    seconds = np.array([part.seconds for part in parts])
    pauses = np.array([part.start for part in parts[1:]]) - np.array([part.end for part in parts[:-1]])
    costs = np.array(CHANGE_COSTS)[np.searchsorted([0.01, TURN_PAUSE_SECONDS], pauses)]
    best = _best_path(seconds[:, None] * (voices @ speakers.T), costs)
    labels, starts = best.copy(), [0, *(np.flatnonzero((pauses >= TURN_PAUSE_SECONDS) | (np.diff(best) != 0)) + 1)]
    for speaker, group in groupby(zip(starts, [*starts[1:], len(parts)], strict=True), lambda at: best[at[0]]):
        phrases = [slice(*each) for each in group]
        turn = slice(phrases[0].start, phrases[-1].stop)
        # A turn is judged whole, and so is each phrase of it that is long enough to be judged alone.
        for where in (turn, *(each for each in phrases if seconds[each].sum() >= SHORTEST_UTTERANCE_SECONDS)):
            alike = speakers @ unit(seconds[where] @ voices[where])
            margin = alike[speaker] - np.delete(alike, speaker).max(initial=0)
            if margin < LEAST_MARGIN or likeness(alike[speaker], seconds[where].sum()) < similarity - MOST_SHORTFALL:
                labels[where] = UNCERTAIN
    # A scrap is too short to tell by its sound. Beside a change, it must at least lie nearer to its own speaker.
    gaps = np.concatenate([[np.inf], pauses, [np.inf]])
    for change in np.flatnonzero(np.diff(best)) + 1:
        for part, own_side in ((change - 1, change - 1), (change, change + 1)):
            if seconds[part] < SCRAP_SECONDS and gaps[own_side] > 0.6 * gaps[change]:
                labels[part] = UNCERTAIN
    # Without a pause, the change lies somewhere in these two parts.
    for change in np.flatnonzero((np.diff(best) != 0) & (pauses < 0.01)):
        labels[change : change + 2] = UNCERTAIN
    return labels


def likeness(cosine: float | np.ndarray, *seconds: float | np.ndarray) -> np.ndarray:
    """What the similarity would be if each embedding were of much speech, and not of so many seconds."""
    for each in seconds:
        cosine = cosine * np.sqrt(1 + HALF_RELIABLE_SECONDS / each)
    return np.asarray(cosine)


def unit(vectors: np.ndarray) -> Voices:
    scaled = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return np.asarray(scaled, np.float32)


def _sums(voices: Voices, seconds: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weights = (np.unique(labels)[:, None] == labels) * seconds
    return weights @ voices, weights.sum(axis=1)


def _joined(sums: np.ndarray, totals: np.ndarray, similarity: float) -> tuple[np.ndarray, np.ndarray]:
    while len(sums) > 1:
        alike = np.triu(likeness(unit(sums) @ unit(sums).T, totals[:, None], totals), 1)
        first, second = np.unravel_index(alike.argmax(), alike.shape)
        if alike[first, second] < similarity:
            break
        sums[first], totals[first] = sums[first] + sums[second], totals[first] + totals[second]
        sums, totals = np.delete(sums, second, axis=0), np.delete(totals, second)
    return sums, totals


def _best_path(scores: np.ndarray, costs: np.ndarray) -> NDArray[np.int64]:
    """Viterbi's, where every change between two rows costs the same."""
    total, stays, leaders = scores[0], np.ones(scores.shape, bool), np.zeros(len(scores), np.int64)
    for row in range(1, len(scores)):
        leaders[row] = total.argmax()
        changed = total[leaders[row]] - costs[row - 1]
        stays[row], total = total >= changed, np.maximum(total, changed) + scores[row]
    path = np.full(len(scores), total.argmax())
    for row in range(len(scores) - 1, 0, -1):
        path[row - 1] = path[row] if stays[row, path[row]] else leaders[row]
    return path
