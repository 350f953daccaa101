"""A channel to a Voxtune server, whose calls raise Voxtune's own errors."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

import grpc

from voxtune.addresses import is_loopback
from voxtune.errors import ConnectionLost, InvalidInput, Unavailable, VoxtuneError
from voxtune.rpc import (
    CHANNEL_OPTIONS,
    DIRECT_OPTIONS,
    HEALTH_CHECK,
    HEARTBEAT_HEADER,
    SERVING,
    bearer,
    explained,
    read_pem,
)
from voxtune.v1.datasets_pb2_grpc import DatasetServiceStub
from voxtune.v1.hardware_pb2_grpc import HardwareServiceStub
from voxtune.v1.jobs_pb2_grpc import JobServiceStub
from voxtune.v1.models_pb2_grpc import ModelServiceStub
from voxtune.v1.storage_pb2_grpc import StorageServiceStub
from voxtune.v1.usage_pb2_grpc import UsageServiceStub

TLS_SCHEMES = ("grpcs://", "https://")
RESTART_SECONDS = 120
RETRY_PAUSE_SECONDS = 0.5
# Proxies cut a stream that has been quiet, usually after a minute, whatever its pings.
HEARTBEAT_SECONDS = 15
# A call that lasted longer than this did not fail for want of a connection.
QUIET_SECONDS = 1

T = TypeVar("T")


class _CurrentChannel:
    """What stubs are made on, so that they and their methods outlast a move to another address."""

    def __init__(self, channel: grpc.Channel) -> None:
        self.channel = channel

    def __getattr__(self, shape: str) -> Callable[..., Callable[..., Any]]:
        def method(*described: Any, **codecs: Any) -> Callable[..., Any]:
            return lambda *args, **options: getattr(self.channel, shape)(*described, **codecs)(*args, **options)

        return method


class Connection:
    def __init__(self, address: str, key: str | None, tls_ca: str | os.PathLike[str] | None = None) -> None:
        self.address, self._metadata, self._tls_ca = address, bearer(key), tls_ca
        self._encrypted = address.startswith(TLS_SCHEMES) or bool(tls_ca)
        self._current = _CurrentChannel(self._open())
        self.datasets = DatasetServiceStub(self._current)
        self.jobs = JobServiceStub(self._current)
        self.models = ModelServiceStub(self._current)
        self.hardware = HardwareServiceStub(self._current)
        self.storage = StorageServiceStub(self._current)
        self.usage = UsageServiceStub(self._current)
        self._has_answered = False

    @property
    def channel(self) -> grpc.Channel:
        return self._current.channel

    def call(self, method: Callable[..., Any], request: object, seconds: float | None = None) -> Any:
        try:
            response = method(request, metadata=self._metadata, timeout=seconds)
        except grpc.RpcError as error:
            raise self._explained(error) from None
        self._has_answered = True
        return response

    def call_through_restart(
        self, method: Callable[..., Any], request: object, outage_seconds: float = RESTART_SECONDS
    ) -> Any:
        """For a call that is safe to repeat. Once the server has answered any call, this one waits for it to return."""

        def attempt() -> Generator[Any, None, None]:
            yield self.call(method, request)

        (response,) = self.reconnecting(attempt, self._has_answered, outage_seconds)
        return response

    def stream(self, method: Callable[..., Any], request: object) -> Generator[Any, None, None]:
        responses = method(request, metadata=(*self._metadata, (HEARTBEAT_HEADER, _heartbeat_seconds())))
        try:
            for response in responses:
                self._has_answered = True
                if response != type(response)():  # An empty one is a heartbeat.
                    yield response
        except grpc.RpcError as error:
            raise self._explained(error) from None
        finally:
            responses.cancel()

    def stream_through_restart(self, method: Callable[..., Any], request: object) -> Iterator[Any]:
        """Calls again, with the request as it then is, when a stream that had begun is cut."""
        return self.reconnecting(lambda: self.stream(method, request))

    def reconnecting(
        self,
        attempt: Callable[[], Generator[T, None, None]],
        server_was_up: bool = False,
        outage_seconds: float = RESTART_SECONDS,
    ) -> Iterator[T]:
        """Each thing that `attempt` yields is progress. `outage_seconds` is for what is down behind the server.

        A server that was never up is not waited for, so that a wrong address fails at once.
        """
        down_since = None
        while True:
            began = time.monotonic()
            try:
                with contextlib.closing(attempt()) as responses:
                    for response in responses:
                        down_since, server_was_up = None, True
                        yield response
                return
            except Unavailable as error:
                lost = isinstance(error, ConnectionLost)
                if lost and time.monotonic() - began > QUIET_SECONDS:
                    server_was_up = server_was_up or self._has_answered
                    if server_was_up and self._is_serving():  # Then it was a proxy that cut the call.
                        down_since = None
                down_since = down_since or time.monotonic()
                if not server_was_up or time.monotonic() - down_since >= (RESTART_SECONDS if lost else outage_seconds):
                    raise
                time.sleep(RETRY_PAUSE_SECONDS)

    def close(self) -> None:
        self.channel.close()

    def _open(self) -> grpc.Channel:
        target = re.sub("^(grpcs?|https?)://", "", self.address).rstrip("/")
        options = DIRECT_OPTIONS if is_loopback(target) else CHANNEL_OPTIONS
        if not self._encrypted:
            return grpc.insecure_channel(target, options)
        trusted = read_pem(self._tls_ca) if self._tls_ca else None
        return grpc.secure_channel(target, grpc.ssl_channel_credentials(trusted), options)

    def _is_serving(self) -> bool:
        with contextlib.suppress(VoxtuneError):
            return bool(self.call(self.channel.unary_unary(HEALTH_CHECK), b"", seconds=5) == SERVING)
        return False

    def _explained(self, error: grpc.RpcError) -> VoxtuneError:
        return explained(error, self._unreachable)

    @property
    def _unreachable(self) -> str:
        tls = (
            "It must speak TLS, with a certificate for that name that VOXTUNE_TLS_CA or this system trusts."
            if self._encrypted
            else "For a server with TLS, begin the address with grpcs://."
        )
        return (
            f"No Voxtune server answers at {self.address}. Check that it is running and that VOXTUNE_ADDRESS is "
            f"right, or unset that variable to use this machine. {tls}"
        )


def _heartbeat_seconds() -> str:
    seconds = os.environ.get("VOXTUNE_HEARTBEAT_SECONDS") or str(HEARTBEAT_SECONDS)
    if not re.fullmatch("[0-9]{1,5}", seconds):
        raise InvalidInput(f"VOXTUNE_HEARTBEAT_SECONDS must be a whole number, such as {HEARTBEAT_SECONDS}.")
    return seconds
