"""Runs jobs in the test's own process: the real planner, SQL state, store and loop, without servers or children."""

import subprocess
import tempfile
from pathlib import Path

from sqlalchemy import URL, select

from harness.programs import environment_for
from tests.datasets.rig import attempt_at, upload
from tests.real_stack import TOY_TRAINER
from voxtune.errors import error_for
from voxtune.fields import set_field
from voxtune.internal.v1.fleet_pb2 import Demand
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune.internal.v1.work_pb2 import DatasetUse, PrepareWork, ReportAttemptRequest, Update
from voxtune.v1.clips_pb2 import PreparationOptions
from voxtune.v1.common_pb2 import ErrorReason
from voxtune.v1.datasets_pb2 import Dataset
from voxtune.v1.jobs_pb2 import JOB_STATE_QUEUED, ExportCheckpointRequest, Job, JobEvent, ResumeJobRequest
from voxtune.v1.settings_pb2 import Settings
from voxtune_common.config import Config
from voxtune_common.hardware.machine import System
from voxtune_common.hardware.messages import device_message
from voxtune_common.hardware.probe import probe
from voxtune_common.runners.__main__ import run_stage
from voxtune_common.storage.store import Store
from voxtune_common.worker import pipes
from voxtune_common.worker.attempt import ASSIGNMENT_FILE, Attempt, outcome_of
from voxtune_common.worker.launch import child_command, child_environment
from voxtune_datasets.prepare import prepare
from voxtune_hardware.planning.planner import plan_on
from voxtune_orchestrator.report import rendering
from voxtune_orchestrator.report.documents import documents_of
from voxtune_orchestrator.report.report_data import read_report_data
from voxtune_orchestrator.state import catalogue, exports, jobs, tables
from voxtune_orchestrator.state.attempts import begin_attempt, take_report
from voxtune_orchestrator.state.database import Database
from voxtune_orchestrator.state.resources import DATASET, JOB
from voxtune_orchestrator.state.tasks import editing, find_task, kept_checkpoints

PROJECT = "default"


def settings_for(trainer, values):
    settings = Settings()
    for name, value in values.items():
        own = [getattr(settings, trainer)] if hasattr(settings, trainer) else []
        set_field([settings.common, *own], name, value, trainer)
    return settings


class Rig:
    def __init__(self, home, device_index=-1):
        """The device is one of this machine's, whose last is the CPU."""
        self.device = probe().devices[device_index]
        self.home, self.config = home, Config(home=home, store_url=None)
        self.store = Store(self.config.store_location)
        self.database = Database(URL.create("sqlite", database=str(home / "voxtune.db")))
        self.database.migrate()

    def sql(self, work, *arguments):
        with self.database.transaction(writing=True) as connection:
            return work(connection, *arguments)

    def dataset(self, files, **options):
        """files: a folder, or bytes or text by path."""
        dataset_id = DATASET.new_id()
        work = PrepareWork(
            listing=upload(self.store, files),
            options=PreparationOptions(**options),
            prefix=DATASET.folder(PROJECT, dataset_id),
        )
        (stored,) = prepare(attempt_at(self.home, self.store, work), processes=1).datasets
        self.sql(catalogue.add_dataset, PROJECT, Dataset(id=dataset_id))
        self.sql(catalogue.complete_dataset, dataset_id, stored)
        return DatasetUse(id=dataset_id, dataset=stored, name=dataset_id, weight=1)

    def job(self, trainer, data, *, base="smoke", evaluation=(), score_only=False, **settings):
        """A queued job. `base` is a name or a finished RigJob, and the settings are as for `--set`."""
        training = data if isinstance(data, list) else [data]
        training, evaluation = ([], training) if score_only else (training, evaluation)
        demand = Demand(
            base=ModelSource(trainer=trainer, base=base) if isinstance(base, str) else base.model_source,
            settings=settings_for(trainer, settings),
            training=[use.dataset.summary for use in training],
            weights=[use.weight for use in training],
            evaluation=[use.dataset.summary for use in evaluation],
            score_only=score_only,
        )
        plan = plan_on(demand, probe(), [self.device])
        record = TaskRecord(demand=demand, training=training, evaluation=evaluation)
        for stage in plan.listening_stages:
            if name := stage.settings.common.transcriber:
                record.transcriber.CopyFrom(ModelSource(trainer=stage.service, base=name))
        return RigJob(self, self.sql(jobs.queue_work, JOB, PROJECT, Job(plan=plan), record).id)

    def train(self, trainer, data, **options):
        return self.job(trainer, data, **options).run()


class RigJob:
    def __init__(self, rig, job_id):
        self.rig, self.id = rig, job_id

    @property
    def job(self):
        return self.rig.sql(find_task, self.id).job

    @property
    def record(self):
        return self.rig.sql(find_task, self.id).record

    @property
    def events(self):
        query = select(tables.events.c.message).where(tables.events.c.task_id == self.id).order_by("sequence")
        return [JobEvent.FromString(row) for row in self.rig.sql(lambda connection: connection.scalars(query).all())]

    @property
    def notices(self):
        return [event.notice for event in self.events if event.notice]

    @property
    def checkpoints(self):
        return self.rig.sql(kept_checkpoints, self.id)

    @property
    def model_source(self):
        return self.rig.sql(catalogue.stored_model, PROJECT, self.job.model_id)

    def export(self):
        """A new folder with the model's files."""
        folder = Path(tempfile.mkdtemp(dir=self.rig.home))
        self.rig.store.download_all(self.model_source.files, folder)
        return folder

    def export_of(self, *checkpoint_ids):
        """A queued export of kept checkpoints, which runs and gives its model as a job does."""
        request = ExportCheckpointRequest(job_id=self.id, checkpoint_ids=checkpoint_ids)
        return RigJob(self.rig, self.rig.sql(exports.queue_export, PROJECT, request).id)

    def page(self):
        return rendering.page(self.rig.sql(read_report_data, PROJECT, self.id), self.rig.store).decode()

    def download(self):
        """A new folder with the model's files, its card and its report."""
        folder, source = self.export(), self.model_source
        data = self.rig.sql(read_report_data, PROJECT, source.model.job_id, source)
        for path, content in documents_of(data, self.rig.store).items():
            (folder / path).write_bytes(content)
        return folder

    def run(self, cancel_when=lambda update: False):
        """To the job's end, or until `cancel_when` is true of an Update. A failure is raised."""
        while self.job.state == JOB_STATE_QUEUED:
            self.attempt(cancel_when)
        if (failure := self.job.failure).reason:
            raise error_for(ErrorReason.Name(failure.reason), failure.message)
        return self

    def resume(self, **budget):
        self.rig.sql(jobs.resume_job, PROJECT, ResumeJobRequest(id=self.id, **budget))
        return self

    def attempt(self, cancel_when):
        attempt = self.begin(cancel_when)
        outcome = outcome_of(run_stage, attempt)
        assert not outcome.out_of_memory
        attempt.send(Update(outcome=outcome))

    def attempt_on_ranks(self, ranks, parallelism, cancel_when):
        """One attempt through torchrun, whatever the plan says."""
        attempt = self.begin(cancel_when)
        attempt.assignment.stage.settings.MergeFrom(settings_for("", {"parallelism": parallelism}))
        (attempt.scratch / ASSIGNMENT_FILE).write_bytes(attempt.assignment.SerializeToString())
        command = child_command("voxtune_common.runners", attempt.scratch, ranks, System.LINUX)
        environment = child_environment(environment_for(self.rig.home, PYTHONPATH=str(TOY_TRAINER)), [], 1, ranks)
        with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as launcher:
            for line in launcher.stdout:
                attempt.send(pipes.decode(line, Update))

    def begin(self, cancel_when):
        """An attempt whose updates go to the database."""
        rig = self.rig
        assignment, sent = rig.sql(self._reserve), []

        def send(update):
            report = ReportAttemptRequest(
                job_id=self.id, attempt=assignment.attempt, offset=len(sent), updates=[update]
            )
            sent.append(update)
            rig.sql(take_report, report, rig.config)
            if cancel_when(update):
                rig.sql(jobs.cancel_job, PROJECT, self.id)
                attempt.request_stop()

        attempt = Attempt(assignment, rig.store, Path(tempfile.mkdtemp(dir=rig.home)), rig.config.cache, send)
        return attempt

    def release(self):
        """Ends an attempt that was only begun, and the job with it."""
        self.rig.sql(jobs.cancel_job, PROJECT, self.id)
        stopped = ReportAttemptRequest(
            job_id=self.id, attempt=self.job.attempt, offset=10**6, updates=[{"outcome": {"stopped": True}}]
        )
        self.rig.sql(take_report, stopped, self.rig.config)

    def _reserve(self, connection):
        with editing(find_task(connection, self.id, lock=True)) as task:
            return begin_attempt(task, task.job.plan, {"worker": [device_message(self.rig.device)]}, 3600)
