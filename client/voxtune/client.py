"""Voxtune from Python."""

import contextlib
import hashlib
import itertools
import os
import uuid
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from voxtune import narration, sharing, transfer
from voxtune.audio_files import Written, format_for, write_audio
from voxtune.bases import bases_named
from voxtune.cards import PAGE
from voxtune.collecting import MAX_NAME_CHARACTERS, collect_model, collect_recordings, existing, name_of, usable
from voxtune.connection import Connection
from voxtune.errors import Damaged, InvalidInput, NotFound, NotOffered, error_for
from voxtune.fields import conversion_field, set_field, settings_from
from voxtune.files import describe_bytes
from voxtune.filters import dataset_matches, job_matches, model_matches
from voxtune.home import default_home
from voxtune.outputs import write_output
from voxtune.transfer.staging import is_empty
from voxtune.v1 import datasets_pb2, hardware_pb2, jobs_pb2, models_pb2, storage_pb2, usage_pb2
from voxtune.v1.cleaning_pb2 import STEP_OUTCOME_NOT_POSSIBLE, CleaningOptions, ClipEdit
from voxtune.v1.clips_pb2 import Clip, ClipFilter, PreparationOptions, Problem
from voxtune.v1.common_pb2 import ErrorReason, Failure, File, FileChunk, Progress
from voxtune.v1.datasets_pb2 import Dataset
from voxtune.v1.jobs_pb2 import Job, JobEvent, JobSpec
from voxtune.v1.models_pb2 import AudioChunk, Model, TranscriptSegment
from voxtune.v1.settings_pb2 import Placement, Plan, Settings

AnyPath = str | os.PathLike[str]
Settable = Settings | Mapping[str, Any] | None

FILES_PER_MESSAGE = 2000
JOBS_NAMED = 5
SOURCE_PREFIX = "source:"
# Raised when preparation makes other clips of the same files, so that a dataset that was misread is not reused.
READING_REVISION = "3"


class Client:
    """A connection to `address`, else to VOXTUNE_ADDRESS, else to this machine's stack, which it starts if need be.

    Every method raises a subclass of VoxtuneError. `on_progress` follows uploads, preparation and downloads;
    `on_notice` gets what the user should know. The connection uses TLS if the address begins with "grpcs://", or if
    `tls_ca` or VOXTUNE_TLS_CA names a file of certificates to trust.
    """

    def __init__(
        self,
        address: str | None = None,
        api_key: str | None = None,
        *,
        tls_ca: AnyPath | None = None,
        on_progress: Callable[[Progress], None] = lambda _: None,
        on_notice: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._on_progress, self._on_notice = on_progress, on_notice
        if address := address or os.environ.get("VOXTUNE_ADDRESS"):
            key = (api_key or os.environ.get("VOXTUNE_API_KEY", "")).strip()
            self._api = Connection(address.strip(), key, os.environ.get("VOXTUNE_TLS_CA") if tls_ca is None else tls_ca)
        else:
            from voxtune.local.join import join_local_stack

            self._api = join_local_stack(default_home(), on_notice)
        self._downloads = transfer.Downloads(self._api, on_progress, on_notice)

    def close(self) -> None:
        self._api.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def train(
        self,
        trainer: str,
        data: AnyPath | Sequence[AnyPath],
        *,
        base: str = "",
        evaluation: AnyPath | Sequence[AnyPath] = (),
        settings: Settable = None,
        device: str = "",
        device_count: int = 0,
        worker_count: int = 0,
        priority: int = 0,
        name: str = "",
        clean: bool | CleaningOptions = False,
        on_event: Callable[[JobEvent], None] = lambda _: None,
    ) -> Job:
        """Fine-tune on folders or dataset ids, and return the job once it has ended. Raises if it failed."""
        where = Placement(device=device, device_count=device_count, worker_count=worker_count)
        spec = JobSpec(
            trainer=trainer, base=base, settings=_typed(trainer, settings), placement=where, priority=priority
        )
        for each in _several(data):
            dataset_id = self.dataset_for(each).id
            if clean:
                options = self.cleaning_for(trainer, clean if isinstance(clean, CleaningOptions) else None)
                dataset_id = self.clean_dataset(dataset_id, options=options, reuse=True).id
            spec.training_sets.add(dataset_id=dataset_id)
        for each in _several(evaluation):
            spec.evaluation_sets.add(dataset_id=self.dataset_for(each).id)
        job = self.create_job(spec, name=name)
        for event in self.watch_job(job.id):
            on_event(event)
        job = self.get_job(job.id)
        _raise_if(job.failure)
        return job

    # Datasets

    def add_dataset(
        self,
        paths: AnyPath | Sequence[AnyPath],
        *,
        name: str = "",
        labels: Mapping[str, str] | None = None,
        options: PreparationOptions | None = None,
        wait: bool = True,
        reuse: bool = False,
    ) -> Dataset:
        """Upload folders, files or archives, or name "source:NAME/FOLDER", and prepare a dataset of them.

        With `reuse`, a dataset that was added this way from the same files is returned instead of a new one.
        """
        given = [os.fspath(each) for each in _several(paths)]
        first = datasets_pb2.CreateDatasetRequest(
            name=name, labels=labels, options=options, request_id=uuid.uuid4().hex
        )
        if len(given) == 1 and given[0].startswith(SOURCE_PREFIX):
            first.source.source, _, first.source.prefix = given[0].removeprefix(SOURCE_PREFIX).partition("/")
            return self._prepare(first, [], wait)
        collection = collect_recordings([Path(each) for each in given])
        first.options.transcript_files.extend(collection.manifests)
        upload = self._upload(usable(collection.files, self._on_notice))
        if reuse:
            first.request_id = _fingerprint(first, upload.files, READING_REVISION)
        return upload.used_once_by(lambda: self._prepare(first, upload.files, wait, check=reuse))

    def dataset_for(self, data: AnyPath, *, options: PreparationOptions | None = None) -> Dataset:
        """The ready dataset that an id, a name or a path stands for. A path that has not changed is prepared once."""
        if dataset_id := self.dataset_named(data):
            return self.wait_for_dataset(dataset_id)
        return self.add_dataset(data, name=name_of(Path(data)), options=options, reuse=True)

    def dataset_named(self, data: AnyPath) -> str:
        """The id that this is, or whose name it is. Empty for a path or a source, which win over a name."""
        if is_id(data, "ds-"):
            return os.fspath(data)
        if os.fspath(data).startswith(SOURCE_PREFIX):
            return ""
        if isinstance(data, str) and len(data) <= MAX_NAME_CHARACTERS and not Path(data).expanduser().exists():
            with contextlib.suppress(NotFound):
                return self.get_dataset(data).id
        existing(Path(data))
        return ""

    def clean_dataset(
        self,
        data: AnyPath,
        *,
        options: CleaningOptions | None = None,
        voice: AnyPath | None = None,
        device: str = "",
        name: str = "",
        labels: Mapping[str, str] | None = None,
        wait: bool = True,
        reuse: bool = False,
    ) -> Dataset:
        """A cleaned dataset of a path or a dataset id. `voice` is a recording of the speaker to keep.

        The same cleaning that is still under way is joined. With `reuse`, so is one that has ended.
        """
        sample = self._upload_audio(voice)
        request = datasets_pb2.CleanDatasetRequest(
            dataset_id=self.dataset_for(data).id, name=name, labels=labels, options=options, device=device
        )
        request.voice_sha256 = sample.files[0].sha256 if voice else ""
        return sample.used_once_by(lambda: self._derive(self._api.datasets.CleanDataset, request, wait, reuse))

    def cleaning_for(self, trainer: str, options: CleaningOptions | None = None) -> CleaningOptions:
        """The options, with the defaults that suit this trainer's models."""
        suited = CleaningOptions(use=self.list_bases(trainer)[0].use)
        suited.MergeFrom(options or CleaningOptions())
        return suited

    def transcribe_dataset(
        self,
        data: AnyPath,
        *,
        transcriber: str = "",
        language: str = "",
        device: str = "",
        name: str = "",
        labels: Mapping[str, str] | None = None,
        wait: bool = True,
    ) -> Dataset:
        """A dataset in which a recogniser has written the texts that a path or a dataset lacks."""
        request = datasets_pb2.TranscribeDatasetRequest(
            transcriber=transcriber, language=language, device=device, name=name, labels=labels
        )
        request.dataset_id = self.dataset_for(data).id
        return self._derive(self._api.datasets.TranscribeDataset, request, wait, reuse=False)

    def edit_dataset(
        self, dataset_id: str, edits: Sequence[ClipEdit], *, name: str = "", labels: Mapping[str, str] | None = None
    ) -> Dataset:
        """A new dataset. The old one stays as it is."""
        request = datasets_pb2.EditDatasetRequest(
            request_id=uuid.uuid4().hex, dataset_id=dataset_id, edits=edits, name=name, labels=labels
        )
        return self._api.call_through_restart(self._api.datasets.EditDataset, request, 0)

    def clip_audio(self, dataset_id: str, clip_id: str, *, before_cleaning: bool = False) -> bytes:
        """A FLAC file."""
        request = datasets_pb2.DownloadClipRequest(
            dataset_id=dataset_id, clip_id=clip_id, before_cleaning=before_cleaning
        )
        return _whole_file(self._api.stream(self._api.datasets.DownloadClip, request), "clip")

    def wait_for_dataset(self, dataset_id: str) -> Dataset:
        request, waiting_for = datasets_pb2.WatchDatasetRequest(id=dataset_id), ""
        for dataset in self._api.stream_through_restart(self._api.datasets.WatchDataset, request):
            if dataset.progress.activity:
                self._on_progress(dataset.progress)
            if dataset.waiting_for and dataset.waiting_for != waiting_for:
                self._on_notice(f"Preparation is waiting for {(waiting_for := dataset.waiting_for)}.")
        _raise_if(dataset.failure)
        return dataset

    def get_dataset(self, dataset_id: str) -> Dataset:
        request = datasets_pb2.GetDatasetRequest(id=dataset_id)
        return self._api.call_through_restart(self._api.datasets.GetDataset, request)

    def list_datasets(self, wanted: datasets_pb2.DatasetFilter | None = None) -> Iterator[Dataset]:
        request = datasets_pb2.ListDatasetsRequest(filter=wanted)
        listed = self._pages(self._api.datasets.ListDatasets, request, "datasets")
        return (dataset for dataset in listed if dataset_matches(dataset, request.filter))

    def update_dataset(
        self,
        dataset_id: str,
        *,
        name: str | None = None,
        labels: Mapping[str, str] | None = None,
        remove_labels: Sequence[str] = (),
    ) -> Dataset:
        request = datasets_pb2.UpdateDatasetRequest(
            id=dataset_id, name=name, labels=labels, remove_labels=remove_labels
        )
        return self._api.call(self._api.datasets.UpdateDataset, request)

    def list_clips(self, dataset_id: str, *, dropped: bool = False, wanted: ClipFilter | None = None) -> Iterator[Clip]:
        request = datasets_pb2.ListClipsRequest(dataset_id=dataset_id, dropped=dropped, filter=wanted)
        clips = self._pages(self._api.datasets.ListClips, request, "clips")
        return (clip for clip in clips if clip.dropped == dropped or request.filter.with_dropped)

    def list_problems(self, dataset_id: str) -> Iterator[Problem]:
        request = datasets_pb2.ListProblemsRequest(dataset_id=dataset_id)
        return self._pages(self._api.datasets.ListProblems, request, "problems")

    def export_dataset(self, dataset_id: str, folder: AnyPath) -> list[Path]:
        # An earlier export may hold hours of corrections.
        if not is_empty(target := Path(folder).expanduser()):
            raise InvalidInput(
                f"{folder} is not empty, and an export would overwrite what is there. Name a new folder."
            )
        return self._downloads.dataset(dataset_id, target)

    def delete_dataset(self, dataset_id: str) -> None:
        dataset_id = dataset_id if is_id(dataset_id, "ds-") else self.get_dataset(dataset_id).id
        self._api.call(self._api.datasets.DeleteDataset, datasets_pb2.DeleteDatasetRequest(id=dataset_id))
        self._warn_of_dependents(dataset_id, "add the same recordings with the same options")

    # Jobs

    def plan_job(self, spec: JobSpec) -> Plan:
        return self._api.call(self._api.jobs.PlanJob, jobs_pb2.PlanJobRequest(spec=spec))

    def create_job(
        self, spec: JobSpec, *, name: str = "", labels: Mapping[str, str] | None = None, request_id: str = ""
    ) -> Job:
        request = jobs_pb2.CreateJobRequest(spec=spec, name=name, labels=labels, request_id=request_id)
        return self._api.call(self._api.jobs.CreateJob, request)

    def get_job(self, job_id: str) -> Job:
        return self._api.call_through_restart(self._api.jobs.GetJob, jobs_pb2.GetJobRequest(id=job_id))

    def list_jobs(self, wanted: jobs_pb2.JobFilter | None = None) -> Iterator[Job]:
        request = jobs_pb2.ListJobsRequest(filter=wanted)
        return (
            job for job in self._pages(self._api.jobs.ListJobs, request, "jobs") if job_matches(job, request.filter)
        )

    def watch_job(self, job_id: str, after_sequence: int = 0) -> Iterator[JobEvent]:
        """Each event once, until the job has ended. It rides out a restart of the server."""
        request = jobs_pb2.WatchJobRequest(id=job_id, after_sequence=after_sequence)
        for event in self._api.stream_through_restart(self._api.jobs.WatchJob, request):
            request.after_sequence = event.sequence
            yield event

    def job_history(self, job_id: str) -> jobs_pb2.JobHistory:
        return self._api.call(self._api.jobs.GetJobHistory, jobs_pb2.GetJobHistoryRequest(id=job_id))

    def job_logs(self, job_id: str, *, follow: bool = False) -> Iterator[jobs_pb2.LogLine]:
        """Each line once. It rides out a restart of the server."""
        request, seen = jobs_pb2.ReadJobLogsRequest(id=job_id, follow=follow), 0

        def unseen() -> Generator[jobs_pb2.LogLine, None, None]:
            yield from itertools.islice(self._api.stream(self._api.jobs.ReadJobLogs, request), seen, None)

        for line in self._api.reconnecting(unseen):
            seen += 1
            yield line

    def cancel_job(self, job_id: str) -> Job:
        return self._api.call(self._api.jobs.CancelJob, jobs_pb2.CancelJobRequest(id=job_id))

    def resume_job(self, job_id: str, *, steps: int | None = None, epochs: int | None = None) -> Job:
        if steps is not None and epochs is not None:
            raise InvalidInput("Both steps and epochs are given. Give one of them.")
        return self._api.call(
            self._api.jobs.ResumeJob, jobs_pb2.ResumeJobRequest(id=job_id, steps=steps, epochs=epochs)
        )

    def update_job(
        self,
        job_id: str,
        *,
        name: str | None = None,
        labels: Mapping[str, str] | None = None,
        remove_labels: Sequence[str] = (),
    ) -> Job:
        request = jobs_pb2.UpdateJobRequest(id=job_id, name=name, labels=labels, remove_labels=remove_labels)
        return self._api.call(self._api.jobs.UpdateJob, request)

    def delete_job(self, job_id: str) -> None:
        self._api.call(self._api.jobs.DeleteJob, jobs_pb2.DeleteJobRequest(id=job_id))

    def list_checkpoints(self, job_id: str) -> list[jobs_pb2.Checkpoint]:
        request = jobs_pb2.ListCheckpointsRequest(job_id=job_id)
        return list(self._api.call(self._api.jobs.ListCheckpoints, request).checkpoints)

    def export_checkpoint(
        self, job_id: str, *checkpoint_ids: str, name: str = "", formats: Sequence[str] = ()
    ) -> Model:
        """A new model of a kept checkpoint. A job with several training stages takes one for each."""
        request = jobs_pb2.ExportCheckpointRequest(
            job_id=job_id, checkpoint_ids=checkpoint_ids, name=name, formats=formats
        )
        return self._last(self._api.stream(self._api.jobs.ExportCheckpoint, request)).model

    def download_report(self, job_id: str, path: AnyPath) -> Path:
        """Write the job's page, as the job is now, to this file, or to report.html in this folder."""
        target = Path(path).expanduser()
        in_folder = target.is_dir() or os.fspath(path).endswith(("/", os.sep))
        request = jobs_pb2.DownloadReportRequest(job_id=job_id)
        page = _whole_file(self._api.stream(self._api.jobs.DownloadReport, request), "report")
        named_a_page = not in_folder and target.suffix.lower() in (".html", ".htm")
        write_output(target := target / PAGE if in_folder else target, page, self._on_notice, replace=named_a_page)
        return target

    def list_artifacts(self, job_id: str) -> Iterator[File]:
        return self._pages(self._api.jobs.ListArtifacts, jobs_pb2.ListArtifactsRequest(job_id=job_id), "artifacts")

    def download_artifacts(self, job_id: str, folder: AnyPath, *, path_prefix: str = "") -> list[Path]:
        return self._downloads.artifacts(job_id, path_prefix, Path(folder).expanduser())

    # Models

    def list_bases(self, trainer: str = "") -> list[models_pb2.Base]:
        return list(self._api.call(self._api.models.ListBases, models_pb2.ListBasesRequest(trainer=trainer)).bases)

    def get_model(self, model_id: str) -> Model:
        return self._api.call_through_restart(self._api.models.GetModel, models_pb2.GetModelRequest(id=model_id))

    def list_models(self, wanted: models_pb2.ModelFilter | None = None) -> Iterator[Model]:
        request = models_pb2.ListModelsRequest(filter=wanted)
        listed = self._pages(self._api.models.ListModels, request, "models")
        return (model for model in listed if model_matches(model, request.filter))

    def update_model(
        self,
        model_id: str,
        *,
        name: str | None = None,
        labels: Mapping[str, str] | None = None,
        remove_labels: Sequence[str] = (),
    ) -> Model:
        request = models_pb2.UpdateModelRequest(id=model_id, name=name, labels=labels, remove_labels=remove_labels)
        return self._api.call(self._api.models.UpdateModel, request)

    def inspect_model(self, paths: AnyPath | Sequence[AnyPath], *, trainer: str = "") -> Model:
        upload = self._upload_model(paths)
        request = models_pb2.InspectModelRequest(files=upload.files, trainer=trainer)
        return upload.used_once_by(lambda: self._api.call(self._api.models.InspectModel, request))

    def import_model(
        self,
        paths: AnyPath | Sequence[AnyPath],
        *,
        trainer: str = "",
        name: str = "",
        labels: Mapping[str, str] | None = None,
        reuse: bool = False,
    ) -> Model:
        """With `reuse`, a model that was imported this way from the same files is returned instead of a new one."""
        upload = self._upload_model(paths)
        request = models_pb2.ImportModelRequest(files=upload.files, trainer=trainer, name=name, labels=labels)
        request.request_id = _fingerprint(request, []) if reuse else uuid.uuid4().hex
        # A large import is quiet for longer than a proxy allows.
        return upload.used_once_by(lambda: self._api.call_through_restart(self._api.models.ImportModel, request, 0))

    def download_model(self, model_id: str, folder: AnyPath) -> list[Path]:
        return self._downloads.model(model_id, Path(folder).expanduser())

    def download_model_zip(self, model_id: str, path: AnyPath, *, with_report: bool = False) -> Path:
        """The report holds recordings from the training data, so it is left out unless it is asked for."""
        target = Path(path).expanduser()
        with self._downloads.model_to_share(model_id, target.parent, with_report) as folder:
            sharing.write_zip(folder, target, self._on_notice)
        return target

    def push_model(self, model_id: str, repository: str, *, public: bool = False, with_report: bool = False) -> str:
        """Upload a model to the Hugging Face hub, with this machine's token. Returns the repository's address."""
        sharing.require_hub(repository)
        model = self.get_model(model_id)
        with self._downloads.model_to_share(model.id, default_home(), with_report) as folder:
            return sharing.push(folder, model, self.list_bases(model.trainer), repository, public, self._on_notice)

    def blend_models(
        self, first: str, second: str, *, ratio: float = 0.5, name: str = "", labels: Mapping[str, str] | None = None
    ) -> Model:
        """`ratio` is the first one's share."""
        request = models_pb2.BlendModelsRequest(
            request_id=uuid.uuid4().hex, first_model=first, second_model=second, ratio=ratio, name=name, labels=labels
        )
        blended = self._api.call_through_restart(self._api.models.BlendModels, request, 0)
        for notice in blended.notices:
            self._on_notice(notice)
        return blended.model

    def set_style(self, model: str, name: str, recording: AnyPath, text: str) -> Model:
        audio = self._upload_audio(recording)
        request = models_pb2.SetStyleRequest(model=model, name=name, audio_sha256=audio.files[0].sha256, text=text)
        return audio.used_once_by(lambda: self._api.call(self._api.models.SetStyle, request))

    def delete_style(self, model: str, name: str) -> Model:
        return self._api.call(self._api.models.DeleteStyle, models_pb2.DeleteStyleRequest(model=model, name=name))

    def delete_model(self, model_id: str) -> None:
        model_id = model_id if is_id(model_id, "model-") else self.get_model(model_id).id
        self._api.call(self._api.models.DeleteModel, models_pb2.DeleteModelRequest(id=model_id))
        self._warn_of_dependents(model_id, "import the same model")

    def pull_model(
        self, model: str, *, settings: Settable = None, check_only: bool = False, update: bool = False
    ) -> list[models_pb2.PulledFiles]:
        """Has the workers fetch the published weights that a base or a model needs, and check their hashes.

        `check_only` downloads nothing. `update` takes the newest revisions, where older ones are on disk.
        """
        request = models_pb2.PullModelRequest(model=model, check_only=check_only, update=update)
        if settings and (trainer := self.trainer_of(model)):
            request.settings.CopyFrom(_typed(trainer, settings))
        return list(self._last(self._api.stream(self._api.models.PullModel, request)).files)

    def trainer_of(self, model: str) -> str:
        """Of a model's id or name, or a base's name. Empty if no trainer or several have such a base."""
        if is_id(model := self.model_named(model), "model-"):
            return self.get_model(model).trainer
        owners = self._bases_named(model)
        return owners[0].trainer if len(owners) == 1 else ""

    def model_named(self, name: str) -> str:
        """The id of the model that has this name. A base's name, and what names nothing, stay as they are."""
        if not is_id(name, "model-") and not self._bases_named(name):
            with contextlib.suppress(NotFound):
                return self.get_model(name).id
        return name

    def evaluate(self, model: str, data: AnyPath, *, settings: Settable = None, device: str = "") -> dict[str, float]:
        return dict(self._evaluate(model, data, settings, device, details=False).scores)

    def evaluate_in_detail(
        self, model: str, data: AnyPath, *, settings: Settable = None, device: str = ""
    ) -> models_pb2.EvaluateModelResponse:
        """The scores and, for a recogniser, its clips, its confusions and the recall of the `terms` setting."""
        return self._evaluate(model, data, settings, device, details=True)

    def transcribe(
        self,
        model: str,
        recording: AnyPath,
        *,
        language: str = "",
        max_segment_seconds: float | None = None,
        device: str = "",
        **fields: Any,
    ) -> Iterator[TranscriptSegment]:
        """`fields` are the others of a TranscribeRequest, such as `beam_size`, `hot_words` and `word_times`."""
        audio = self._upload_audio(recording)
        request = models_pb2.TranscribeRequest(
            model=model,
            audio_sha256=audio.files[0].sha256,
            language=language,
            max_segment_seconds=max_segment_seconds,
            device=device,
            **fields,
        )
        return (
            each for each in self._infer(self._api.models.Transcribe, request, audio) if each.text or each.differences
        )

    def synthesize(self, model: str, text: str, *, voice: AnyPath | None = None, **fields: Any) -> Iterator[AudioChunk]:
        """`fields` are the others of a SynthesizeRequest, such as `voice_text`, `seed` and a trainer's options."""
        request = models_pb2.SynthesizeRequest(model=model, text=text, **fields)
        # A server of release 0.1.0 would pass over it.
        if request.style and not self.get_model(model).styles:
            raise NotFound(f"{model} has no style {request.style!r}. Add one with `voxtune models styles add`.")
        audio = self._upload_audio(voice or None)
        request.voice_sha256 = audio.files[0].sha256 if voice else ""
        return (each for each in self._infer(self._api.models.Synthesize, request, audio) if each.pcm)

    def narrate(
        self,
        model: str,
        script: str,
        out: AnyPath,
        *,
        subtitles: AnyPath | None = None,
        plain: bool = False,
        check: bool = False,
        transcriber: str = "",
        voice: AnyPath | None = None,
        **fields: Any,
    ) -> Written:
        """Speak a book or a script into a file. If that is stopped, the same call goes on where it was.

        `subtitles` is an .srt or .vtt file to write too, and `fields` are as in `synthesize`.
        """
        target, audio = Path(out).expanduser(), self._upload_audio(voice or None)
        format_for(target)
        speech = models_pb2.SynthesizeRequest(model=self.model_named(model), **fields)
        speech.voice_sha256 = audio.files[0].sha256 if voice else ""
        request = models_pb2.NarrateRequest(
            script=script, speech=speech, plain=plain, check=check, transcriber=transcriber
        )

        def rest() -> Generator[models_pb2.NarratedPiece, None, None]:
            request.known_digests[:] = spool.digests
            yield from spool.kept(self._infer(self._api.models.Narrate, request, audio))

        with narration.spool_beside(target) as spool:
            earlier = set(spool.digests)
            for piece in self._api.reconnecting(rest):
                self._on_progress(Progress(activity="speaking", done=piece.number + 1, total=piece.piece_count))
            if kept := sum(piece.digest in earlier for piece in spool.pieces):
                self._on_notice(f"{kept:,} of {len(spool.pieces):,} pieces were kept from an earlier run.")
            if redone := sum(piece.takes > 1 for piece in spool.pieces):
                self._on_notice(f"{redone:,} of {len(spool.pieces):,} pieces were made again.")
            written = write_audio(spool.audio(), target)
            if subtitles:
                narration.write_subtitles(spool.pieces, Path(subtitles).expanduser(), self._on_notice)
        return written

    def convert(
        self, model: str, recording: AnyPath, *, device: str = "", song: bool = False, **options: Any
    ) -> Iterator[AudioChunk]:
        """`options` are the fields of the trainer's message in a ConvertRequest, such as `pitch_shift`."""
        fields: dict[str, Any] = {conversion_field(lambda: self.trainer_of(model)): options, "song": song}
        audio = self._upload_audio(recording)
        request = models_pb2.ConvertRequest(model=model, audio_sha256=audio.files[0].sha256, device=device, **fields)

        def chunks() -> Iterator[AudioChunk]:
            for chunk in (each for each in self._infer(self._api.models.Convert, request, audio) if each.pcm):
                if song and not chunk.stereo:
                    raise NotOffered("The server is from a release that cannot convert songs. Upgrade it.")
                yield chunk

        return chunks()

    # Hardware

    def list_devices(self) -> hardware_pb2.ListDevicesResponse:
        return self._api.call(self._api.hardware.ListDevices, hardware_pb2.ListDevicesRequest())

    def recommend_settings(self, request: hardware_pb2.RecommendSettingsRequest) -> Plan:
        return self._api.call(self._api.hardware.RecommendSettings, request)

    def diagnose(self) -> list[hardware_pb2.Check]:
        return list(self._api.call(self._api.hardware.Diagnose, hardware_pb2.DiagnoseRequest()).checks)

    # Usage

    def usage(
        self, *, start: datetime | None = None, end: datetime | None = None, period: str = "day"
    ) -> usage_pb2.Usage:
        """The project's device-seconds by "day", "week" or "month", and its quotas."""
        request = usage_pb2.GetUsageRequest(start_time=start, end_time=end)
        set_field([request], "period", period, "Usage")
        return self._api.call(self._api.usage.GetUsage, request)

    def list_usage_records(
        self, *, start: datetime | None = None, end: datetime | None = None
    ) -> Iterator[usage_pb2.UsageRecord]:
        request = usage_pb2.ListUsageRecordsRequest(start_time=start, end_time=end)
        return self._pages(self._api.usage.ListUsageRecords, request, "records")

    # Storage

    def storage_usage(self, *, largest: int | None = None) -> storage_pb2.StorageUsage:
        return self._api.call(self._api.storage.GetStorageUsage, storage_pb2.GetStorageUsageRequest(largest=largest))

    def free_storage(
        self,
        *,
        caches: bool = False,
        uploads: bool = False,
        old_checkpoints: bool = False,
        job_id: str = "",
        dry_run: bool = False,
    ) -> storage_pb2.FreeStorageResponse:
        request = storage_pb2.FreeStorageRequest(
            caches=caches, uploads=uploads, old_checkpoints=old_checkpoints, job_id=job_id, dry_run=dry_run
        )
        return self._api.call(self._api.storage.FreeStorage, request)

    def check_storage(self, dataset_id: str = "") -> storage_pb2.CheckStorageResponse:
        """Read back all that the project has stored, or one dataset, and return what is damaged."""
        request = storage_pb2.CheckStorageRequest(dataset_id=dataset_id)
        return self._merged(
            self._api.stream(self._api.storage.CheckStorage, request), storage_pb2.CheckStorageResponse()
        )

    def _bases_named(self, name: str) -> list[models_pb2.Base]:
        return bases_named(self.list_bases(), name)

    def _evaluate(
        self, model: str, data: AnyPath, settings: Settable, device: str, details: bool
    ) -> models_pb2.EvaluateModelResponse:
        request = models_pb2.EvaluateModelRequest(model=model, placement=Placement(device=device), details=details)
        if settings and (trainer := self.trainer_of(model)):
            request.settings.CopyFrom(_typed(trainer, settings))
        request.dataset_id = self.dataset_for(data).id
        responses = self._noting(self._api.stream(self._api.models.EvaluateModel, request))
        result: models_pb2.EvaluateModelResponse = self._merged(responses, models_pb2.EvaluateModelResponse())
        result.ClearField("notice")
        return result

    def _prepare(
        self, first: datasets_pb2.CreateDatasetRequest, files: Sequence[File], wait: bool, check: bool = False
    ) -> Dataset:
        """The request may have made a dataset before. One that failed or is damaged is made again."""
        dataset = self._create_dataset(first, files)
        if dataset.state == datasets_pb2.DATASET_STATE_FAILED:
            self.delete_dataset(dataset.id)
            dataset = self._create_dataset(first, files)
        elif check and dataset.state == datasets_pb2.DATASET_STATE_READY and self._is_damaged(dataset.id):
            self._on_notice(f"The dataset {dataset.id} of these files is damaged, so a new one is prepared.")
            first.replaces = dataset.id
            dataset = self._create_dataset(first, files)
        return self.wait_for_dataset(dataset.id) if wait else dataset

    def _derive(self, method: Callable[..., Any], request: Any, wait: bool, reuse: bool) -> Dataset:
        """The same requests get the same series of ids, so a command that was interrupted finds its work again."""
        fingerprint = _fingerprint(request, [])
        for number in itertools.count():
            request.request_id = f"{fingerprint}-{number}"
            dataset: Dataset = self._api.call(method, request)
            if dataset.state == datasets_pb2.DATASET_STATE_PREPARING:
                break
            if reuse and dataset.state == datasets_pb2.DATASET_STATE_READY and not self._is_damaged(dataset.id):
                if any(step.outcome == STEP_OUTCOME_NOT_POSSIBLE for step in dataset.steps):
                    self._on_notice(
                        "An earlier cleaning is used, in which a step was not possible. "
                        f"To clean anew, run `voxtune datasets delete {dataset.id}` first."
                    )
                break
        return self.wait_for_dataset(dataset.id) if wait else dataset

    def _create_dataset(self, first: datasets_pb2.CreateDatasetRequest, files: Sequence[File]) -> Dataset:
        starts = range(0, len(files), FILES_PER_MESSAGE)
        rest = [datasets_pb2.CreateDatasetRequest(files=files[at : at + FILES_PER_MESSAGE]) for at in starts]
        return self._api.call(self._api.datasets.CreateDataset, iter([first, *rest]))

    def _is_damaged(self, dataset_id: str) -> bool:
        with contextlib.suppress(NotOffered):
            return bool(self.check_storage(dataset_id).damage)
        return False

    def _warn_of_dependents(self, resource_id: str, remedy: str) -> None:
        with contextlib.suppress(NotOffered):
            request = storage_pb2.ListDependentJobsRequest(id=resource_id)
            if job_ids := self._api.call(self._api.storage.ListDependentJobs, request).job_ids:
                jobs = ", ".join(job_ids[:JOBS_NAMED]) + " and more" * (len(job_ids) > JOBS_NAMED)
                self._on_notice(f"To resume {jobs}, or to export a checkpoint, {remedy} again first.")

    def _upload(self, paths: Mapping[str, Path]) -> transfer.Upload:
        return transfer.Upload(self._api, paths, self._on_progress, self._on_notice)

    def _upload_model(self, paths: AnyPath | Sequence[AnyPath]) -> transfer.Upload:
        return self._upload(collect_model([Path(each) for each in _several(paths)]))

    def _upload_audio(self, recording: AnyPath | None) -> transfer.Upload:
        if recording is None:
            return self._upload({})
        if not (path := existing(Path(recording))).is_file():
            raise InvalidInput(f"{recording} is not a file. Name one recording.")
        return self._upload({"audio": path})

    def _infer(self, method: Callable[..., Any], request: object, audio: transfer.Upload) -> Iterator[Any]:
        return self._noting(audio.used_by(lambda: self._api.stream(method, request)))

    def _pages(self, method: Callable[..., Any], request: Any, field: str) -> Iterator[Any]:
        request.page_size = 1000
        while True:
            page = self._api.call(method, request)
            yield from getattr(page, field)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def _last(self, responses: Iterator[Any]) -> Any:
        for response in self._noting(responses):
            if response.HasField("progress"):
                self._on_progress(response.progress)
        return response

    def _merged(self, responses: Iterator[Any], whole: Any) -> Any:
        for response in responses:
            if response.HasField("progress"):
                self._on_progress(response.progress)
            whole.MergeFrom(response)
        whole.ClearField("progress")
        return whole

    def _noting(self, responses: Iterator[Any]) -> Iterator[Any]:
        for response in responses:
            if response.notice:
                self._on_notice(response.notice)
            yield response


def is_id(value: AnyPath, prefix: str) -> bool:
    """A file or folder of that name wins."""
    return (
        isinstance(value, str)
        and value.startswith(prefix)
        and value[len(prefix) :].isalnum()
        and not Path(value).exists()
    )


def _typed(trainer: str, settings: Settable) -> Settings:
    return settings if isinstance(settings, Settings) else settings_from(trainer, settings or {})


def _several(paths: AnyPath | Sequence[AnyPath]) -> Sequence[AnyPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else paths


def _fingerprint(request: Any, files: Sequence[File], revision: str = "") -> str:
    request.request_id = version("voxtune") + revision
    return hashlib.sha256(
        b"".join(each.SerializeToString(deterministic=True) for each in (request, *files))
    ).hexdigest()


def _whole_file(stream: Iterator[FileChunk], what: str) -> bytes:
    chunks = list(stream)
    if describe_bytes(chunks[0].file.path, data := b"".join(chunk.data for chunk in chunks)) != chunks[0].file:
        raise Damaged(f"The {what} did not arrive as it was sent. Try again.")
    return data


def _raise_if(failure: Failure) -> None:
    if failure.reason:
        raise error_for(ErrorReason.Name(failure.reason), failure.message)
