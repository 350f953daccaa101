"""A dataset made of another, with a recogniser's text in the clips that had none."""

from collections.abc import Mapping

from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune.v1.cleaning_pb2 import CLEANING_STEP_TRANSCRIBE, STEP_OUTCOME_NOT_NEEDED
from voxtune.v1.clips_pb2 import PROBLEM_KIND_EMPTY_TEXT, PROBLEM_SEVERITY_WARNING, Clip, Problem
from voxtune_common.corpus.draft import Draft
from voxtune_common.corpus.layout import CorpusFolder, with_remedy
from voxtune_common.corpus.text import clean_text
from voxtune_common.storage.store import Store

# The text and the language, by clip id.
Texts = Mapping[str, tuple[str, str]]


def with_transcripts(
    store: Store, dataset: StoredDataset, texts: Texts, prefix: str, share: bool = False
) -> StoredDataset:
    draft = Draft.of(dataset, CorpusFolder(store, prefix))
    with with_remedy():
        for shard in () if share else draft.shards:
            store.copy(draft.folder.file("shards", shard), draft.folder.key("shards", shard.sha256))
            shard.ClearField("home")
    add_transcripts(draft, texts)
    return draft.write()


def add_transcripts(draft: Draft, texts: Texts) -> None:
    draft.problems = [problem for problem in draft.problems if not _awaited_text(problem)]
    wanted = [stored.clip for stored in draft.kept if not stored.clip.text]
    for clip in wanted:
        text, language = texts.get(clip.id, ("", ""))
        clip.text = clean_text(text)
        if clip.text:
            clip.machine_transcribed, clip.language = True, clip.language or language
        else:
            draft.problems.append(_nothing_heard(clip))
    if wanted:
        written = sum(bool(clip.text) for clip in wanted)
        draft.note(CLEANING_STEP_TRANSCRIBE, f"A recogniser wrote {written:,} of the {len(wanted):,} missing texts.")
    else:
        draft.note(CLEANING_STEP_TRANSCRIBE, "Every clip has its text.", STEP_OUTCOME_NOT_NEEDED)


def _awaited_text(problem: Problem) -> bool:
    return problem.kind == PROBLEM_KIND_EMPTY_TEXT and problem.severity == PROBLEM_SEVERITY_WARNING


def _nothing_heard(clip: Clip) -> Problem:
    return Problem(
        kind=PROBLEM_KIND_EMPTY_TEXT,
        severity=PROBLEM_SEVERITY_WARNING,
        file=clip.source,
        message=f"The recogniser heard no words in the clip at {clip.start_seconds:.1f} s, so it has no text.",
        remedy="If it is speech, type the text with `voxtune datasets edit`.",
    )
