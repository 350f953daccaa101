"""A child process, as its worker sees it."""

import asyncio
import contextlib
import signal
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator, Callable, Mapping, Sequence

from voxtune_common.worker.forked_process import ForkedProcess
from voxtune_common.worker.pipes import MAX_LINE_BYTES

MAX_LOG_LINE_BYTES = 4000
EXIT_SECONDS = 5


class Child:
    def __init__(self, process: asyncio.subprocess.Process | ForkedProcess, on_log: Callable[[str], None]) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.pid = process.pid
        self._process, self._input, self._output = process, process.stdin, process.stdout
        self._logging = asyncio.create_task(_read_log(process.stderr, on_log))
        self._watching = asyncio.create_task(self._release_ranks())

    @classmethod
    async def start(
        cls, command: Sequence[str], environment: Mapping[str, str], on_log: Callable[[str], None]
    ) -> "Child":
        # Its own session keeps a terminal's Ctrl-C from it; the worker decides when it stops.
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=environment,
            start_new_session=True,
            limit=MAX_LINE_BYTES,
        )
        return cls(process, on_log)

    @property
    def alive(self) -> bool:
        return self._process.returncode is None

    @property
    def ended_well(self) -> bool:
        return self._process.returncode == 0

    @property
    def crashed(self) -> bool:
        """By a fault in its own code, as opposed to being ended from outside."""
        code = self._process.returncode or 0
        return code > 0 or -code in (signal.SIGSEGV, signal.SIGABRT, signal.SIGILL, signal.SIGFPE)

    def tell(self, line: bytes) -> None:
        if not self._input.is_closing():
            self._input.write(line)

    async def lines(self) -> AsyncIterator[bytes]:
        """Whole messages, until the child and its ranks have closed the pipe."""
        while (line := await self._output.readline()).endswith(b"\n"):
            yield line

    async def end(self) -> str:
        """End it now if it still runs, and say how it ended. A child kills its own group when its input closes."""
        self._input.close()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(self._watching), EXIT_SECONDS)
        if self.alive:
            self._process.kill()
        await self._watching
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._logging, EXIT_SECONDS)
        code = self._process.returncode or 0
        return f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"

    async def _release_ranks(self) -> None:
        if isinstance(self._process, ForkedProcess):
            await self._process.wait()
        # torchrun's ranks outlive it and hold the pipes, and `wait` would wait for those to close.
        while self.alive:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        self._input.close()


async def _read_log(stream: asyncio.StreamReader, on_log: Callable[[str], None]) -> None:
    pending = b""
    while chunk := await stream.read(2**16):
        *lines, pending = (pending + chunk).replace(b"\r", b"\n").split(b"\n")
        pending = pending[:MAX_LOG_LINE_BYTES]
        for line in filter(bytes.strip, lines):
            on_log(line[:MAX_LOG_LINE_BYTES].decode(errors="replace").replace("\0", ""))
    if pending.strip():
        on_log(pending.decode(errors="replace").replace("\0", ""))
