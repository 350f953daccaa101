"""A connection to the local stack. It keeps the stack up, and follows it through a restart or to its successor."""

import contextlib
import threading
import time
import weakref
from typing import Any

import grpc

from voxtune.connection import RETRY_PAUSE_SECONDS, Connection
from voxtune.errors import ConnectionLost, Unauthenticated, VoxtuneError
from voxtune.local.record import RunFolder, StackRecord
from voxtune.rpc import HEALTH_WATCH, SERVING, bearer


class LocalConnection(Connection):
    def __init__(self, folder: RunFolder, record: StackRecord) -> None:
        super().__init__(record.address, record.token)
        self._folder, self._record = folder, record
        self._closed = threading.Event()

    def stay(self) -> bool:
        """Hold a health watch open, which tells the stack that it has a client. False if it does not serve."""
        if not (watch := self._watch()):
            return False
        threading.Thread(target=self._hold, args=(weakref.ref(self), watch), daemon=True).start()
        return True

    def close(self) -> None:
        self._closed.set()
        super().close()

    def _watch(self) -> Any:
        # A closed channel raises ValueError.
        with contextlib.suppress(grpc.RpcError, ValueError, StopIteration):
            method: Any = self.channel.unary_stream(HEALTH_WATCH)
            watch = method(b"")
            if next(watch) == SERVING:
                weakref.finalize(self, watch.cancel)
                return watch
            watch.cancel()
        return None

    def _follow(self) -> None:
        if self._folder.home.exists() and (record := self._folder.read()) and record != self._record:
            self._record, self.address, self._metadata = record, record.address, bearer(record.token)
            self._current.channel = self._open()

    @staticmethod
    def _hold(reference: "weakref.ref[LocalConnection]", watch: Any) -> None:
        """It has no firm hold on the connection, so one that is dropped unclosed still lets the stack go."""
        while True:
            with contextlib.suppress(grpc.RpcError):
                for _ in watch or ():
                    pass
            time.sleep(RETRY_PAUSE_SECONDS)
            if (connection := reference()) is None or connection._closed.is_set():
                return
            with contextlib.suppress(OSError):
                connection._follow()
            watch = connection._watch()
            del connection

    def _explained(self, error: grpc.RpcError) -> VoxtuneError:
        known = super()._explained(error)
        # A new stack on the same port has another token.
        return ConnectionLost(self._unreachable) if isinstance(known, Unauthenticated) else known

    @property
    def _unreachable(self) -> str:
        return f"The local stack has stopped. Run the command again to start it. Its log is {self._folder.log}."
