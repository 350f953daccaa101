"""Cleans a dataset in the test's own process, stage by stage."""

import tempfile
from pathlib import Path

import torch

from tests.datasets.rig import Prepared
from voxtune.internal.v1.work_pb2 import Assignment, CleanWork
from voxtune.v1.cleaning_pb2 import CleaningOptions, CleaningStep, StepOutcome
from voxtune.v1.clips_pb2 import ClipFlagKind
from voxtune_cleaner.stages import clean
from voxtune_common.runners import hear
from voxtune_common.training import hub
from voxtune_common.worker.attempt import Attempt

QUICK = {"max_clip_seconds": 15, "score_quality": False, "transcribe": False, "check_text": False, "separate": False}
CPU = torch.device("cpu")


class Cleaned(Prepared):
    def __post_init__(self):
        super().__post_init__()
        self.dropped = list(self.corpus.clips(dropped=True))
        self.steps = {word(CleaningStep, each.step): each for each in self.dataset.steps}

    def outcome(self, step):
        return word(StepOutcome, self.steps[step].outcome)


def word(enum, number):
    return enum.Name(number).removeprefix(enum.Name(0).removesuffix("UNSPECIFIED")).lower()


def flags(clip):
    return [word(ClipFlagKind, flag.kind) for flag in clip.flags]


def work_for(parent, voice=None, **options):
    prefix = f"datasets/{len(parent.store.folders('datasets'))}"
    work = CleanWork(parent=parent.dataset, options=CleaningOptions(**QUICK | options), prefix=prefix)
    if voice:
        work.voice.CopyFrom(parent.store.put(f"uploads/{prefix}", voice))
    return work


def attempt_for(store, work, send=lambda update: None):
    home = store.local_path("").parent
    assignment = Assignment(clean=work)
    return Attempt(assignment, store, Path(tempfile.mkdtemp(dir=home)), home / "cache", send)


def cleaned(parent, voice=None, device=CPU, **options):
    """With a `transcriber`, in three stages."""
    work, store = work_for(parent, voice, **options), parent.store
    if name := options.get("transcriber"):
        work.transcriber.trainer, work.transcriber.base = "funasr", name
        work.draft.CopyFrom(clean(attempt_for(store, work), device))
        hearing = attempt_for(store, work)
        hearing.assignment.hear.CopyFrom(work)
        with hub.for_attempt(hearing):
            work.hearings.CopyFrom(hear.run(hearing, device, None).files[0])
    dataset = clean(attempt_for(store, work), device)
    store.delete_folder(f"{work.prefix}/work")
    return Cleaned(store, dataset)
