"""A fork server's child, with as much of `asyncio.subprocess.Process` as a worker uses."""

import asyncio
import contextlib
import os
from collections.abc import Callable

import psutil

from voxtune_common.worker.fork_request import FORKED, Descriptors
from voxtune_common.worker.pipes import MAX_LINE_BYTES

# As asyncio has it, for a process whose status someone else has taken.
UNKNOWN_STATUS = 255
ORPHAN_POLL_SECONDS = 0.1


class NotForked(Exception):
    """`unsafe_import` is empty if the server ended without a word."""

    def __init__(self, unsafe_import: str) -> None:
        super().__init__(unsafe_import)
        self.unsafe_import = unsafe_import


class ForkedProcess:
    def __init__(
        self,
        pid: int,
        stdin: asyncio.WriteTransport,
        stdout: asyncio.StreamReader,
        stderr: asyncio.StreamReader,
        status: asyncio.StreamReader,
    ) -> None:
        self.pid, self.stdin, self.stdout, self.stderr = pid, stdin, stdout, stderr
        self.returncode: int | None = None
        self._status = status
        # It knows a later process with the same pid from this one.
        self._process: psutil.Process | None = None
        with contextlib.suppress(psutil.NoSuchProcess):
            self._process = psutil.Process(pid)

    @classmethod
    async def start(cls, ask_server: Callable[[Descriptors], None]) -> "ForkedProcess":
        loop = asyncio.get_running_loop()
        with contextlib.ExitStack() as unless_forked:
            with contextlib.ExitStack() as sent:
                theirs, ours = os.pipe()
                sent.callback(os.close, theirs)
                stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(ours, "wb"))
                # A child that is forked after all then ends by itself.
                unless_forked.callback(stdin.close)
                descriptors, readers = [theirs], [asyncio.StreamReader(MAX_LINE_BYTES) for _ in range(3)]
                for reader in readers:
                    ours, theirs = os.pipe()
                    sent.callback(os.close, theirs)
                    descriptors.append(theirs)
                    unless_forked.callback((await _connect(reader, ours)).close)
                ask_server(Descriptors(*descriptors))
            stdout, stderr, status = readers
            word, value = await _next_status(status)
            if word != FORKED:
                raise NotForked(value)
            unless_forked.pop_all()
        return cls(int(value), stdin, stdout, stderr, status)

    async def wait(self) -> None:
        _, code = await _next_status(self._status)
        # A child outlives a fork server that is killed, and only its return code is lost.
        while not code and self._is_running():  # noqa: ASYNC110
            await asyncio.sleep(ORPHAN_POLL_SECONDS)
        self.returncode = int(code or UNKNOWN_STATUS)

    def kill(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            if self._process:
                self._process.kill()

    def _is_running(self) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess):
            return bool(self._process and self._process.is_running() and self._process.status() != psutil.STATUS_ZOMBIE)
        return False


async def _connect(reader: asyncio.StreamReader, descriptor: int) -> asyncio.ReadTransport:
    loop, pipe = asyncio.get_running_loop(), os.fdopen(descriptor, "rb")
    transport, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
    return transport


async def _next_status(status: asyncio.StreamReader) -> tuple[str, str]:
    word, _, value = (await status.readline()).decode().strip().partition(" ")
    return word, value
