"""The cleaner service: a worker whose attempts clean datasets, and which also takes songs apart."""

from voxtune_common.serving.server import Server, run_service
from voxtune_common.worker.imports import EVERY_CHILD
from voxtune_common.worker.inference_service import serve_with_inference
from voxtune_common.worker.service import WorkerServer

IMPORTS = (*EVERY_CHILD, "voxtune_cleaner.stages")


def serve(name: str) -> None:
    async def main(server: Server) -> None:
        worker = WorkerServer(server, name, "voxtune_cleaner", lambda _: IMPORTS)
        await serve_with_inference(server, worker, None)

    run_service(name, main)
