"""A copy of a dataset with a recogniser's text in the clips that had none."""

from collections.abc import Mapping

from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune.v1.clips_pb2 import PROBLEM_KIND_EMPTY_TEXT, PROBLEM_SEVERITY_WARNING, Clip, Problem
from voxtune_common.corpus.layout import CorpusFolder, with_remedy
from voxtune_common.corpus.reader import Corpus
from voxtune_common.corpus.split import hold_out
from voxtune_common.corpus.text import clean_text
from voxtune_common.corpus.writer import write_manifest
from voxtune_common.storage.store import Store


def with_transcripts(
    store: Store, dataset: StoredDataset, texts: Mapping[str, tuple[str, str]], prefix: str
) -> StoredDataset:
    """texts: the text and language by clip id. The copy lies wholly under `prefix`, so either can be deleted alone."""
    corpus, folder = Corpus(store, dataset), CorpusFolder(store, prefix)
    with with_remedy():
        for shard in corpus.manifest.shards:
            store.copy(corpus.folder.file("shards", shard), folder.key("shards", shard.sha256))

    clips = list(corpus.stored_clips())
    problems = [problem for problem in corpus.problems() if not _awaited_text(problem)]
    for clip in (stored.clip for stored in clips if not stored.clip.text):
        text, language = texts.get(clip.id, ("", ""))
        clip.text = clean_text(text)
        if clip.text:
            clip.machine_transcribed, clip.language = True, clip.language or language
        else:
            problems.append(_nothing_heard(clip))
    # Trainers that need text pass over clips without it, which must not empty either side of the split.
    if len({stored.clip.held_out for stored in clips if stored.clip.text}) < 2:
        hold_out(clips)
    problems.sort(key=lambda problem: (problem.severity, problem.kind))
    manifest = corpus.manifest
    return write_manifest(folder, manifest.options, manifest.shards, clips, problems, dataset.summary.discarded_seconds)


def _awaited_text(problem: Problem) -> bool:
    return problem.kind == PROBLEM_KIND_EMPTY_TEXT and problem.severity == PROBLEM_SEVERITY_WARNING


def _nothing_heard(clip: Clip) -> Problem:
    return Problem(
        kind=PROBLEM_KIND_EMPTY_TEXT,
        severity=PROBLEM_SEVERITY_WARNING,
        file=clip.source,
        message=f"The recogniser heard no words in the clip at {clip.start_seconds:.1f} s, so it has no text.",
        remedy="If it is speech, export the dataset, type the text, and add it again.",
    )
