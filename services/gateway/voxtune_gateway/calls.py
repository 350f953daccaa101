"""Every public call by Connect and gRPC-Web. The streaming ones also take plain JSON, and answer in lines of it."""

import contextlib
import json
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from typing import Any

from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from voxtune.errors import InvalidInput, VoxtuneError
from voxtune.rpc import HEARTBEAT_HEADER
from voxtune_gateway.exchange import Streamed, caller_of, limited, while_connected
from voxtune_gateway.refusals import connect_error, connect_json
from voxtune_gateway.upstream import METHODS, Caller, Method, Upstream

# A message of gRPC's 4 MiB is larger as JSON.
MESSAGE_MIB = 8
HEARTBEAT_SECONDS = 15
JSON, JSON_LINES = "application/json", "application/x-ndjson"
FRAMED = ("application/proto", "application/connect+", "application/grpc-web")


def routes(upstream: Upstream) -> list[Route]:
    connect = Connect(upstream)
    return [Route(method.path, Call(method, connect), methods=["POST"]) for method in METHODS.values()]


def from_json(data: bytes | bytearray, kind: Any) -> Any:
    """An unknown field is refused, since a mistyped setting would otherwise do nothing."""
    try:
        if not isinstance(values := json.loads(data.strip() or b"{}"), dict):
            raise ValueError("It must be an object")
        return json_format.ParseDict(values, kind())
    except (json_format.ParseError, ValueError, TypeError, RecursionError) as error:
        raise InvalidInput(f"The body is not a valid {kind.DESCRIPTOR.name}. {str(error)[:1000]}") from None


def as_json(message: Any) -> dict[str, Any]:
    return json_format.MessageToDict(message)


def to_json(message: Any) -> bytes:
    return json.dumps(as_json(message), ensure_ascii=False).encode()


class Call:
    def __init__(self, method: Method, connect: "Connect") -> None:
        self._method, self._connect = method, connect

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        content_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if content_type.startswith(FRAMED) or (content_type == JSON and self._is_unary):
            await self._connect(scope, receive, send)
        elif content_type in (JSON, JSON_LINES):
            response = await self._plain(request, content_type == JSON_LINES)
            await response(scope, receive, send)
        else:
            raise HTTPException(415, f"Send the header Content-Type: {JSON}")

    @property
    def _is_unary(self) -> bool:
        return not (self._method.descriptor.client_streaming or self._method.descriptor.server_streaming)

    async def _plain(self, request: Request, in_lines: bool) -> Response:
        method, caller, name = self._method, await caller_of(request), self._method.descriptor.name
        body = await limited(request, MESSAGE_MIB, "Send files to /files/uploads.").body()
        if method.descriptor.client_streaming:
            messages = [from_json(each, method.request) for each in (body.splitlines() if in_lines else [body])]
            return Response(to_json(await caller.send(name, one_by_one(messages))), media_type=JSON)
        if method.descriptor.server_streaming:
            return Streamed(_lines(caller, name, from_json(body, method.request)), JSON_LINES)
        response = await while_connected(request, caller.call(name, from_json(body, method.request)))
        return Response(to_json(response), media_type=JSON)


async def one_by_one(messages: list[Any]) -> AsyncIterator[Any]:
    for message in messages:
        yield message


async def _lines(caller: Caller, name: str, request: Any) -> AsyncGenerator[bytes]:
    """An empty line keeps a quiet stream open. An error after the first line is the last line."""
    began = False
    async with contextlib.aclosing(caller.stream(name, request, str(HEARTBEAT_SECONDS))) as responses:
        try:
            # The first heartbeat comes before the server has looked at the request.
            await anext(responses)
            async for response in responses:
                began = True
                yield (to_json(response) if response.ByteSize() else b"") + b"\n"
        except VoxtuneError as error:
            if not began:
                raise
            yield json.dumps({"error": connect_json(error)}).encode() + b"\n"


class JsonCodec:
    def __init__(self, name: str) -> None:
        self._name = name

    def name(self) -> str:
        return self._name

    def encode(self, message: Any) -> bytes:
        return to_json(message)

    def decode(self, data: bytes | bytearray, message_class: Any) -> Any:
        with _as_connect_errors():
            return from_json(data, message_class)


class BinaryCodec:
    def name(self) -> str:
        return "proto"

    def encode(self, message: Any) -> bytes:
        return bytes(message.SerializeToString())

    def decode(self, data: bytes | bytearray, message_class: Any) -> Any:
        try:
            return message_class.FromString(bytes(data))
        except DecodeError:
            raise connect_error(InvalidInput(f"The body is not a valid {message_class.DESCRIPTOR.name}.")) from None


class Connect(ConnectASGIApplication[Upstream]):
    def __init__(self, upstream: Upstream) -> None:
        super().__init__(
            service=upstream,
            endpoints=lambda _: {method.path: _endpoint(upstream, method) for method in METHODS.values()},
            codecs=[BinaryCodec(), JsonCodec("json"), JsonCodec("json; charset=utf-8")],
            read_max_bytes=MESSAGE_MIB * 2**20,
        )

    @property
    def path(self) -> str:
        return "/"


def _endpoint(upstream: Upstream, method: Method) -> Any:
    name, service = method.descriptor.name, method.descriptor.containing_service.full_name
    kind = StreamType.CLIENT_STREAM if method.descriptor.client_streaming else StreamType.UNARY
    kind = StreamType.SERVER_STREAM if method.descriptor.server_streaming else kind
    info: MethodInfo[Any, Any] = MethodInfo(
        name=name,
        service_name=service,
        input=method.request,
        output=method.response,
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=kind,
    )

    async def answer(request: Any, context: RequestContext[Any, Any]) -> Any:
        with _as_connect_errors():
            caller = await upstream.caller(context.request_headers.get("authorization"))
            return await (caller.send if method.descriptor.client_streaming else caller.call)(name, request)

    async def stream(request: Any, context: RequestContext[Any, Any]) -> AsyncIterator[Any]:
        with _as_connect_errors():
            caller = await upstream.caller(context.request_headers.get("authorization"))
            heartbeat = context.request_headers.get(HEARTBEAT_HEADER, "")
            async with contextlib.aclosing(caller.stream(name, request, heartbeat)) as responses:
                async for response in responses:
                    yield response

    if method.descriptor.server_streaming:
        return Endpoint.server_stream(info, stream)
    return (Endpoint.client_stream if method.descriptor.client_streaming else Endpoint.unary)(info, answer)


@contextlib.contextmanager
def _as_connect_errors() -> Iterator[None]:
    try:
        yield
    except VoxtuneError as error:
        raise connect_error(error) from None
