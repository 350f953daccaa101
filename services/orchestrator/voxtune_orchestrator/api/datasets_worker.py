"""Calls to any one worker of the datasets service."""

import random
from typing import Any

from voxtune.internal.v1.corpus_pb2_grpc import CorpusServiceStub
from voxtune.internal.v1.fleet_pb2 import WorkerReport
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state.catalogue import DATASETS_SERVICE


async def datasets_worker(backend: Backend) -> WorkerReport:
    return random.choice(await backend.fleet.workers_needed(DATASETS_SERVICE))


async def on_datasets_worker(backend: Backend, method: str, request: object, seconds: float) -> Any:
    return await backend.fleet.call(await datasets_worker(backend), CorpusServiceStub, method, request, seconds)
