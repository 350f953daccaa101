"""A call's streams. None blocks the server, waits for ever on its caller, or need look idle to a proxy."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterable
from typing import Any, TypeVar

import grpc

from voxtune.errors import InvalidInput, Unavailable
from voxtune.rpc import HEARTBEAT_HEADER

# Every message type reads this as one with no field set.
HEARTBEAT = b""

T = TypeVar("T")


async def in_thread(items: Iterable[T]) -> AsyncIterator[T]:
    iterator = iter(items)
    while (item := await asyncio.to_thread(lambda: next(iterator, None))) is not None:
        yield item


async def received(requests: AsyncIterator[bytes], idle_seconds: float) -> AsyncIterator[bytes]:
    while True:
        try:
            async with asyncio.timeout(idle_seconds):
                request = await anext(requests, None)
        except TimeoutError:
            raise Unavailable(f"The caller sent nothing for {idle_seconds:g} s. Call again to go on.") from None
        if request is None:
            return
        yield request


class Sender:
    """Writes one call's answers, with heartbeats between them if its caller has asked for those."""

    def __init__(self, context: grpc.aio.ServicerContext, idle_seconds: float) -> None:
        self._context, self._idle_seconds = context, idle_seconds
        self._turn, self._sent_at = asyncio.Lock(), time.monotonic()

    async def send_all(self, answers: AsyncIterator[Any]) -> None:
        seconds = self._heartbeat_seconds()
        beating = asyncio.create_task(self._beat(seconds)) if seconds else None
        try:
            if beating:
                await self._send(HEARTBEAT)
            async for answer in answers:
                await self._send(answer)
        finally:
            if beating:
                beating.cancel()

    def _heartbeat_seconds(self) -> int:
        asked = str(dict(self._context.invocation_metadata() or ()).get(HEARTBEAT_HEADER, "0"))
        if not (asked.isascii() and asked.isdigit() and len(asked) < 6):
            raise InvalidInput(f"The header {HEARTBEAT_HEADER} must be a whole number of seconds, such as 15.")
        return int(asked)

    async def _beat(self, seconds: float) -> None:
        # The call's own next write meets the same fault, and reports it.
        with contextlib.suppress(Exception):
            while True:
                await asyncio.sleep(self._sent_at + seconds - time.monotonic())
                if time.monotonic() - self._sent_at >= seconds:
                    await self._send(HEARTBEAT)

    async def _send(self, answer: object) -> None:
        try:
            async with asyncio.timeout(self._idle_seconds), self._turn:
                await self._context.write(answer)
        except TimeoutError:
            raise Unavailable(f"The caller read nothing for {self._idle_seconds:g} s. Call again to go on.") from None
        self._sent_at = time.monotonic()
