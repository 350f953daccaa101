"""Calls to the orchestrator, each with the key of whoever called the gateway."""

import asyncio
import concurrent.futures
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import grpc
import structlog
from google.protobuf import message_factory

from voxtune.addresses import is_loopback
from voxtune.errors import PermissionDenied, Unauthenticated
from voxtune.rpc import HEARTBEAT_HEADER, Metadata, bearer, explained
from voxtune.v1 import datasets_pb2, hardware_pb2, jobs_pb2, models_pb2, storage_pb2, usage_pb2
from voxtune_common.config import Config
from voxtune_common.serving.tls import blocking_peer_channel, peer_channel

UNREACHABLE = "The orchestrator is not answering. Try again in a moment."


@dataclass(frozen=True)
class Method:
    descriptor: Any

    @cached_property
    def path(self) -> str:
        return f"/{self.descriptor.containing_service.full_name}/{self.descriptor.name}"

    @cached_property
    def request(self) -> Any:
        return message_factory.GetMessageClass(self.descriptor.input_type)

    @cached_property
    def response(self) -> Any:
        return message_factory.GetMessageClass(self.descriptor.output_type)

    def on(self, shape: Any) -> Any:
        """`shape` is a channel's `unary_unary` or one of its like."""
        return shape(self.path, self.request.SerializeToString, self.response.FromString)


METHODS = {
    method.name: Method(method)
    for module in (datasets_pb2, jobs_pb2, models_pb2, hardware_pb2, storage_pb2, usage_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}


class Upstream:
    def __init__(self, config: Config) -> None:
        self.channel = peer_channel(config, config.orchestrator_address)
        # For streams of requests. If a write of grpc.aio meets the server's refusal, it hides that under INTERNAL.
        self.blocking_channel = blocking_peer_channel(config, config.orchestrator_address)
        self._may_go_without_keys = is_loopback(config.http_listen) or config.allow_unauthenticated
        self._has_keys = False

    async def caller(self, authorization: str | None) -> "Caller":
        # An orchestrator on loopback may have no keys, and the gateway must not open it to the network.
        if not (self._may_go_without_keys or await self.has_keys()):
            raise PermissionDenied(
                "The orchestrator has no keys, so anyone could use it. Set its VOXTUNE_API_KEYS, or set "
                "VOXTUNE_ALLOW_UNAUTHENTICATED=1 for the gateway."
            )
        scheme, _, key = (authorization or "").strip().partition(" ")
        request_id = structlog.contextvars.get_contextvars()["request_id"]
        return Caller(
            self, (*bearer(key.strip() if scheme.lower() == "bearer" else None), ("x-request-id", request_id))
        )

    async def has_keys(self) -> bool:
        try:
            if not self._has_keys:
                await Caller(self, ()).call("ListModels", models_pb2.ListModelsRequest(page_size=1))
        except Unauthenticated:
            self._has_keys = True
        return self._has_keys


@dataclass(frozen=True)
class Caller:
    upstream: Upstream
    metadata: Metadata

    async def call(self, name: str, request: Any) -> Any:
        with _explaining():
            return await METHODS[name].on(self.upstream.channel.unary_unary)(request, metadata=self.metadata)

    async def stream(self, name: str, request: Any, heartbeat: str = "") -> AsyncGenerator[Any]:
        metadata = (*self.metadata, (HEARTBEAT_HEADER, heartbeat)) if heartbeat else self.metadata
        call = METHODS[name].on(self.upstream.channel.unary_stream)(request, metadata=metadata)
        try:
            with _explaining():
                while (response := await call.read()) is not grpc.aio.EOF:
                    yield response
        finally:
            call.cancel()

    async def send(self, name: str, requests: AsyncIterator[Any]) -> Any:
        """If `requests` fails, the call is cancelled, so that the server never takes a part for the whole."""
        loop, ended, pulls = asyncio.get_running_loop(), asyncio.Event(), list[asyncio.Future[Any]]()

        async def pull() -> Any:
            if ended.is_set():
                return None
            pulls[:] = [asyncio.ensure_future(anext(requests, None))]
            await asyncio.wait(pulls)
            if pulls[0].cancelled() or pulls[0].exception():
                call.cancel()
                return None
            return pulls[0].result()

        def pulled() -> Iterator[Any]:
            with contextlib.suppress(concurrent.futures.CancelledError):
                while (request := asyncio.run_coroutine_threadsafe(pull(), loop).result()) is not None:
                    yield request

        call = METHODS[name].on(self.upstream.blocking_channel.stream_unary).future(pulled(), metadata=self.metadata)
        call.add_done_callback(lambda _: loop.call_soon_threadsafe(ended.set))
        try:
            await ended.wait()
        finally:
            ended.set()
            call.cancel()
            for each in pulls:
                each.cancel()
                await asyncio.wait([each])
        with _explaining():
            return pulls[0].result() if call.cancelled() else call.result()


@contextlib.contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise explained(error, UNREACHABLE) from None
