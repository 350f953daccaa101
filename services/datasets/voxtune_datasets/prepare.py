"""The child process that prepares one dataset: `python -m voxtune_datasets.prepare SCRATCH`."""

from itertools import islice

from voxtune.errors import InvalidInput
from voxtune.internal.v1.manifest_pb2 import Part, StoredClip
from voxtune.internal.v1.work_pb2 import StageResult
from voxtune.v1.clips_pb2 import CUTTER_ENERGY, CUTTER_VOICE_ACTIVITY, PreparationOptions, Problem
from voxtune_common.audio.voice_activity import require_voice_activity
from voxtune_common.corpus.cleaning import DEFAULT_CLIP_SECONDS
from voxtune_common.corpus.languages import language_code
from voxtune_common.corpus.layout import CorpusFolder
from voxtune_common.corpus.split import hold_out
from voxtune_common.corpus.text import clean_text
from voxtune_common.corpus.writer import write_manifest
from voxtune_common.storage.uploads import discarding_damaged_uploads
from voxtune_common.worker.attempt import Attempt, run_child
from voxtune_datasets.batches import extract_all, usable_processes
from voxtune_datasets.checks import check_amount, without_duplicates
from voxtune_datasets.inputs import expand_inputs, listed_files, uploads_of
from voxtune_datasets.limits import LIMITS, Limits
from voxtune_datasets.pairing import pair_files
from voxtune_datasets.problems import Location, Problems

PROBLEMS_IN_A_FAILURE = 5


def prepare(attempt: Attempt, limits: Limits = LIMITS, processes: int | None = None) -> StageResult:
    with discarding_damaged_uploads(attempt.store, uploads_of(attempt.assignment.prepare, attempt.store)):
        return _prepare(attempt, limits, processes)


def _prepare(attempt: Attempt, limits: Limits, processes: int | None) -> StageResult:
    work, problems = attempt.assignment.prepare, Problems()
    options = with_defaults(work.options)
    if options.cutter == CUTTER_VOICE_ACTIVITY:
        require_voice_activity()

    def report(activity: str, done: int, total: int) -> None:
        attempt.progress(activity, done, total)
        attempt.stop_if_asked()

    listed = listed_files(work, attempt.store, attempt.scratch, problems)
    files = expand_inputs(listed, attempt.scratch, limits, problems, lambda done: report("unpacking archives", done, 0))
    recordings = pair_files(files, options, limits, problems, lambda *at: report("reading transcripts", *at))

    shards: list[Part] = []
    scripts: list[Part] = []
    extracted: list[StoredClip] = []
    discarded = 0.0
    for batch in extract_all(attempt, recordings, options, limits, processes or usable_processes()):
        shards += batch.shards
        scripts += batch.scripts
        extracted += batch.clips
        discarded += batch.discarded_seconds
        problems.extend(batch.problems)
    clips = without_duplicates(extracted, problems)
    if not clips:
        raise InvalidInput(_why_empty(problems))
    seconds = sum(stored.clip.seconds for stored in clips)
    discarded += sum(stored.clip.seconds for stored in extracted) - seconds
    check_amount(seconds, problems)
    hold_out(clips)
    folder = CorpusFolder(attempt.store, work.prefix)
    dataset = write_manifest(folder, options, shards, clips, list(problems), discarded, scripts=scripts)
    return StageResult(datasets=[dataset])


def with_defaults(asked: PreparationOptions) -> PreparationOptions:
    options = PreparationOptions(cutter=CUTTER_ENERGY, max_clip_seconds=DEFAULT_CLIP_SECONDS)
    options.MergeFrom(asked)
    options.language, options.speaker = language_code(asked.language), clean_text(asked.speaker)
    return options


def _why_empty(problems: Problems) -> str:
    causes = map(_as_line, islice(problems, PROBLEMS_IN_A_FAILURE))
    return "\n  ".join(["No usable audio was found. Add recordings, such as WAV, FLAC or MP3 files.", *causes])


def _as_line(problem: Problem) -> str:
    where = f"{Location(problem.file, problem.line)}: " if problem.file else ""
    return " ".join(f"{where}{problem.message} {problem.remedy}".splitlines())


if __name__ == "__main__":
    run_child(prepare)
