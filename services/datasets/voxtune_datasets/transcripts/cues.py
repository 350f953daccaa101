"""What all transcripts of one long recording share: cues of text with their times."""

import re
from collections.abc import Iterable
from dataclasses import replace
from statistics import median

from voxtune.v1.clips_pb2 import PROBLEM_KIND_MALFORMED
from voxtune_common.corpus.text import clean_text, shortened
from voxtune_datasets.problems import UnusableInput
from voxtune_datasets.transcripts.entry import Entry, Span

# Chinese and Japanese put no space where a line is broken.
BREAK_IN_CJK = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef])\n(?=[\u3000-\u9fff\uff00-\uffef])")
# No words, and a time with its fraction or its hours: a cue's timings, even if they are mistyped.
ONLY_TIMES = re.compile(r"(?=.*\d:\d\d(?:[.,]\d|:\d\d\W+\d+:))[\W\d]*")
PHONE = re.compile(r"[^\u3000-\ud7ff]{1,3}")
# Few phones have three letters, and many short words do.
SHORT_WORD = re.compile(r"[^\W\d_]{3}")
SHORT_WORDS_SHARE = 0.4
SILENCE_LABELS = frozenset({"sil", "pau", "sp", "h#"})
PAUSE_LABELS = SILENCE_LABELS | {"SP", "AP"}
SENTENCE_ENDS = tuple(".?!。？！")
LONGEST_PHONE_SECONDS = 0.13
PAUSE_SECONDS = 0.3
LONGEST_WORD_SECONDS = 1
LONGEST_PHRASE_SECONDS = 15


def joined_lines(lines: Iterable[str]) -> str:
    return clean_text(BREAK_IN_CJK.sub("", "\n".join(filter(None, map(clean_text, lines)))))


def with_words_joined(entries: list[Entry]) -> list[Entry]:
    """An aligner times every word. Words with no pause between them make one clip."""
    timed = [(each, each.span.start, each.span.end) for each in entries if each.span and each.span.end and each.text]
    if len(timed) < max(2, len(entries)) or 10 * sum(" " in str(each.text) for each in entries) > len(entries):
        return entries
    labels, usual_seconds = [str(each.text) for each in entries], median(end - start for _, start, end in timed)
    if _are_phones(labels, usual_seconds):
        message = f'The labels are phones, such as "{shortened(" ".join(labels[:8]))}", and not words.'
        raise UnusableInput(PROBLEM_KIND_MALFORMED, message, "Give the words, or remove the file.")
    if usual_seconds >= LONGEST_WORD_SECONDS or all(label.endswith(SENTENCE_ENDS) for label in labels):
        return entries
    phrases: list[list[tuple[Entry, float, float]]] = []
    spoken = [each for each in timed if each[0].text not in SILENCE_LABELS]
    for word, start, end in sorted(spoken, key=lambda each: (each[0].speaker, each[1])):
        last = phrases[-1] if phrases else None
        follows = last and last[0][0].speaker == word.speaker and start - last[-1][2] < PAUSE_SECONDS
        if last and follows and end - last[0][1] <= LONGEST_PHRASE_SECONDS:
            last.append((word, start, end))
        else:
            phrases.append([(word, start, end)])
    return [
        replace(
            words[0][0],
            text=joined_lines(str(word.text) for word, _, _ in words),
            span=Span(words[0][1], max(end for _, _, end in words)),
        )
        for words in phrases
    ]


def _are_phones(labels: list[str], usual_seconds: float) -> bool:
    sounds = [label for label in labels if label not in PAUSE_LABELS]
    are_short = 10 * sum(map(bool, map(PHONE.fullmatch, labels))) >= 9 * len(labels)
    are_words = sum(map(bool, map(SHORT_WORD.fullmatch, sounds))) > SHORT_WORDS_SHARE * len(sounds)
    return are_short and not are_words and (usual_seconds < LONGEST_PHONE_SECONDS or len(sounds) < len(labels))
