"""A bad network on loopback: it passes bytes on at a set rate, and can cut or stall what comes back."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from typing import Self


class SlowLink:
    """Leads to `target`, a HOST:PORT, for the length of a `with` block. The limits apply to each connection."""

    def __init__(self, target: str) -> None:
        self.target = target
        self.bytes_per_second = float("inf")
        self.cut_after_bytes = self.stall_after_bytes = float("inf")
        self.connections = self.bytes_back = 0
        self.on_sent: Callable[[bytes], None] = lambda data: None

    def __enter__(self) -> Self:
        ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._listen(ready),), daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    async def _listen(self, ready: threading.Event) -> None:
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        ready.set()
        await self._closing.wait()
        server.close()

    async def _serve(self, from_caller: asyncio.StreamReader, to_caller: asyncio.StreamWriter) -> None:
        self.connections += 1
        with contextlib.closing(to_caller), contextlib.suppress(OSError, asyncio.CancelledError):
            from_target, to_target = await asyncio.open_connection(*self.target.split(":"))
            await asyncio.gather(self._pass(from_caller, to_target, False), self._pass(from_target, to_caller, True))

    async def _pass(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, back: bool) -> None:
        passed = 0
        with contextlib.closing(sink), contextlib.suppress(OSError):
            while data := await source.read(2**16):
                passed += len(data) * back
                if passed > self.cut_after_bytes:
                    return
                if passed > self.stall_after_bytes:
                    continue
                self.bytes_back += len(data) * back
                if not back:
                    self.on_sent(data)
                sink.write(data)
                await sink.drain()
                await asyncio.sleep(len(data) / self.bytes_per_second)
