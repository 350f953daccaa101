"""Shares work among threads, in batches whose results outlive an interrupted attempt."""

import contextlib
import contextvars
import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch
from google.protobuf.message import Message

from voxtune.errors import Damaged
from voxtune.internal.v1.manifest_pb2 import StoredClip
from voxtune_common.corpus.layout import WORK
from voxtune_common.worker.attempt import Attempt

MOST_THREADS = 8

T = TypeVar("T")
M = TypeVar("M", bound=Message)


def grouped(items: Iterable[T], seconds_of: Callable[[T], float], most_seconds: float) -> list[list[T]]:
    groups: list[list[T]] = []
    seconds = 0.0
    for item in items:
        if not groups or seconds + seconds_of(item) > most_seconds:
            groups.append([])
            seconds = 0
        groups[-1].append(item)
        seconds += seconds_of(item)
    return groups


def seconds_of(clips: Iterable[StoredClip]) -> float:
    return sum(stored.clip.seconds for stored in clips)


class Batches:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._cores = attempt, torch.get_num_threads()

    def results(
        self, activity: str, batches: Sequence[T], work: Callable[[T], M], kind: type[M], name: Callable[[T], object]
    ) -> Iterator[M]:
        """In order. `name` must tell apart whatever changes a batch's result."""
        store, folder = self._attempt.store, f"{self._attempt.assignment.clean.prefix}/{WORK}/batches"

        def result(batch: T) -> M:
            key = f"{folder}/{hashlib.sha256(repr((activity, name(batch))).encode()).hexdigest()}"
            with contextlib.suppress(Damaged):
                return kind.FromString(store.get_sealed(key))
            with torch.no_grad():
                made = work(batch)
            store.put_sealed(key, made.SerializeToString())
            return made

        if batches:
            self._attempt.progress(activity, 0, len(batches))
        for done, made in enumerate(self._mapped(result, batches), 1):
            self._attempt.progress(activity, done, len(batches))
            self._attempt.stop_if_asked()
            yield made

    def _mapped(self, function: Callable[[T], M], batches: Sequence[T]) -> Iterator[M]:
        threads = min(self._cores, MOST_THREADS, len(batches))
        if threads <= 1:
            yield from map(function, batches)
            return
        # The denoiser and the speech detector use one core each, so the cores go to batches and not to operators.
        running: deque[Future[M]] = deque()
        try:
            with ThreadPoolExecutor(
                threads, initializer=torch.set_num_threads, initargs=(self._cores // threads,)
            ) as pool:
                for batch in batches:
                    running.append(pool.submit(contextvars.copy_context().run, function, batch))
                    if len(running) > threads:
                        yield running.popleft().result()
                yield from (future.result() for future in running)
        finally:
            torch.set_num_threads(self._cores)
