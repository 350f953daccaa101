"""Takes a server through each trainer's whole job, on made-up recordings and the `smoke` bases."""

import contextlib
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from voxtune.client import Client
from voxtune.errors import InvalidInput, VoxtuneError
from voxtune.fields import settings_from
from voxtune.release_0_1_0 import queue_reason
from voxtune.smoke_inputs import CLIP_SECONDS, quick_options, write_recordings
from voxtune.v1.clips_pb2 import PreparationOptions
from voxtune.v1.jobs_pb2 import JOB_STATE_RUNNING, JOB_STATE_SUCCEEDED, QUEUE_REASON_WAITING, JobSpec
from voxtune.v1.models_pb2 import (
    MODEL_USE_CONVERT,
    MODEL_USE_SYNTHESIZE,
    MODEL_USE_TRANSCRIBE,
    AudioChunk,
)

LABELS = {"made-by": "voxtune smoke"}


@dataclass(frozen=True)
class Result:
    trainer: str
    passed: bool
    detail: str
    seconds: float


def try_trainers(client: Client, trainers: Sequence[str], folder: Path, say: Callable[[str], None]) -> list[Result]:
    """All at once, so that one model runs while the next is trained."""
    recordings = write_recordings(folder / "recordings")
    with contextlib.ExitStack() as leaving:
        options = PreparationOptions(language="en")
        dataset = client.add_dataset(recordings[0].parent, name="smoke", labels=LABELS, options=options, wait=False)
        leaving.callback(client.delete_dataset, dataset.id)
        client.wait_for_dataset(dataset.id)
        threads = leaving.enter_context(ThreadPoolExecutor(len(trainers)))
        job_ids = {}
        for trainer in trainers:
            spec = JobSpec(trainer=trainer, base="smoke", settings=settings_from(trainer, {"steps": 2}))
            spec.training_sets.add(dataset_id=dataset.id)
            job_ids[trainer] = client.create_job(spec, name="smoke", labels=LABELS).id
            leaving.callback(_remove, client, job_ids[trainer])

        def result(trainer: str) -> Result:
            began = time.monotonic()
            try:
                model_id = _trained(client, job_ids[trainer], lambda line: say(f"{trainer}: {line}"))
                files = client.download_model(model_id, folder / trainer)
                detail = f"Trained a model, downloaded its {len(files)} files, and "
                passed, detail = True, detail + _run(client, trainer, model_id, recordings[0])
            except VoxtuneError as error:
                passed, detail = False, str(error)
            return Result(trainer, passed, detail, round(time.monotonic() - began, 1))

        return list(threads.map(result, trainers))


def _trained(client: Client, job_id: str, say: Callable[[str], None]) -> str:
    for event in client.watch_job(job_id):
        if event.state.state == JOB_STATE_RUNNING:
            say(f"training {event.state.detail}")
        elif queue_reason(event.state) == QUEUE_REASON_WAITING:
            say(event.state.detail)
    job = client.get_job(job_id)
    if job.state != JOB_STATE_SUCCEEDED:
        last_lines = [line.text for line in client.job_logs(job_id)][-10:]
        raise VoxtuneError("\n  ".join([job.failure.message or "The job was cancelled.", *last_lines]))
    return job.model_id


def _run(client: Client, trainer: str, model_id: str, recording: Path) -> str:
    """Where a trainer does not declare its use, each is tried. A model refuses the calls that are not its own."""

    def synthesize() -> str:
        if not (seconds := _seconds(client.synthesize(model_id, "One two.", seed=1, **quick_options(trainer)))):
            raise VoxtuneError("The model made no audio.")
        return f"spoke {seconds:.1f} s."

    def convert() -> str:
        seconds = _seconds(client.convert(model_id, recording))
        if abs(seconds - CLIP_SECONDS) > 0.05:
            raise VoxtuneError(f"A recording of {CLIP_SECONDS} s was converted to {seconds:.2f} s.")
        return f"converted {seconds:.1f} s."

    def transcribe() -> str:
        # Two steps teach no words, so any text will do, or none.
        list(client.transcribe(model_id, recording))
        return "transcribed a recording."

    calls = {MODEL_USE_SYNTHESIZE: synthesize, MODEL_USE_CONVERT: convert, MODEL_USE_TRANSCRIBE: transcribe}
    if use := client.list_bases(trainer)[0].use:
        return calls[use]()
    refusals = []
    for call in calls.values():
        try:
            return call()
        except InvalidInput as refusal:
            refusals.append(str(refusal))
    raise VoxtuneError(" ".join(refusals))


def _seconds(chunks: Iterable[AudioChunk]) -> float:
    return sum(len(chunk.pcm) / 2 / chunk.sample_rate for chunk in chunks)


def _remove(client: Client, job_id: str) -> None:
    for _ in client.watch_job(job_id, client.cancel_job(job_id).last_sequence):
        pass
    if model_id := client.get_job(job_id).model_id:
        client.delete_model(model_id)
    client.delete_job(job_id)
