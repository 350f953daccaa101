"""A model that is loaded when it is first needed, and that cleaning can do without."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from voxtune.errors import VoxtuneError

T = TypeVar("T")


class Lazy(Generic[T]):
    def __init__(self, load: Callable[[], T]) -> None:
        self._load, self._lock = load, threading.Lock()
        self._model: T | None = None
        # Why it could not be had.
        self.fault = ""

    def get(self) -> T | None:
        with self._lock:
            if self._model is None and not self.fault:
                try:
                    self._model = self._load()
                except VoxtuneError as error:
                    self.fault = " ".join(str(error).split())
            return self._model
