"""What every route needs of a request: its caller, a limit on its body, and to stop when nobody waits any more."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable, Mapping
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from voxtune_gateway.refusals import TooLarge
from voxtune_gateway.upstream import Caller, Upstream

T = TypeVar("T")


async def caller_of(request: Request) -> Caller:
    upstream: Upstream = request.app.state.upstream
    return await upstream.caller(request.headers.get("authorization"))


def limited(request: Request, mebibytes: int, remedy: str = "") -> Request:
    arrived, too_large = 0, TooLarge(f"The request is larger than the limit of {mebibytes:,} MiB. {remedy}".strip())
    if int(request.headers.get("content-length", 0)) > mebibytes * 2**20:
        raise too_large

    async def receive() -> Message:
        nonlocal arrived
        message = await request.receive()
        if (arrived := arrived + len(message.get("body", b""))) > mebibytes * 2**20:
            raise too_large
        return message

    return Request(request.scope, receive)


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """The body must have been read, or be of no use."""

    async def hung_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, watching = asyncio.ensure_future(work), asyncio.ensure_future(hung_up())
    try:
        await asyncio.wait([working, watching], return_when=asyncio.FIRST_COMPLETED)
    finally:
        watching.cancel()
        working.cancel()
    if not working.done():
        raise ClientDisconnect
    return working.result()


class Streamed(StreamingResponse):
    """Its first part is made before its status is sent, so that a refusal has the status that it should have."""

    def __init__(
        self, parts: AsyncGenerator[bytes], media_type: str, status: int = 200, headers: Mapping[str, str] | None = None
    ) -> None:
        # NGINX would otherwise hold the parts back.
        super().__init__(parts, status, {"X-Accel-Buffering": "no", **(headers or {})}, media_type)
        self._parts = parts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        first = await while_connected(Request(scope, receive), anext(self._parts, b""))

        async def whole() -> AsyncGenerator[bytes]:
            yield first
            async for part in self._parts:
                yield part

        self.body_iterator = whole()
        async with contextlib.aclosing(self._parts):
            await super().__call__(scope, receive, send)
