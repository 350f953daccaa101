"""Everything in the database that a page or a card tells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from voxtune.internal.v1.stored_pb2 import ModelSource, StoredFile
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune.internal.v1.work_pb2 import DatasetUse
from voxtune.v1.datasets_pb2 import Dataset
from voxtune.v1.jobs_pb2 import Checkpoint, Evaluation, Job, StageReport
from voxtune.v1.settings_pb2 import StagePlan
from voxtune_common.reporting import REPORT_FOLDER
from voxtune_orchestrator.report.history import History, read_history
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.resources import JOB
from voxtune_orchestrator.state.scores import caveats_of
from voxtune_orchestrator.state.tasks import kept_checkpoints


@dataclass(frozen=True)
class UsedDataset:
    use: DatasetUse
    name: str
    trained_on: bool


@dataclass(frozen=True)
class ReportData:
    job: Job
    record: TaskRecord
    history: History
    datasets: Sequence[UsedDataset]
    checkpoints: Sequence[Checkpoint]
    samples: Mapping[str, StoredFile]
    # The model that the documents go with, if they go with one.
    source: ModelSource | None

    @property
    def of_checkpoint(self) -> bool:
        """Whether that model is of checkpoints that a user picked, to which the job's own result does not apply."""
        return self.source is not None and self.source.model.id != self.job.model_id

    @property
    def title(self) -> str:
        return (self.source.model.name or self.source.model.id) if self.source else (self.job.name or self.job.id)

    @property
    def training(self) -> list[StageReport]:
        """With the model's weights as `best`. That has a step but no scores if they were never scored."""
        reports = self._reports(self.job.plan.stages)
        if not self.source or not self.of_checkpoint:
            return reports
        steps = self.source.model.steps
        return [self._at_step(report, steps[report.name]) for report in reports if report.name in steps]

    @property
    def speech_scoring(self) -> list[StageReport]:
        return [] if self.of_checkpoint else self._reports(self.job.plan.listening_stages)

    @property
    def caveats(self) -> list[str]:
        if not self.of_checkpoint:
            return list(self.job.caveats)
        return [sentence for report in self.training for sentence in caveats_of(self.job, report)]

    def _reports(self, stages: Sequence[StagePlan]) -> list[StageReport]:
        names = [stage.name for stage in stages]
        return [report for report in self.job.reports if report.name in names and report.deciding_set]

    def _at_step(self, report: StageReport, step: int) -> StageReport:
        changed, scored = StageReport(), self.history.stages[report.name].evaluations.get(step)
        changed.CopyFrom(report)
        changed.best.CopyFrom(scored.evaluation if scored else Evaluation(step=step))
        return changed


def read_report_data(
    connection: Connection, project: str, job_id: str, source: ModelSource | None = None, history: History | None = None
) -> ReportData:
    row = JOB.find(connection, project, job_id)
    record, artifacts, datasets = TaskRecord.FromString(row.record), tables.artifacts, tables.datasets
    uses = [*((use, True) for use in record.training), *((use, False) for use in record.evaluation)]
    found = connection.execute(select(datasets).where(datasets.c.id.in_([use.id for use, _ in uses])))
    names = {each.id: Dataset.FromString(each.message).name for each in found}
    samples = select(artifacts).where(artifacts.c.task_id == job_id, artifacts.c.path.startswith(REPORT_FOLDER))
    return ReportData(
        job=Job.FromString(row.job),
        record=record,
        history=read_history(connection, job_id, history),
        datasets=[UsedDataset(use, names.get(use.id, ""), trained_on) for use, trained_on in uses],
        checkpoints=[stored.checkpoint for stored in kept_checkpoints(connection, job_id)],
        samples={each.path: StoredFile.FromString(each.stored) for each in connection.execute(samples)},
        source=source,
    )
