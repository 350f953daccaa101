"""The cleaner service: a worker whose attempts clean datasets."""

from voxtune_common.serving.server import Server, run_service
from voxtune_common.worker.imports import EVERY_CHILD
from voxtune_common.worker.service import WorkerServer

IMPORTS = (*EVERY_CHILD, "voxtune_cleaner.stages")


def serve(name: str) -> None:
    async def main(server: Server) -> None:
        await WorkerServer(server, name, "voxtune_cleaner", lambda _: IMPORTS).serve()

    run_service(name, main)
