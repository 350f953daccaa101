"""Gives the clips of a long recording their parts of its untimed text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise

from voxtune.cli.text import count, duration
from voxtune.internal.v1.cleaning_pb2 import Hearing
from voxtune.internal.v1.manifest_pb2 import Script, StoredClip
from voxtune.v1 import cleaning_pb2, clips_pb2
from voxtune.v1.clips_pb2 import Problem
from voxtune.v1.models_pb2 import Word
from voxtune_cleaner.activity import quietest_moment
from voxtune_cleaner.spans import Span, clock, closed, span_of
from voxtune_cleaner.texts.matching import Heard, match
from voxtune_common.corpus.cleaning import clips_to_align, longest_unaligned
from voxtune_common.corpus.draft import Draft, recut
from voxtune_common.corpus.shards import Timeline
from voxtune_common.corpus.text import WORD, clean_text, joined, shortened
from voxtune_common.corpus.writer import ShardWriter

# With less, it is the text of some other recording, or the recogniser does not have the language.
LEAST_AGREEMENT = 0.2
# How far a word's time may be off.
TOLERANCE_SECONDS = 0.2
SHORTEST_SECONDS = 0.15


def set_texts_aside(draft: Draft, options: cleaning_pb2.CleaningOptions) -> None:
    """Frees the clips that are to be aligned of their texts, so that they can be cut."""
    for clip in (stored.clip for stored in draft.kept):
        if clip.text and not clip.machine_transcribed and clip.seconds > longest_unaligned(options):
            script = Script(
                source=clip.source, text=clip.text, channel=clip.channel if clip.HasField("channel") else None
            )
            script.start_seconds, script.end_seconds = clip.start_seconds, clip.start_seconds + clip.seconds
            draft.scripts.append(script)
            clip.text = ""
    for clips in clips_to_align(draft.scripts, draft.kept, machine_text_too=True):
        for stored in clips:
            stored.clip.text, stored.clip.machine_transcribed = "", False


def align(draft: Draft, hearings: Mapping[str, Hearing]) -> None:
    aligner, scripts = Aligner(draft, hearings), draft.scripts
    waiting = zip(scripts, clips_to_align(scripts, draft.clips), strict=True)
    draft.scripts = [script for script, clips in waiting if not aligner.align(script, clips)]
    aligner.finish(len(scripts))


def note_unaligned(draft: Draft, cause: str) -> None:
    draft.problems = [each for each in draft.problems if each.kind != clips_pb2.PROBLEM_KIND_UNALIGNED_TEXT]
    for script in draft.scripts:
        message, remedy = (
            f"Its text is not in its clips, so transcribing or training gives them machine text. {cause}",
            "Clean it again, with another transcriber if need be.",
        )
        draft.problems.append(_warning(clips_pb2.PROBLEM_KIND_UNALIGNED_TEXT, script.source, message, remedy))


class Aligner:
    def __init__(self, draft: Draft, hearings: Mapping[str, Hearing]) -> None:
        self._draft, self._hearings = draft, hearings
        self._reader, self._shards = draft.reader(), ShardWriter(draft.folder)
        self._replaced: dict[str, list[StoredClip]] = {}
        self._clips, self._unspoken_words, self._unwritten_seconds = 0, 0, 0.0

    def align(self, script: Script, clips: Sequence[StoredClip]) -> bool:
        """False if the text does not fit the recording."""
        words = [(n, word) for n, stored in enumerate(clips) for word in self._hearing(stored).words]
        matching = match(script.text, [Heard(word.text, number) for number, word in words])
        if matching.agreement < LEAST_AGREEMENT:
            return False
        by_clip = defaultdict(list)
        for (number, word), text in zip(words, matching.texts, strict=True):
            by_clip[number].append((word, text))
        made = [each for number, stored in enumerate(clips) for each in self._divided(stored, by_clip[number])]
        for place, text in matching.unspoken:
            number, word = words[min(place, len(words) - 1)]
            at = clock(
                clips[number].clip.start_seconds + (word.start_seconds if place < len(words) else word.end_seconds)
            )
            length = len(WORD.findall(text))
            message = f'Near {at}, text of {count(length, "word")} is not spoken, and was left out: "{shortened(text)}"'
            self._report(clips_pb2.PROBLEM_KIND_UNSPOKEN_TEXT, script, message, "If it is spoken, add it to its clip.")
            self._unspoken_words += length
        self._report_unwritten(script, made)
        return True

    def finish(self, total: int) -> None:
        draft, done = self._draft, total - len(self._draft.scripts)
        self._shards.flush()
        draft.shards += self._shards.shards
        draft.clips = [each for stored in draft.clips for each in self._replaced.get(stored.clip.id, [stored])]
        cause = "The recogniser heard little of it, so it may be another recording's, or in another language."
        note_unaligned(draft, cause)
        message = (
            f"{count(done, 'text')} of {total:,} went into {count(self._clips, 'clip')}. Left out: "
            f"{count(self._unspoken_words, 'word')} never spoken, and {duration(self._unwritten_seconds)} of speech "
            "that is not in the text."
        )
        outcome = cleaning_pb2.STEP_OUTCOME_DONE if done else cleaning_pb2.STEP_OUTCOME_NOT_POSSIBLE
        draft.note(cleaning_pb2.CLEANING_STEP_ALIGN, message if done else cause, outcome)

    def _hearing(self, stored: StoredClip) -> Hearing:
        return self._hearings.get(stored.clip.id, Hearing())

    def _divided(self, stored: StoredClip, words: Sequence[tuple[Word, str | None]]) -> list[StoredClip]:
        """Speech that the text lacks is cut off from the rest."""
        if stored.clip.id not in self._hearings:
            return []
        stored.clip.language = stored.clip.language or self._hearing(stored).language
        groups = [list(group) for _, group in groupby(words, lambda pair: pair[1] is None)] or [[]]
        parts = [stored]
        if len(groups) > 1:
            timeline, spans = Timeline(self._reader, [stored]), self._spans(stored, groups)
            parts = [recut(stored, span.start, timeline.read(*span), self._shards) for span in spans]
            self._replaced[stored.clip.id] = parts
        for part, group in zip(parts, groups, strict=True):
            part.clip.text = clean_text("".join(text or "" for _, text in group))
            if part.clip.text:
                self._clips += 1
            else:
                heard = clean_text("".join(word.text for word, _ in group))
                reason = "Its speech is not in the recording's text."
                part.clip.flags.add(kind=clips_pb2.CLIP_FLAG_KIND_NOT_IN_TEXT, reason=reason, heard=heard)
                part.clip.dropped = True
        return parts

    def _spans(self, stored: StoredClip, groups: Sequence[Sequence[tuple[Word, str | None]]]) -> Iterator[Span]:
        timeline, (start, end) = Timeline(self._reader, [stored]), span_of(stored)
        least = min(SHORTEST_SECONDS, stored.clip.seconds / len(groups))
        for number, (before, after) in enumerate(pairwise(groups), 1):
            first, last = sorted((before[-1][0].end_seconds, after[0][0].start_seconds))
            first, last = (
                stored.clip.start_seconds + at for at in (first - TOLERANCE_SECONDS, last + TOLERANCE_SECONDS)
            )
            cut = max(first, start) + quietest_moment(
                timeline.read(max(first, start), min(last, end)).samples, timeline.rate
            )
            cut = min(max(cut, start + least), end - least * (len(groups) - number))
            yield Span(start, cut)
            start = cut
        yield Span(start, end)

    def _report_unwritten(self, script: Script, clips: Sequence[StoredClip]) -> None:
        for has_text, group in groupby(clips, lambda stored: bool(stored.clip.text)):
            if not has_text:
                lacking = list(group)
                (span,) = closed(map(span_of, lacking), float("inf"))
                heard = shortened(joined(stored.clip.flags[-1].heard for stored in lacking))
                message = f'The speech from {clock(span.start)} to {clock(span.end)} is not in the text: "{heard}"'
                remedy = "It was dropped. To keep it, give its clips their text."
                self._report(clips_pb2.PROBLEM_KIND_UNWRITTEN_SPEECH, script, message, remedy)
                self._unwritten_seconds += sum(stored.clip.seconds for stored in lacking)

    def _report(self, kind: clips_pb2.ProblemKind, script: Script, message: str, remedy: str) -> None:
        self._draft.problems.append(_warning(kind, script.source, message, remedy))


def _warning(kind: clips_pb2.ProblemKind, source: str, message: str, remedy: str) -> Problem:
    return Problem(kind=kind, severity=clips_pb2.PROBLEM_SEVERITY_WARNING, file=source, message=message, remedy=remedy)
