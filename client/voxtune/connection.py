"""A channel to a Voxtune server, whose calls raise Voxtune's own errors."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any

import grpc

from voxtune.errors import Unavailable
from voxtune.rpc import CHANNEL_OPTIONS, DIRECT_OPTIONS, bearer, explained, is_loopback, read_pem
from voxtune.v1.datasets_pb2_grpc import DatasetServiceStub
from voxtune.v1.hardware_pb2_grpc import HardwareServiceStub
from voxtune.v1.jobs_pb2_grpc import JobServiceStub
from voxtune.v1.models_pb2_grpc import ModelServiceStub

TLS_SCHEMES = ("grpcs://", "https://")
RESTART_SECONDS = 120
RETRY_PAUSE_SECONDS = 0.5


class Connection:
    def __init__(self, address: str, key: str | None, tls_ca: str | os.PathLike[str] | None = None) -> None:
        self.address = address
        self._metadata = bearer(key)
        self._encrypted = address.startswith(TLS_SCHEMES) or bool(tls_ca)
        target = re.sub("^(grpcs?|https?)://", "", address).rstrip("/")
        options = DIRECT_OPTIONS if is_loopback(target) else CHANNEL_OPTIONS
        self.channel = (
            grpc.secure_channel(target, grpc.ssl_channel_credentials(read_pem(tls_ca) if tls_ca else None), options)
            if self._encrypted
            else grpc.insecure_channel(target, options)
        )
        self.datasets = DatasetServiceStub(self.channel)
        self.jobs = JobServiceStub(self.channel)
        self.models = ModelServiceStub(self.channel)
        self.hardware = HardwareServiceStub(self.channel)
        self._presence: Any = None
        self._has_answered = False

    def call(self, method: Callable[..., Any], request: object, seconds: float | None = None) -> Any:
        try:
            response = method(request, metadata=self._metadata, timeout=seconds)
        except grpc.RpcError as error:
            raise explained(error, self._unreachable) from None
        self._has_answered = True
        return response

    def call_through_restart(self, method: Callable[..., Any], request: object) -> Any:
        """For a call that is safe to repeat. Once the server has answered any call, this one waits for it to return."""

        def attempt() -> Generator[Any, None, None]:
            yield self.call(method, request)

        (response,) = _reconnecting(attempt, server_was_up=self._has_answered)
        return response

    def stream(self, method: Callable[..., Any], request: object) -> Generator[Any, None, None]:
        responses = method(request, metadata=self._metadata)
        try:
            yield from responses
        except grpc.RpcError as error:
            raise explained(error, self._unreachable) from None
        finally:
            responses.cancel()

    def stream_through_restart(self, method: Callable[..., Any], request: object) -> Iterator[Any]:
        """Calls again, with the request as it then is, when a stream that had begun is cut."""
        return _reconnecting(lambda: self.stream(method, request), server_was_up=False)

    def stay(self) -> bool:
        """Hold a health watch open, which tells a local stack that it has a client. False if it is stopping."""
        from grpc_health.v1 import health_pb2, health_pb2_grpc

        self._presence = self.stream(health_pb2_grpc.HealthStub(self.channel).Watch, health_pb2.HealthCheckRequest())
        return bool(next(self._presence).status == health_pb2.HealthCheckResponse.SERVING)

    def close(self) -> None:
        self.channel.close()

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


def _reconnecting(attempt: Callable[[], Generator[Any, None, None]], server_was_up: bool) -> Iterator[Any]:
    """A server that was never up is not waited for, so that a wrong address fails at once."""
    down_since = None
    while True:
        try:
            with contextlib.closing(attempt()) as responses:
                for response in responses:
                    down_since, server_was_up = None, True
                    yield response
            return
        except Unavailable:
            down_since = down_since or time.monotonic()
            if not server_was_up or time.monotonic() - down_since > RESTART_SECONDS:
                raise
            time.sleep(RETRY_PAUSE_SECONDS)
