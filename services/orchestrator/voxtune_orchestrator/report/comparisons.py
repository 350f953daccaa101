"""Held-out clips side by side: as recorded, from the base, and from the tuned weights."""

from collections.abc import Sequence
from dataclasses import dataclass

from voxtune.errors import Damaged
from voxtune.internal.v1.samples_pb2 import Audition, Samples, Take
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.jobs_pb2 import StageReport
from voxtune_common.reporting import BASE, RECORDING, TUNED, samples_path
from voxtune_common.storage.store import Store
from voxtune_orchestrator.report.report_data import ReportData

MOST_OTHER_STEPS = 6


@dataclass(frozen=True)
class Cell:
    label: str
    take: Take
    chosen: bool = False


@dataclass(frozen=True)
class Comparison:
    clip: Clip
    cells: Sequence[Cell]

    @property
    def has_sound(self) -> bool:
        return any(cell.take.HasField("preview") for cell in self.cells)

    @property
    def errors(self) -> float:
        return sum(cell.take.scores.get("wer", 0) for cell in self.cells if cell.chosen)


def of_speech(data: ReportData, store: Store) -> list[Comparison]:
    if data.of_checkpoint or not data.record.HasField("audition"):
        return []
    labels = {RECORDING: "Recording", BASE: "Base", TUNED: "Tuned"}
    return [
        Comparison(trial.clip, [Cell(labels[r], trial.takes[r], r == TUNED) for r in labels if r in trial.takes])
        for trial in Audition.FromString(_content(store, data.record.audition)).trials
    ]


def of_stage(data: ReportData, report: StageReport, store: Store) -> list[Comparison]:
    """The chosen step comes first after the base. Sounds then get the other steps that can still be exported."""

    def samples(step: int) -> Samples:
        return Samples.FromString(_content(store, data.samples.get(samples_path(report.name, step))))

    base, chosen = samples(0).samples, report.best.step
    kept = {each.step for each in data.checkpoints if each.stage == report.name} - {chosen}
    others = sorted(step for step in kept if samples_path(report.name, step) in data.samples)
    if not any(sample.take.HasField("preview") for sample in base):
        others = []
    elif len(others) > MOST_OTHER_STEPS:
        others = [others[index * (len(others) - 1) // (MOST_OTHER_STEPS - 1)] for index in range(MOST_OTHER_STEPS)]
    takes = {step: {each.name: each.take for each in samples(step).samples} for step in filter(None, [chosen, *others])}
    return [
        Comparison(
            sample.clip,
            [
                Cell("Recording", Take(preview=sample.recording if sample.HasField("recording") else None)),
                Cell("Base", sample.take),
                *(
                    Cell(f"{'Tuned, step' if step == chosen else 'Step'} {step:,}", each[sample.name], step == chosen)
                    for step, each in takes.items()
                    if sample.name in each
                ),
            ],
        )
        for sample in base
    ]


def _content(store: Store, stored: StoredFile | None) -> bytes:
    """A lost sample must not keep a model from being downloaded, or its job from being deleted."""
    try:
        return store.read(stored) if stored else b""
    except Damaged:
        return b""
