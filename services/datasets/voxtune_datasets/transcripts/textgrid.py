"""Praat's TextGrid: tiers of timed labels, of which some are speakers' words."""

import re
import tempfile
from bisect import bisect_right
from pathlib import Path
from typing import Any

from voxtune.v1.clips_pb2 import PROBLEM_KIND_EMPTY_TEXT, PROBLEM_KIND_UNREADABLE
from voxtune_common.corpus.text import clean_text, shortened
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.transcripts.cues import with_words_joined
from voxtune_datasets.transcripts.entry import Entry, Span
from voxtune_datasets.transcripts.fields import TEXT_FIELDS, locate_fields

# Aligners name a speaker's tiers "ann - words" and "ann - phones".
TIER_NAME = re.compile(r"(?:(.+?) ?[-_/] ?)?([a-z]+?)s?(?:[ _-]?mau)?", re.I | re.S)
PHRASES = frozenset({"text", "transcript", "transcription", "sentence", "utterance", "phrase", "orthography", "speech"})
WORDS = frozenset({"word", "ort", "token"})
OTHER = frozenset(
    {"phone", "phoneme", "phon", "mau", "kan", "syllable", "syl", "segment", "silence", "tone", "pinyin", "ipa"}
    | {"translation", "gloss", "glosse", "comment", "note", "event", "noise", "emotion", "language", "speaker"}
)
# What a tier is called until somebody names it.
UNNAMED = re.compile(r"(tier|default|interval(tier)?)?[ _]?\d*|.*\.wav", re.I | re.S)
VOICE_ACTIVITY = frozenset({"silent", "sounding", "silence", "speech", "nonspeech", "non-speech"})
SEVERAL_WORDS = re.compile(r"\w\W* \W*\w|[\u3040-\u9fff]{4}|[.?!。？！]$")
SILENCES = frozenset({"", "sil", "sp", "<eps>", "<p:>", "<sil>", "_", "#"})


def read_textgrid(path: str, content: bytes, audio: str, problems: Problems) -> list[Entry]:
    tiers = _interval_tiers(content)
    chosen = _spoken_tiers(tiers)
    if unused := [tier.name for tier in tiers if not any(tier is each for each, _ in chosen)]:
        names = shortened(", ".join(unused))
        if not chosen:
            message = f"No tier holds words. The tiers are {names}."
            raise UnusableInput(PROBLEM_KIND_EMPTY_TEXT, message, 'Name the tier of the transcript "text".')
        problems.unused(Location(path), f"These tiers were not used: {names}.", 'To use one, name it "text".')
    entries = []
    for tier, speaker in chosen:
        if tier.entries[-1].end < tier.maxTimestamp - 1e-3:
            message = f"The tier {shortened(tier.name)} has nothing after {tier.entries[-1].end:g} s."
            problems.warning(Location(path), PROBLEM_KIND_UNREADABLE, message, "If the file is cut off, save it again.")
        spans = [(Span(round(max(0, start), 6), round(end, 6)), label) for start, end, label in _labelled(tier)]
        entries += with_words_joined(
            [Entry(Location(path), audio, clean_text(label), span, speaker=speaker) for span, label in spans]
        )
    return entries


def _interval_tiers(content: bytes) -> list[Any]:
    from praatio import textgrid

    # The library drops the last interval of a short form that lacks its final line break.
    if content.endswith(b'"') and b"\0" not in content:
        content += b"\n"
    # The library takes only a path. It reads the UTF-16 that Praat writes for text beyond ASCII.
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "copy")).write_bytes(content)
        try:
            grid = textgrid.openTextgrid(str(copy), True, "silence", "rename")
        # A foreign or cut file fails wherever the parser happens to be, with any type of error.
        except Exception as error:
            # Only in the short form does the library read a time such as 5e-05.
            message, remedy = "The file cannot be read as a TextGrid.", 'In Praat, use "Save as short text file".'
            raise UnusableInput(PROBLEM_KIND_UNREADABLE, message, remedy) from error
    tiers = [tier for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier) and _labelled(tier)]
    if not tiers:
        raise UnusableInput(PROBLEM_KIND_EMPTY_TEXT, "No interval has a label.", "Add the text, or remove the file.")
    return tiers


def _labelled(tier: Any) -> list[Any]:
    return [interval for interval in tier.entries if interval.label.strip() not in SILENCES]


def _spoken_tiers(tiers: list[Any]) -> list[tuple[Any, str]]:
    """Each with its speaker. Tiers of phrases come before those named for speakers, and those before words."""
    phrases, named, words = [], [], []
    for tier in tiers:
        name = clean_text(tier.name)
        parts = TIER_NAME.fullmatch(name[:300])
        speaker, content = (parts[1] or "", parts[2].lower()) if parts else ("", "")
        if content in WORDS:
            words.append((tier, speaker))
        elif content in PHRASES or TEXT_FIELDS & locate_fields([name]).keys():
            phrases.append((tier, speaker))
        elif content not in OTHER:
            named.append((tier, "" if UNNAMED.fullmatch(name) else name))
    phrases, named = ([each for each in found if not _marks_sound(each[0])] for found in (phrases, named))
    # Beside words, a tier of single labels says something about them, such as their parts of speech.
    named = [each for each in named if not words or _holds_phrases(each[0])]
    chosen: list[tuple[Any, str]] = []
    taken: set[tuple[float, float]] = set()
    for tier, speaker in phrases or named:
        # A tier with an earlier one's intervals says something about them, as a translation does.
        spans = {(interval.start, interval.end) for interval in _labelled(tier)}
        if 2 * len(spans & taken) <= len(spans):
            chosen.append((tier, speaker))
            taken |= spans
    if not chosen:
        return words
    # Some speakers may have only their words.
    spoken = sorted(taken)
    return chosen + [(tier, speaker) for tier, speaker in words if speaker and not _lies_within(tier, spoken)]


def _marks_sound(tier: Any) -> bool:
    return {interval.label.strip().lower() for interval in _labelled(tier)} <= VOICE_ACTIVITY


def _holds_phrases(tier: Any) -> bool:
    labels = [interval.label.strip() for interval in _labelled(tier)]
    return 3 * sum(bool(SEVERAL_WORDS.search(label)) for label in labels) >= len(labels)


def _lies_within(tier: Any, spans: list[tuple[float, float]]) -> bool:
    middles = [(interval.start + interval.end) / 2 for interval in _labelled(tier)]
    within = sum((at := bisect_right(spans, (middle, 0))) > 0 and middle < spans[at - 1][1] for middle in middles)
    return 2 * within > len(middles)
