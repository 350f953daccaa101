"""Each clip's errors, the commonest confusions, and the recall of a list of terms."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.models_pb2 import ClipResult, Confusion, EvaluateModelResponse, TermRecall
from voxtune_funasr.scores.alignment import Run, runs_of, written
from voxtune_funasr.scores.normalising import words_of

MOST_CONFUSIONS = 100


class Heard(NamedTuple):
    clip: Clip
    text: str
    language: str


def details_of(heard: Sequence[Heard], terms: Sequence[str]) -> EvaluateModelResponse:
    details = EvaluateModelResponse(terms=term_recalls(heard, terms))
    for each in sorted(heard, key=lambda each: (each.clip.source, each.clip.start_seconds)):
        details.clips.append(_result(each.clip, each.text, runs_of(each.clip.text, each.text, each.language)))
    confused = Counter((error.said, error.heard) for clip in details.clips for error in clip.errors)
    for (said, mistaken), count in confused.most_common(MOST_CONFUSIONS):
        details.confusions.add(said=said, heard=mistaken, count=count)
    return details


def term_recalls(heard: Sequence[Heard], terms: Sequence[str]) -> list[TermRecall]:
    """A term is recognised where all its words are right, in their place."""
    recalls = [TermRecall(term=term) for term in dict.fromkeys(terms)]

    @cache
    def by_first_word(language: str) -> dict[str, list[tuple[list[str], TermRecall]]]:
        found = defaultdict(list)
        for recall in recalls:
            if words := words_of(recall.term, language=language)[0]:
                found[words[0]].append((words, recall))
        return found

    for clip, text, language in heard if recalls else ():
        runs = runs_of(clip.text, text, language)
        said = [word for run in runs for word in run.said]
        right = [not run.errors for run in runs for _ in run.said]
        for start, first in enumerate(said):
            for words, recall in by_first_word(language).get(first, ()):
                if said[start : start + len(words)] == words:
                    recall.said += 1
                    recall.recognised += all(right[start : start + len(words)])
    return recalls


def _result(clip: Clip, hypothesis: str, runs: Sequence[Run]) -> ClipResult:
    return ClipResult(
        clip_id=clip.id,
        source=clip.source,
        start_seconds=clip.start_seconds,
        reference=clip.text,
        hypothesis=hypothesis,
        word_count=sum(len(run.said) for run in runs),
        substitutions=sum(run.errors for run in runs if run.said and run.heard),
        deletions=sum(run.errors for run in runs if not run.heard),
        insertions=sum(run.errors for run in runs if not run.said),
        errors=confusions(runs),
    )


def confusions(runs: Sequence[Run]) -> Iterator[Confusion]:
    """Errors in a row are one, as when "ibuprofen" is heard as "i be profen"."""
    for wrong, group in groupby(runs, lambda run: run.errors > 0):
        if wrong:
            alike = list(group)
            said, heard = [w for run in alike for w in run.said], [w for run in alike for w in run.heard]
            yield Confusion(said=written(said), heard=written(heard), count=1)
