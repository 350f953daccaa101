"""A dataset that is being made of another, whose audio it shares."""

import posixpath
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from voxtune.errors import InvalidInput
from voxtune.internal.v1.manifest_pb2 import Part, Script, StoredClip
from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune.v1 import clips_pb2
from voxtune.v1.cleaning_pb2 import STEP_OUTCOME_DONE, CleaningStep, StepOutcome, StepSummary
from voxtune.v1.clips_pb2 import Clip, ClipFlagKind, PreparationOptions, Problem
from voxtune_common.audio import Audio, encode_flac
from voxtune_common.corpus.cleaning import LONG_SECONDS
from voxtune_common.corpus.layout import CorpusFolder
from voxtune_common.corpus.measures import measure
from voxtune_common.corpus.reader import Corpus
from voxtune_common.corpus.shards import ShardReader
from voxtune_common.corpus.split import hold_out
from voxtune_common.corpus.text import shortened
from voxtune_common.corpus.tracks import track_of
from voxtune_common.corpus.writer import ShardWriter, write_manifest


@dataclass
class Draft:
    """Its shards' homes count from `folder`."""

    folder: CorpusFolder
    options: PreparationOptions
    shards: list[Part]
    # The dropped ones too.
    clips: list[StoredClip]
    problems: list[Problem]
    scripts: list[Script]
    discarded_seconds: float
    steps: list[StepSummary] = field(default_factory=list)

    @classmethod
    def of(cls, parent: StoredDataset, folder: CorpusFolder) -> "Draft":
        corpus = Corpus(folder.store, parent)
        shards = [folder.shared(shard, corpus.folder) for shard in corpus.manifest.shards]
        clips, problems, scripts = list(corpus.by_id.values()), list(corpus.problems()), list(corpus.scripts())
        draft = cls(folder, corpus.manifest.options, shards, clips, problems, scripts, parent.summary.discarded_seconds)
        if corpus.manifest.dropped_pages:
            draft.sort()
        return draft

    @property
    def kept(self) -> list[StoredClip]:
        return [stored for stored in self.clips if not stored.clip.dropped]

    def reader(self) -> ShardReader:
        return ShardReader(self.folder, self.shards)

    def moved(self, path: str) -> "Draft":
        """To be written in another folder."""
        folder = self.folder.beside(path)
        return replace(self, folder=folder, shards=[folder.shared(shard, self.folder) for shard in self.shards])

    def sort(self) -> None:
        self.clips.sort(key=lambda stored: (track_of(stored.clip), stored.clip.start_seconds))

    def note(self, step: CleaningStep, message: str, outcome: StepOutcome = STEP_OUTCOME_DONE) -> None:
        self.steps.append(StepSummary(step=step, outcome=outcome, message=message))

    def write(self, split_anew: bool = False) -> StoredDataset:
        """The held-out clips stay as they are where they can, so that scores on the two datasets compare."""
        # Two clips can come to hold the same sound, and then have one id.
        unique = {stored.clip.id: stored for stored in sorted(self.clips, key=lambda stored: not stored.clip.dropped)}
        self.clips = [stored for stored in self.clips if unique[stored.clip.id] is stored]
        kept, dropped = self.kept, [stored for stored in self.clips if stored.clip.dropped]
        if not kept:
            raise InvalidInput("That would drop every clip. Keep at least one, or delete the dataset.")
        for stored in dropped:
            stored.clip.held_out = False
        # Trainers that need text pass over clips without it, which must not empty either side of the split.
        if split_anew or len({stored.clip.held_out for stored in [s for s in kept if s.clip.text] or kept}) < 2:
            hold_out(kept)
        used = {stored.shard for stored in self.clips}
        problems = [*_outstanding(self.problems, self.clips), *_wrong_texts(self.clips)]
        dataset = write_manifest(
            self.folder,
            self.options,
            [shard for shard in self.shards if shard.sha256 in used],
            kept,
            sorted(problems, key=lambda problem: (problem.severity, problem.kind)),
            self.discarded_seconds,
            dropped,
            [self.folder.put("scripts", script.SerializeToString()) for script in self.scripts],
        )
        homes = {shard.home for shard in self.shards if shard.sha256 in used and shard.home}
        dataset.lender_ids.extend(sorted(map(posixpath.basename, homes)))
        dataset.steps.extend(sorted(self.steps, key=lambda summary: summary.step))
        return dataset


def recut(like: StoredClip, start: float, audio: Audio, shards: ShardWriter, exact: bool = True) -> StoredClip:
    """A new clip with another's labels. With `exact`, samples of more than 16 bits stay as they are."""
    measures = measure(audio.samples, audio.rate)
    stored = StoredClip(
        clip=like.clip, recording=like.recording, contour=measures.contour, bandwidth_hz=measures.bandwidth_hz
    )
    stored.clip.start_seconds, stored.clip.seconds = round(start * audio.rate) / audio.rate, audio.seconds
    samples = audio.samples / max(1, measures.peak)
    deep = exact and bool(np.any(np.rint(samples * 32768) != samples * 32768))
    shards.add(stored, encode_flac(samples, audio.rate, 24 if deep else 16))
    return stored


def has_flag(clip: Clip, kind: ClipFlagKind) -> bool:
    return any(flag.kind == kind for flag in clip.flags)


def clear_flags(clip: Clip, kinds: Container[ClipFlagKind]) -> None:
    for flag in [flag for flag in clip.flags if flag.kind in kinds]:
        clip.flags.remove(flag)


def _outstanding(problems: Iterable[Problem], every: list[StoredClip]) -> list[Problem]:
    """Without the warnings that the changes have settled."""
    clips, sources = [stored.clip for stored in every if not stored.clip.dropped], {each.clip.source for each in every}
    still_in = {
        clips_pb2.PROBLEM_KIND_EMPTY_TEXT: {clip.source for clip in clips if not clip.text},
        clips_pb2.PROBLEM_KIND_CLIP_LENGTH: {clip.source for clip in clips if clip.seconds > LONG_SECONDS},
    }

    def settled(problem: Problem) -> bool:
        if problem.severity != clips_pb2.PROBLEM_SEVERITY_WARNING or problem.kind not in still_in:
            return problem.kind == clips_pb2.PROBLEM_KIND_WRONG_TEXT
        # A problem may name the file of the text, and not the recording.
        return problem.file not in still_in[problem.kind] if problem.file in sources else not still_in[problem.kind]

    return [problem for problem in problems if not settled(problem)]


def _wrong_texts(clips: Iterable[StoredClip]) -> list[Problem]:
    return [
        Problem(
            kind=clips_pb2.PROBLEM_KIND_WRONG_TEXT,
            severity=clips_pb2.PROBLEM_SEVERITY_WARNING,
            file=clip.source,
            message=f'The clip {clip.id} has the text "{shortened(clip.text)}", but the recogniser heard '
            f'"{shortened(flag.heard)}".' + " It was dropped." * clip.dropped,
            remedy="Correct or restore it with `voxtune datasets edit`.",
        )
        for clip in (stored.clip for stored in clips)
        for flag in clip.flags
        if flag.kind == clips_pb2.CLIP_FLAG_KIND_WRONG_TEXT
    ]
