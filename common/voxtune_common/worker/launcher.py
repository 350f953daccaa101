"""Starts a worker's children. On Linux they are forks of a process that has already made their imports."""

import asyncio
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

import structlog

from voxtune_common.hardware.machine import System
from voxtune_common.worker.child import Child
from voxtune_common.worker.fork_request import Descriptors, ForkRequest, send
from voxtune_common.worker.forked_process import ForkedProcess, NotForked
from voxtune_common.worker.launch import child_command

FORK_SERVER = "voxtune_common.runners.fork_server"
# The one variable that is read after the imports, as CUDA starts.
DEVICES = "CUDA_VISIBLE_DEVICES"
# An import that hangs must not hold up every later child.
IMPORT_SECONDS = 600

log = structlog.get_logger()


@dataclass
class _ForkServer:
    """It is started when it is asked, and leaves by itself when it has long had no child, or its worker has gone."""

    environment: Mapping[str, str]
    idle_seconds: float
    unsafe_imports: set[str] = field(default_factory=set)
    _process: subprocess.Popen[bytes] | None = None
    _socket: socket.socket | None = None

    def ask(self, request: ForkRequest, descriptors: Descriptors) -> None:
        if self._socket:
            try:
                send(self._socket, request, descriptors)
                return
            except OSError:
                self._socket.close()
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._socket.setblocking(False)
            send(self._socket, request, descriptors)
            self._process = subprocess.Popen(
                [sys.executable, "-m", FORK_SERVER, str(self.idle_seconds)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=self.environment,
                start_new_session=True,
            )
        threading.Thread(target=self._process.wait, daemon=True).start()
        log.info("fork server started", pid=self._process.pid)

    def kill(self) -> None:
        if self._process:
            self._process.kill()


class Launcher:
    def __init__(self, system: System, idle_seconds: float) -> None:
        self._system, self._idle_seconds = system, idle_seconds
        self._servers: dict[tuple[bool, frozenset[tuple[str, str]]], _ForkServer] = {}
        self._forks_for_gpus = True

    async def start(
        self,
        module: str,
        scratch: Path,
        environment: Mapping[str, str],
        imports: Sequence[str],
        on_log: Callable[[str], None],
    ) -> Child:
        """One process that runs `python -m MODULE SCRATCH`. It is spawned if it has no `imports` to be spared."""
        server = self._server_for(environment)
        safe = list(takewhile(lambda name: name not in server.unsafe_imports, imports))
        # On macOS the system's libraries do not survive a fork, and Windows has none.
        if safe and self._system is System.LINUX and (self._forks_for_gpus or not environment[DEVICES]):
            request = ForkRequest(safe, module, [str(scratch)], {DEVICES: environment[DEVICES]})
            try:
                async with asyncio.timeout(IMPORT_SECONDS):
                    return Child(await ForkedProcess.start(lambda given: server.ask(request, given)), on_log)
            except NotForked as refusal:
                server.unsafe_imports.add(refusal.unsafe_import)
                log.warning("the fork server gave no child", unsafe_import=refusal.unsafe_import)
            except TimeoutError:
                server.kill()
                log.warning("the fork server hung")
        return await Child.start(child_command(module, scratch, 1, self._system), environment, on_log)

    def stop_forking_for_gpus(self) -> None:
        """After a fault on a GPU, whose next attempt goes without all that only saves time."""
        self._forks_for_gpus = False

    def _server_for(self, environment: Mapping[str, str]) -> _ForkServer:
        """Libraries read variables as they are imported, and some note whether there is any GPU."""
        key = bool(environment[DEVICES]), frozenset(each for each in environment.items() if each[0] != DEVICES)
        return self._servers.setdefault(key, _ForkServer(environment, self._idle_seconds))
