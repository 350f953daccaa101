"""The child of a trainer service that fetches or checks a model's published weights."""

import os
import queue
import time
from collections.abc import Callable

from voxtune.internal.v1.pulls_pb2 import PullRequest, PullResponse
from voxtune.v1.common_pb2 import Progress
from voxtune.v1.models_pb2 import PulledFiles
from voxtune_common.config import load_config
from voxtune_common.published.finder import Finder
from voxtune_common.published.need import Found
from voxtune_common.published.watcher import Watcher
from voxtune_common.storage.cache import Cache
from voxtune_common.storage.store import Store
from voxtune_common.worker import pipes
from voxtune_common.worker.attempt import failure_of

PROGRESS_EVERY_SECONDS = 0.25


def pull(request: PullRequest, send: Callable[[PullResponse], None]) -> None:
    # torch takes seconds to load, and by now the child already listens to its worker.
    import torch

    from voxtune_common.training.recipe import Context
    from voxtune_common.training.sources import fetch_source, published_needs

    config, call, watcher = load_config(), request.call, _watcher(send)
    cache = Cache(config.cache, request.project, watcher.notice)
    source = fetch_source(request.source, Store(config.store_location), cache)
    needs = published_needs(request.source.trainer, Context("", call.settings, source, torch.device("cpu")))
    finder = Finder(watcher)
    found = finder.check_all(needs) if call.check_only else finder.find_all(needs, verify=True, update=call.update)
    for each in found:
        send(PullResponse(files=_described(each)))


def _watcher(send: Callable[[PullResponse], None]) -> Watcher:
    sent_at = 0.0

    def progress(activity: str, done: int, total: int) -> None:
        nonlocal sent_at
        if time.monotonic() - sent_at >= PROGRESS_EVERY_SECONDS:
            sent_at = time.monotonic()
            send(PullResponse(progress=Progress(activity=activity, done=done, total=total)))

    return Watcher(progress, lambda text: send(PullResponse(notice=text)))


def _described(found: Found) -> PulledFiles:
    files = found.need.files_in(found.folder)
    return PulledFiles(
        repository=found.need.repository,
        paths=[file.relative_to(found.folder).as_posix() for file in files],
        size_bytes=sum(file.stat().st_size for file in files),
        folder=str(found.folder),
        revision=found.revision,
        downloaded=found.downloaded,
    )


def main() -> None:
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    worker = pipes.WorkerPipes(on_line=lines.put)
    try:
        pull(pipes.decode(lines.get(), PullRequest), worker.send)
    except Exception as error:
        worker.send(PullResponse(failure=failure_of(error)))
    # Unloading torch takes seconds.
    os._exit(0)


if __name__ == "__main__":
    main()
