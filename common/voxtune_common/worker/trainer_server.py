"""A trainer service: a worker whose attempts run the training loop, and which also runs models."""

from functools import partial

from voxtune.internal.v1.pulls_pb2_grpc import add_PullServiceServicer_to_server
from voxtune_common.serving.server import Server, run_service
from voxtune_common.trainer import load_trainer
from voxtune_common.worker.imports import RUNNERS, attempt_imports
from voxtune_common.worker.inference_service import serve_with_inference
from voxtune_common.worker.pulls import Pulls
from voxtune_common.worker.service import WorkerServer


def serve(name: str) -> None:
    async def main(server: Server) -> None:
        trainer = load_trainer(name)
        worker = WorkerServer(server, name, RUNNERS, partial(attempt_imports, trainer))
        server.add(Pulls(worker), add_PullServiceServicer_to_server, "voxtune.internal.v1.PullService")
        await serve_with_inference(server, worker, trainer)

    run_service(name, main)
