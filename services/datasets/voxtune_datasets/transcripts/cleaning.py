"""Leaves only spoken words in a transcript's entries, and reports what that changed, once for each file."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from voxtune.v1.clips_pb2 import PROBLEM_KIND_MARKUP, PROBLEM_KIND_UNKNOWN_LANGUAGE
from voxtune_common.corpus.languages import is_known_language
from voxtune_common.corpus.text import shortened
from voxtune_datasets.problems import Location, Problems
from voxtune_datasets.transcripts.entry import Entry
from voxtune_datasets.transcripts.markup import CAPTIONS, SECOND_SPEAKER, spoken_words

# "Ann Lee: ", and WhisperX's "[SPEAKER_00]: ".
SPEAKER_LABEL = re.compile(
    r"(?:(?:>>|[-–]) ?)?(?:\[\[?(SPEAKER[ _]\d{1,3})\]\]?:?"
    r"|([^\W\d_][\w.'-]{0,24}(?: [\w.'-]{1,24}){0,2})(?:: |：)) ?(?=\S)"
)
# "He said: ", and "他说：", introduce what somebody says.
CLAUSE = re.compile(
    r"[A-Z]\S* (?:\S+ )?(?!(?:van|von|de[nlr]?|da|di|la|bin)\b)[a-z].*|.*[说說道问問答曰]"
    r"|(?![\u30a1-\u30ff]+$)[\u3040-\u9fff]{7,}"
)
# Where a subtitle's next line may have begun. It is a label only if the name is one elsewhere.
LATER_LABEL = re.compile(
    r"(?:(?<=[.?!…>-] )|(?<=[。？！])|(?<= )(?=[A-Z]{3,20}:))([^\W\d_][\w'-]{0,24}(?: [\w'-]{1,24}){0,2})(?:: |：)"
)
# A list's rows may have their start and end after the file's name, with only spaces between.
LEADING_TIMES = re.compile(r"(\d{1,6}\.\d+) (\d{1,6}\.\d+) ")
# With labels on this share of the subtitles, they tell who speaks. Fewer mark only some changes of speaker.
LABELLED_SHARE = 0.8
KEEP_IT = "To train on them on purpose, set keep_markup."
DOUBTFUL, PHONETIC, UNREAD_TIMES = "doubtful", "phonetic", "unread times"


@dataclass
class Finding:
    first: Location
    example: str
    count: int = 0


class Findings(dict[str, Finding]):
    def add(self, sort: str, entry: Entry, example: str) -> None:
        self.setdefault(sort, Finding(entry.location, shortened(example))).count += 1


def cleaned(entries: list[Entry], in_subtitles: bool, problems: Problems) -> list[Entry]:
    """A timed entry that has no words left is dropped. An export's texts are final, and stay as they are."""
    findings, kept = Findings(), []
    have_times = sum(map(_begins_with_times, entries)) > max(1, len(entries) / 2)
    for entry in _without_speaker_labels(entries, findings) if in_subtitles else entries:
        if not entry.text or entry.from_export:
            kept.append(entry)
            continue
        if have_times and _begins_with_times(entry):
            findings.add(UNREAD_TIMES, entry, entry.text)
            kept.append(replace(entry, text=""))
            continue
        spoken = spoken_words(entry.text, in_subtitles)
        for sort, example in spoken.removed.items():
            findings.add(sort, entry, example)
        if spoken.phonetic:
            findings.add(PHONETIC, entry, entry.text)
            kept.append(replace(entry, text=""))
            continue
        if spoken.doubtful:
            findings.add(DOUBTFUL, entry, spoken.doubtful)
        if spoken.text or not entry.span:
            kept.append(entry if spoken.text == entry.text else replace(entry, text=spoken.text))
    for sort, finding in findings.items():
        _report(sort, finding, problems)
    return kept


def check_languages(entries: list[Entry], problems: Problems) -> None:
    for language, location in {entry.language: entry.location for entry in reversed(entries)}.items():
        if not is_known_language(language):
            message = f'"{shortened(language)}" is not a language of ISO 639, so a trainer may leave its clips out.'
            problems.warning(location, PROBLEM_KIND_UNKNOWN_LANGUAGE, message, "Give a code such as en, or a name.")


def _begins_with_times(entry: Entry) -> bool:
    times = LEADING_TIMES.match(entry.text or "")
    return times is not None and float(times[1]) < float(times[2])


def _without_speaker_labels(entries: list[Entry], findings: Findings) -> list[Entry]:
    """A name counts as a label if it comes again, is in capitals, or nearly every subtitle has one."""
    matches = _speaker_labels(entries)
    names = Counter(match[1] or match[2] for match in matches if match)
    throughout = names.total() >= max(2, LABELLED_SHARE * len(entries))
    result = []
    for entry, match in zip(entries, matches, strict=True):
        name = (match[1] or match[2]) if match else ""
        if match and (throughout or names[name] > 1 or (name.isupper() and len(name) > 2)):
            findings.add(CAPTIONS, entry, match[0].strip())
            rest = match.string[match.end() :]
            text = LATER_LABEL.sub(lambda later: "" if later[1] in names else later[0], rest)
            is_alone = text == rest and not SECOND_SPEAKER.search(rest)
            speaker = entry.speaker or (name if is_alone and (throughout or match[1]) else "")
            entry = replace(entry, text=text, speaker=speaker)
        result.append(entry)
    return result


def _speaker_labels(entries: list[Entry]) -> list[re.Match[str] | None]:
    """A name such as "Old man" looks like a clause, but it takes turns with others throughout a file."""
    matches = [SPEAKER_LABEL.match(entry.text or "") for entry in entries]
    names = Counter(match[1] or match[2] for match in matches if match)
    take_turns = len(names) > 1 and names.total() >= LABELLED_SHARE * len(entries)
    clauses = {name for name, count in names.items() if CLAUSE.fullmatch(name) and not (take_turns and count > 1)}
    return [None if match and match[2] in clauses else match for match in matches]


def _report(sort: str, finding: Finding, problems: Problems) -> None:
    texts = "A text" if finding.count == 1 else f"{finding.count:,} texts"
    if sort == PHONETIC:
        message = f'{texts} spelled sounds instead of words, as in "{finding.example}", and went unused.'
        problems.error(finding.first, PROBLEM_KIND_MARKUP, message, "Give the words, or set keep_markup.")
    elif sort == UNREAD_TIMES:
        message = f'{texts} began with times, as in "{finding.example}", and went unused.'
        remedy = "Separate the fields with tabs, under the header file, start, end, text."
        problems.error(finding.first, PROBLEM_KIND_MARKUP, message, remedy)
    elif sort == DOUBTFUL:
        message = f'{texts} had words in brackets, such as "{finding.example}", which were kept.'
        problems.warning(finding.first, PROBLEM_KIND_MARKUP, message, "Remove them if they are not spoken.")
    else:
        message = f'{texts} had {sort}, such as "{finding.example}", which were taken out.'
        problems.note(finding.first, PROBLEM_KIND_MARKUP, message, KEEP_IT)
