"""Times the Studio's pages on a real stack that holds a very large dataset, many jobs, and one long job.

python -m benchmarks.studio [--clips 100000] [--jobs 10000] [--reports 36000]

A page's time ends when its last byte has come. "First" is the first visit to it since the stack started.
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import httpx
from sqlalchemy import insert

from benchmarks.load import store_copies
from harness.programs import VOXTUNE, environment_for
from voxtune import Client
from voxtune.internal.v1.manifest_pb2 import StoredClip
from voxtune.local.record import RunFolder
from voxtune.smoke_inputs import WORDS, write_recordings
from voxtune.v1.clips_pb2 import CLIP_FLAG_KIND_WRONG_TEXT
from voxtune.v1.datasets_pb2 import Dataset
from voxtune.v1.jobs_pb2 import Job, JobEvent
from voxtune_common.config import Config
from voxtune_common.corpus.draft import Draft
from voxtune_common.corpus.layout import CorpusFolder
from voxtune_common.storage.store import Store
from voxtune_orchestrator.state import catalogue, tables
from voxtune_orchestrator.state.database import Database, database_url
from voxtune_orchestrator.state.resources import DATASET

PROJECT = "default"
VISITS = 20


def store_large_dataset(database: Database, config: Config, small_id: str, count: int) -> str:
    """Its clips share the small one's audio. Each has its own text, and one in twenty a flag."""
    draws, dataset = random.Random(0), Dataset(id=DATASET.new_id(), name="large")
    with database.transaction(writing=True) as connection:
        folder = CorpusFolder(Store(config.store_location), DATASET.folder(PROJECT, dataset.id))
        draft = Draft.of(catalogue.ready_dataset(connection, PROJECT, small_id), folder)
        draft.clips = [StoredClip.FromString(draws.choice(draft.clips).SerializeToString()) for _ in range(count)]
        for number, clip in enumerate(stored.clip for stored in draft.clips):
            clip.id, clip.source, clip.speaker = (
                draws.randbytes(16).hex(),
                f"day {number // 500}.wav",
                WORDS[number % 5],
            )
            clip.text, clip.start_seconds = " ".join(draws.choices(WORDS, k=16)), number % 500 * 4
            clip.quality = draws.uniform(1, 5)
            if number % 20 == 0:
                clip.flags.add(kind=CLIP_FLAG_KIND_WRONG_TEXT, heard="other words")
        catalogue.add_dataset(connection, PROJECT, dataset)
        catalogue.complete_dataset(connection, dataset.id, draft.write())
    return dataset.id


def store_reports(database: Database, job: Job, count: int) -> None:
    """As a job makes one each second."""

    def row(number: int) -> dict[str, object]:
        metrics = {"loss": 1 / number, "learning_rate": 1e-4, "audio_seconds_per_second": 50}
        event = JobEvent(
            sequence=job.last_sequence + number, stage=job.stage, step={"step": number, "metrics": metrics}
        )
        return {"task_id": job.id, "sequence": event.sequence, "message": event.SerializeToString()}

    with database.transaction(writing=True) as connection:
        connection.execute(insert(tables.events), [row(number) for number in range(1, count + 1)])


def measure(http: httpx.Client, path: str) -> dict[str, float]:
    """`{}` in the path is another value at each visit."""
    times = []
    for visit in range(VISITS):
        began = time.perf_counter()
        http.get(path.format(visit)).raise_for_status()
        times.append(1000 * (time.perf_counter() - began))
    return {
        "first_ms": round(times[0]),
        "median_ms": round(statistics.median(times[1:])),
        "worst_ms": round(max(times[1:])),
    }


def run(folder: Path, clips: int, jobs: int, reports: int) -> dict[str, dict[str, float]]:
    config, run_folder = Config(home=folder / "home"), RunFolder(folder / "home")
    while (record := run_folder.read()) is None:
        time.sleep(0.1)
    write_recordings(folder / "recordings")
    with Client(record.address, record.token) as client:
        job = client.train("funasr", folder / "recordings", base="smoke", settings={"steps": 2})
    database = Database(database_url(config))
    large = f"/recordings/{store_large_dataset(database, config, job.spec.training_sets[0].dataset_id, clips)}"
    store_copies(database, job.id, jobs)
    store_reports(database, job, reports)
    paths = {
        "start": "/",
        "dataset": large,
        "review": f"{large}/review",
        "review, last page": f"{large}/review?page={clips - 30}",
        "review, a new search": f"{large}/review?search=day+1{{}}",
        "review, a filter": f"{large}/review?show=flagged&speaker=one&order=recorded",
        "train": f"{large}/train?base=funasr/whisper-tiny",
        "jobs": "/jobs",
        "jobs, a search with no match": "/jobs?search=none{}",
        "a long job": f"/jobs/{job.id}",
        "machine": "/machine",
    }
    headers = {"Authorization": f"Bearer {record.token}"}
    with httpx.Client(base_url=f"http://{record.http_address}", headers=headers, trust_env=False, timeout=60) as http:
        return {name: measure(http, path) for name, path in paths.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, usual in (("clips", 100_000), ("jobs", 10_000), ("reports", 36_000)):
        parser.add_argument(f"--{name}", type=int, default=usual)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        command, environment = [*VOXTUNE, "up", "--http-port", "0"], environment_for(Path(name) / "home")
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as stack:
            try:
                print(json.dumps(run(Path(name), **vars(arguments)), indent=1))
            finally:
                stack.terminate()


if __name__ == "__main__":
    main()
