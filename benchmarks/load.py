"""Loads the real servers with stored jobs, a long queue, simulated workers and watchers.

python -m benchmarks.load --stored 10000 [--database sqlite] [--seconds 60] [--upload-mib 2048]

A simulated worker has one GPU and speaks the real protocol, but starts no process: it reports a step each second.
They and the watchers share the machine with the servers. Calls are timed from a process of their own.
Afterwards one large file is uploaded through the gateway.
"""

import argparse
import asyncio
import contextlib
import hashlib
import http.client
import itertools
import json
import multiprocessing
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import psutil
from grpc_health.v1 import health, health_pb2_grpc
from sqlalchemy import insert, select

from benchmarks.stacks import peak_bytes
from harness.programs import VOXTUNE, environment_for, find_program
from harness.servers import Postgres, free_port
from voxtune.connection import Connection
from voxtune.fields import TRAINERS
from voxtune.internal.v1 import fleet_pb2, fleet_pb2_grpc, work_pb2, work_pb2_grpc
from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune.v1 import jobs_pb2, jobs_pb2_grpc
from voxtune.v1.datasets_pb2 import Dataset
from voxtune_common.config import Config
from voxtune_common.hardware.machine import GIB, Device, DeviceKind, Host, Machine, System, Version
from voxtune_common.hardware.messages import machine_message
from voxtune_common.hardware.probe import cpu_device
from voxtune_hardware.planning.pipeline import TYPICAL_DATA
from voxtune_orchestrator.page_tokens import PageTokens
from voxtune_orchestrator.state import catalogue, tables
from voxtune_orchestrator.state.database import Database, database_url
from voxtune_orchestrator.state.listings import list_unlisted

CARDS = (("NVIDIA A10", 24, Version(8, 6)), ("NVIDIA A100-SXM4-80GB", 80, Version(8, 0)))
PROJECT, DATASET = "default", "ds-typical"
ENDINGS_PER_SECOND = 1
CALLS_PER_SECOND = 20
TEAMS = 50


class SimulatedFleet(work_pb2_grpc.WorkerServiceServicer):
    def __init__(self, count: int, orchestrator: str, hardware: str) -> None:
        self._count = count
        self._attempts = work_pb2_grpc.AttemptServiceStub(grpc.aio.insecure_channel(orchestrator))
        self._inventory = fleet_pb2_grpc.FleetServiceStub(grpc.aio.insecure_channel(hardware))
        self._tasks: set[asyncio.Task[None]] = set()
        self._freed_at: dict[str, float] = {}
        self.running: dict[str, asyncio.Event] = {}
        self.refill_seconds: list[float] = []

    async def serve(self) -> None:
        self._server = grpc.aio.server()
        address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        work_pb2_grpc.add_WorkerServiceServicer_to_server(self, self._server)
        health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), self._server)
        await self._server.start()
        await asyncio.gather(*(self._keep_reporting(number, address) for number in range(self._count)))

    async def StartAttempt(self, request: work_pb2.StartAttemptRequest, context: Any) -> work_pb2.StartAttemptResponse:
        if freed_at := self._freed_at.pop(request.assignment.devices[0].id, None):
            self.refill_seconds.append(time.monotonic() - freed_at)
        self._tasks.add(task := asyncio.create_task(self._run(request.assignment)))
        task.add_done_callback(self._tasks.discard)
        return work_pb2.StartAttemptResponse()

    async def _keep_reporting(self, number: int, address: str) -> None:
        host = Host(f"node-{number}", System.LINUX, 16, 64 * GIB, 60 * GIB, 8 * GIB)
        name, gib, capability = CARDS[number // len(TRAINERS) % len(CARDS)]
        card = Device(f"GPU-{number}", DeviceKind.CUDA, name, gib * GIB, gib * GIB, capability)
        worker = machine_message(Machine(host, (card, cpu_device(host)), "2.11.0"))
        worker.id, worker.service = f"worker-{number}", TRAINERS[number % len(TRAINERS)]
        request = fleet_pb2.ReportWorkerRequest(report=fleet_pb2.WorkerReport(worker=worker, address=address))
        await asyncio.sleep(2 * number / self._count)
        while True:
            await self._inventory.ReportWorker(request, wait_for_ready=True)
            await asyncio.sleep(2)

    async def _run(self, assignment: work_pb2.Assignment) -> None:
        ending = self.running[assignment.job_id] = asyncio.Event()
        report = work_pb2.ReportAttemptRequest(job_id=assignment.job_id, attempt=assignment.attempt)
        while not ending.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(ending.wait(), 1)
            del report.updates[:]
            if ending.is_set():
                report.updates.add(outcome={"finished": {"model": {"trainer": assignment.stage.service}}})
                self._freed_at[assignment.devices[0].id] = time.monotonic()
            else:
                report.updates.add(step={"step": report.offset, "total_steps": 10**6, "metrics": {"loss": 1.0}})
            if (await self._attempts.ReportAttempt(report)).directive == work_pb2.DIRECTIVE_ABANDON:
                raise RuntimeError(f"{assignment.job_id} lost its lease")
            report.offset += 1


class Users:
    def __init__(self, address: str, fleet: SimulatedFleet) -> None:
        self._jobs, self._fleet = jobs_pb2_grpc.JobServiceStub(grpc.aio.insecure_channel(address)), fleet
        self._made = 0
        self.events = self.gaps = 0

    async def create(self) -> str:
        """Each has its own seed, so that no two are planned as one, and is a single stage."""
        self._made += 1
        spec = {
            "trainer": TRAINERS[self._made % len(TRAINERS)],
            "training_sets": [{"dataset_id": DATASET}],
            "settings": {"common": {"seed": self._made, "speech_score_clips": 0}},
        }
        return (await self._jobs.CreateJob(jobs_pb2.CreateJobRequest(spec=spec), wait_for_ready=True)).id

    async def keep_watching(self) -> None:
        while True:
            seen, job_id = 0, random.choice(list(self._fleet.running))
            async for event in self._jobs.WatchJob(jobs_pb2.WatchJobRequest(id=job_id)):
                self.events, self.gaps, seen = self.events + 1, self.gaps + (event.sequence != seen + 1), event.sequence

    async def keep_turning_over(self) -> None:
        while True:
            await asyncio.sleep(1 / ENDINGS_PER_SECOND)
            self._fleet.running.pop(random.choice(list(self._fleet.running))).set()
            await self.create()


def store_copies(database: Database, job_id: str, count: int) -> list[str]:
    """Finished jobs with ten events each, made in SQL from a real job's row."""
    ids = [f"job-stored{number}" for number in range(count)]
    with database.transaction(writing=True) as connection:
        row = connection.execute(select(tables.tasks).where(tables.tasks.c.id == job_id)).one()._asdict()
        job, event = jobs_pb2.Job.FromString(row["job"]), jobs_pb2.JobEvent(notice="news").SerializeToString()
        del row["number"]

        def copy(number: int) -> dict[str, Any]:
            job.id, job.name, job.labels["team"] = ids[number], f"voice {number}", str(number % TEAMS)
            job.spec.trainer = TRAINERS[number % len(TRAINERS)]
            job.state = jobs_pb2.JOB_STATE_SUCCEEDED if number % 10 else jobs_pb2.JOB_STATE_FAILED
            return row | {"id": job.id, "state": job.state, "job": job.SerializeToString()}

        for start in range(0, count, 2000):
            these = ids[start : start + 2000]
            connection.execute(insert(tables.tasks), [copy(number) for number in range(start, start + len(these))])
            events = [{"task_id": each, "sequence": n + 1, "message": event} for each in these for n in range(10)]
            connection.execute(insert(tables.events), events)
        while list_unlisted(connection):
            pass
        connection.exec_driver_sql("ANALYZE")
    return ids


def time_calls(addresses: Mapping[str, str], job_ids: Sequence[str], seconds: float) -> dict[str, list[float]]:
    api, end = Connection(addresses["orchestrator"], None), time.monotonic() + seconds
    web, tokens = http.client.HTTPConnection(addresses["gateway"]), PageTokens(Config(), PROJECT)

    def get_as_json() -> None:
        body = json.dumps({"id": random.choice(job_ids)})
        web.request("POST", "/voxtune.v1.JobService/GetJob", body, {"content-type": "application/json"})
        assert "spec" in json.load(web.getresponse())

    def list_jobs(**fields: Any) -> None:
        assert api.call(api.jobs.ListJobs, jobs_pb2.ListJobsRequest(**fields)).jobs

    def some_filter() -> dict[str, Any]:
        filters: list[dict[str, Any]] = [
            {"states": [jobs_pb2.JOB_STATE_FAILED]},
            {"states": [jobs_pb2.JOB_STATE_SUCCEEDED], "trainer": random.choice(TRAINERS)},
            {"labels": {"team": str(random.randrange(TEAMS))}},
            {"name": f"voice {random.randrange(len(job_ids))}"},
        ]
        return random.choice(filters)

    calls: dict[str, Callable[[], object]] = {
        "get": lambda: api.call(api.jobs.GetJob, jobs_pb2.GetJobRequest(id=random.choice(job_ids))),
        "get_as_json": get_as_json,
        "list": lambda: list_jobs(
            page_token=random.choice(["", tokens.token_for(random.randrange(200, len(job_ids)))])
        ),
        "filtered_list": lambda: list_jobs(filter=some_filter()),
    }
    times: dict[str, list[float]] = {name: [] for name in calls}
    while time.monotonic() < end:
        for name, call in calls.items():
            time.sleep(random.expovariate(CALLS_PER_SECOND))
            began = time.perf_counter()
            call()
            times[name].append(1000 * (time.perf_counter() - began))
    return times


def time_upload(address: str, gateway: psutil.Process, mebibytes: int) -> dict[str, int]:
    block, digest, web = random.randbytes(2**20), hashlib.sha256(), http.client.HTTPConnection(address)
    for _ in range(mebibytes):
        digest.update(block)
    began, length = time.monotonic(), {"content-length": str(mebibytes * 2**20)}
    web.request("PUT", f"/files/uploads/{digest.hexdigest()}", itertools.repeat(block, mebibytes), length)
    assert web.getresponse().status == 200
    return {"upload_seconds": round(time.monotonic() - began), "gateway_peak_mib": peak_bytes(gateway.pid) // 2**20}


def spread(values: Sequence[float]) -> dict[str, float]:
    cuts = statistics.quantiles(values, n=100, method="inclusive")
    return {"count": len(values), "p50": round(cuts[49], 2), "p99": round(cuts[98], 2), "most": round(max(values), 2)}


async def measure(
    options: argparse.Namespace, addresses: dict[str, str], database: Database, server: psutil.Process
) -> dict[str, Any]:
    fleet = SimulatedFleet(options.workers, addresses["orchestrator"], addresses["hardware"])
    users = Users(addresses["orchestrator"], fleet)
    stored = store_copies(database, await users.create(), options.stored)
    async with asyncio.TaskGroup() as group:
        background = [group.create_task(fleet.serve())]
        await asyncio.sleep(3)
        for _ in range(options.workers + options.queued - 1):
            await users.create()
        while len(fleet.running) < options.workers:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        background += [group.create_task(users.keep_watching()) for _ in range(options.watchers)]
        background.append(group.create_task(users.keep_turning_over()))
        await asyncio.sleep(10)

        fleet.refill_seconds.clear()
        events_before, memory, _ = users.events, [], server.cpu_percent()
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as caller:
            timing = caller.submit(time_calls, addresses, stored, options.seconds)
            while not timing.done():
                memory.append(round(server.memory_info().rss / 2**20))
                await asyncio.sleep(1)
        for task in background:
            task.cancel()
    return vars(options) | {
        **{f"{name}_ms": spread(values) for name, values in timing.result().items()},
        "freed_device_busy_again_s": spread(fleet.refill_seconds),
        "events_watched": users.events - events_before,
        "gaps": users.gaps,
        "orchestrator_cpu_percent": server.cpu_percent(),
        "orchestrator_mib": memory[:: max(1, len(memory) // 4)] + memory[-1:],
    }


@contextlib.contextmanager
def service(name: str, environment: dict[str, str], address: str) -> Iterator[psutil.Process]:
    environment = environment | {
        "VOXTUNE_LISTEN": address,
        "VOXTUNE_HTTP_LISTEN": address,
        "VOXTUNE_STOP_WITH_PARENT": "1",
    }
    command = [*VOXTUNE, "serve", name]
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        yield psutil.Process(process.pid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in (("stored", 10_000), ("queued", 1000), ("workers", 200), ("watchers", 500), ("seconds", 60)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--database", choices=("postgresql", "sqlite"), default="postgresql")
    parser.add_argument("--upload-mib", type=int, default=2048)
    options = parser.parse_args()
    random.seed(0)
    with contextlib.ExitStack() as held:
        home = Path(held.enter_context(tempfile.TemporaryDirectory()))
        on_postgres = options.database == "postgresql"
        url = (
            held.enter_context(Postgres(find_program("initdb"))).new_database()
            if on_postgres
            else f"sqlite:///{home}/load.db"
        )
        database = Database(database_url(Config(database_url=url)))
        database.migrate()
        with database.transaction(writing=True) as connection:
            catalogue.add_dataset(connection, PROJECT, Dataset(id=DATASET))
            catalogue.complete_dataset(connection, DATASET, StoredDataset(summary=TYPICAL_DATA))

        addresses = {name: f"127.0.0.1:{free_port()}" for name in ("hardware", "orchestrator", "gateway")}
        environment = environment_for(home, VOXTUNE_DATABASE_URL=url, VOXTUNE_HARDWARE_ADDRESS=addresses["hardware"])
        environment["VOXTUNE_ORCHESTRATOR_ADDRESS"] = addresses["orchestrator"]
        _, server, gateway = [held.enter_context(service(name, environment, at)) for name, at in addresses.items()]
        figures = asyncio.run(measure(options, addresses, database, server))
        print(json.dumps(figures | time_upload(addresses["gateway"], gateway, options.upload_mib)))


if __name__ == "__main__":
    main()
