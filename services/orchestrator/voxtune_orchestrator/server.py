"""The orchestrator: the public API, the queue, and all SQL state."""

import contextlib
import sys

from voxtune.errors import InvalidInput
from voxtune.internal.v1.work_pb2_grpc import add_AttemptServiceServicer_to_server
from voxtune.v1.datasets_pb2_grpc import add_DatasetServiceServicer_to_server
from voxtune.v1.hardware_pb2_grpc import add_HardwareServiceServicer_to_server
from voxtune.v1.jobs_pb2_grpc import add_JobServiceServicer_to_server
from voxtune.v1.models_pb2_grpc import add_ModelServiceServicer_to_server
from voxtune.v1.storage_pb2_grpc import add_StorageServiceServicer_to_server
from voxtune.v1.usage_pb2_grpc import add_UsageServiceServicer_to_server
from voxtune_common.allocator import return_freed_memory
from voxtune_common.config import load_config
from voxtune_common.serving.server import Server, run_service
from voxtune_common.storage.store import Store
from voxtune_common.transient import DiskFull
from voxtune_orchestrator.api.attempts import Attempts
from voxtune_orchestrator.api.datasets import Datasets
from voxtune_orchestrator.api.hardware import Hardware
from voxtune_orchestrator.api.jobs import Jobs
from voxtune_orchestrator.api.models import Models
from voxtune_orchestrator.api.names import WithNames
from voxtune_orchestrator.api.storage import Storage
from voxtune_orchestrator.api.usage import Usage
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.fleet import Fleet
from voxtune_orchestrator.quotas import Quotas
from voxtune_orchestrator.scheduler.reconciler import Reconciler
from voxtune_orchestrator.state.database import Database, database_url
from voxtune_orchestrator.state.resources import DATASET, JOB, MODEL
from voxtune_orchestrator.sweeper import Sweeper
from voxtune_orchestrator.watchers import Watchers
from voxtune_orchestrator.webhooks import WebhookSender


def migrate() -> None:
    Database(database_url(load_config())).migrate()


def serve(name: str) -> None:
    # Each call hops between the event loop and a database thread, and by default waits up to 5 ms for its turn.
    sys.setswitchinterval(0.001)
    run_service(name, _main)


async def _main(server: Server) -> None:
    config = server.config
    if not (server.on_loopback or config.has_api_keys or config.allow_unauthenticated):
        raise InvalidInput(
            f"Listening on {config.listen} without an API key would let anyone in. "
            "Set VOXTUNE_API_KEYS, or VOXTUNE_ALLOW_UNAUTHENTICATED=1."
        )
    return_freed_memory()
    database, store, fleet = (
        Database(database_url(config), config.webhook_targets),
        Store(config.store_location),
        Fleet(config),
    )
    database.migrate()
    sweeper = Sweeper(database, store)
    # A full disk must not keep the server from starting, and the sweeper catches up later.
    with contextlib.suppress(DiskFull):
        await sweeper.list_earlier_resources()
    reconciler, quotas = Reconciler(database, fleet, config), Quotas(config, database, store)
    backend = Backend(config, database, store, fleet, reconciler, Watchers(database), quotas)
    attempts = Attempts(backend, server)
    server.add(
        WithNames(Datasets(backend), backend, DATASET),
        add_DatasetServiceServicer_to_server,
        "voxtune.v1.DatasetService",
    )
    server.add(WithNames(Jobs(backend), backend, JOB), add_JobServiceServicer_to_server, "voxtune.v1.JobService")
    server.add(
        WithNames(Models(backend), backend, MODEL), add_ModelServiceServicer_to_server, "voxtune.v1.ModelService"
    )
    server.add(
        WithNames(Hardware(backend), backend), add_HardwareServiceServicer_to_server, "voxtune.v1.HardwareService"
    )
    server.add(Usage(backend), add_UsageServiceServicer_to_server, "voxtune.v1.UsageService")
    storage = WithNames(Storage(backend, sweeper, on_workstation=server.on_loopback), backend, DATASET, MODEL)
    server.add(storage, add_StorageServiceServicer_to_server, "voxtune.v1.StorageService")
    server.add(attempts, add_AttemptServiceServicer_to_server, "voxtune.internal.v1.AttemptService")
    async with server.serving(
        backend.reconciler.run(),
        backend.watchers.run(),
        sweeper.run(),
        WebhookSender(database, config).run(),
        attempts.reports.run(),
        attempts.stop_when_idle(),
    ):
        await server.stopping.wait()
    await database.back_up()
    database.close()
