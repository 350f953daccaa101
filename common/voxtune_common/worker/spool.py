"""Answers wait in a temporary file for their reader, so that one who is slow keeps no process from other calls."""

import asyncio
from collections.abc import AsyncIterator
from typing import IO

from voxtune.errors import Unavailable

# About six hours of speech.
MOST_UNREAD_BYTES = 2**31


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._read, self._written = file, 0, 0
        self._changed = asyncio.Event()

    def write(self, line: bytes) -> None:
        if self._written > MOST_UNREAD_BYTES:
            raise Unavailable("The caller has fallen 2 GiB behind in reading the answer. Call again.")
        self._file.seek(self._written)
        self._written += self._file.write(line)
        self._changed.set()

    async def lines(self, writer: asyncio.Task[None]) -> AsyncIterator[bytes]:
        """Until the writer has ended, and then its error if it had one."""
        writer.add_done_callback(lambda _: self._changed.set())
        while self._read < self._written or not writer.done():
            if self._read < self._written:
                self._file.seek(self._read)
                self._read += len(line := self._file.readline())
                yield line
            else:
                self._read = self._written = self._file.truncate(0)
                self._changed.clear()
                await self._changed.wait()
        writer.result()
