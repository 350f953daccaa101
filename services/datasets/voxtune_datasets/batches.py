"""Shares recordings among processes, in batches whose results outlive an interrupted attempt."""

import hashlib
import multiprocessing
import os
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from itertools import islice

from voxtune.errors import Damaged, Unavailable
from voxtune.internal.v1.manifest_pb2 import PreparedBatch
from voxtune.v1.clips_pb2 import PreparationOptions
from voxtune_common.corpus.layout import CorpusFolder
from voxtune_common.hardware.host import probe_host
from voxtune_common.worker.attempt import Attempt
from voxtune_datasets.extraction import Extractor
from voxtune_datasets.inputs import store_at
from voxtune_datasets.limits import MIB, Limits
from voxtune_datasets.pairing import Recording

BATCH_BYTES, BATCH_FILES = 32 * MIB, 500
# A process's share of memory, which bounds their number on a small machine with many cores.
PROCESS_BYTES = 500 * MIB
ACTIVITY = "reading recordings"


@dataclass(frozen=True)
class Batch:
    recordings: list[Recording]
    store_url: str
    prefix: str
    # Serialised, since generated messages do not pickle.
    options: bytes
    limits: Limits

    def result_key(self) -> str:
        """Changes with anything that would change the result."""
        inputs = [(each.file.path, each.file.size, each.file.version, each.entries) for each in self.recordings]
        return f"{self.prefix}/batches/{hashlib.sha256(repr((inputs, self.options)).encode()).hexdigest()}"


def usable_processes() -> int:
    host = probe_host()
    return max(1, min(host.cpus, host.free_memory_bytes // PROCESS_BYTES))


def extract_all(
    attempt: Attempt, recordings: list[Recording], options: PreparationOptions, limits: Limits, processes: int
) -> Iterator[PreparedBatch]:
    store, prefix = attempt.store, attempt.assignment.prepare.prefix.rstrip("/")
    batches = [Batch(group, store.url, prefix, options.SerializeToString(), limits) for group in _grouped(recordings)]
    by_key = {batch.result_key(): batch for batch in batches}
    finished = {entry.key for entry in store.entries(f"{prefix}/batches")}
    remaining = [(key, batch) for key, batch in by_key.items() if key not in finished]

    done = len(recordings) - sum(len(batch.recordings) for _, batch in remaining)
    attempt.progress(ACTIVITY, done, len(recordings))
    processes = min(processes, len(remaining))
    for count in _in_processes(remaining, processes) if processes > 1 else (_extract(*task) for task in remaining):
        done += count
        attempt.progress(ACTIVITY, done, len(recordings))
        attempt.stop_if_asked()
    return (_result(attempt, key, batch) for key, batch in by_key.items())


def _result(attempt: Attempt, key: str, batch: Batch) -> PreparedBatch:
    try:
        return PreparedBatch.FromString(attempt.store.get_sealed(key))
    except Damaged:
        attempt.notice("Some of an earlier attempt's work was damaged, so those recordings are read again.")
        _extract(key, batch)
        return PreparedBatch.FromString(attempt.store.get_sealed(key))


def _grouped(recordings: Iterable[Recording]) -> Iterator[list[Recording]]:
    group: list[Recording] = []
    size = 0
    for recording in recordings:
        if group and (size + recording.file.size > BATCH_BYTES or len(group) == BATCH_FILES):
            yield group
            group, size = [], 0
        group.append(recording)
        size += recording.file.size
    if group:
        yield group


def _extract(key: str, batch: Batch) -> int:
    store = store_at(batch.store_url)
    extractor = Extractor(CorpusFolder(store, batch.prefix), PreparationOptions.FromString(batch.options), batch.limits)
    for recording in batch.recordings:
        extractor.add(recording)
    store.put_sealed(key, extractor.finish().SerializeToString())
    return len(batch.recordings)


def _in_processes(tasks: list[tuple[str, Batch]], processes: int) -> Iterator[int]:
    """Only as many batches are handed out as can run, so that a stop waits for no others."""
    waiting = iter(tasks)
    running: set[Future[int]] = set()
    # A fork would copy the locks of the object store's threads.
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _end_with_parent) as pool:
        try:
            while running := running | {pool.submit(_extract, *t) for t in islice(waiting, processes - len(running))}:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                yield sum(future.result() for future in finished)
        except BrokenProcessPool as error:
            message = "A process that was decoding recordings died. Check the worker's memory, then try again."
            raise Unavailable(message) from error


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
