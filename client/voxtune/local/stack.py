"""Runs every installed service as its own process on loopback, and starts again any that dies."""

import contextlib
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from filelock import Timeout

from voxtune.connection import Connection
from voxtune.errors import ERROR_PREFIX, InvalidInput, Unavailable, VoxtuneError, WrongState
from voxtune.home import default_home
from voxtune.local.parent import stop_at_end_of_input
from voxtune.local.record import MENDING_SECONDS, RunFolder, StackRecord, setup_digest
from voxtune.local.services import CORE_SERVICES, missing_packages, require_service, service_names
from voxtune.reserve import Reserve
from voxtune.v1.hardware_pb2 import ListDevicesRequest

IDLE_SECONDS = 30
LEASE_SECONDS = 20
START_SECONDS = 120
STOP_SECONDS = 40
SERVERS, GATEWAY = ("orchestrator", "hardware"), "gateway"
# These are for `voxtune serve`, and make no sense for several services on loopback.
SINGLE_SERVICE_VARIABLES = (
    "ADVERTISE_ADDRESS",
    "PROBE_LISTEN",
    "METRICS_LISTEN",
    "TLS_CERTIFICATE",
    "TLS_KEY",
    "WORKER_IDLE_SECONDS",
)


def require_core() -> None:
    if any(missing_packages(service) for service in CORE_SERVICES):
        raise InvalidInput(
            "VOXTUNE_ADDRESS is not set, and only the client is installed here. Set it to a Voxtune server, or "
            "install Voxtune with its [all] extra (or [local,TRAINER]) to run one on this machine."
        )


class Stack:
    def __init__(self, home: Path, automatic: bool, port: int = 0, http_port: int | None = None) -> None:
        require_core()
        self._folder = RunFolder(home)
        self._names = [name for name in service_names() if name != GATEWAY and not missing_packages(name)]
        self._addresses = dict(zip((*SERVERS, GATEWAY), _free_addresses([port, 0, http_port or 0]), strict=True))
        if http_port is not None:
            require_service(GATEWAY)
            self._names.append(GATEWAY)
        token, service_key = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        self.record = StackRecord(
            self._addresses["orchestrator"],
            token,
            service_key,
            os.getpid(),
            setup_digest(),
            automatic,
            self._addresses[GATEWAY] if GATEWAY in self._names else "",
        )
        self._environment = _environment(home, self.record, self._addresses)
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._anchor: tuple[Path, os.stat_result] | None = None
        self._stopping, self._locks = threading.Event(), contextlib.ExitStack()

    def run(self, on_ready: Callable[[StackRecord], None] = lambda _: None) -> None:
        """Until Ctrl-C, SIGTERM, or an automatic stack's idleness. Running jobs save a checkpoint first."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stopping.set())
        if os.environ.get("VOXTUNE_STOP_WITH_PARENT"):
            stop_at_end_of_input(self._stopping.set)
        try:
            self._locks.enter_context(self._folder.stack_lock().acquire(timeout=1))
        except Timeout:
            raise WrongState(
                f"A stack already runs for {self._folder.home}. One that a command started stops by itself "
                f"{IDLE_SECONDS} s after its last job."
            ) from None
        with self._locks:
            self._folder.clear()
            Reserve(self._folder.home).adjust()
            try:
                for name in self._names:
                    self._start(name)
                self._wait_until_ready()
                self._anchor = _anchor_in(self._folder.home)
                self._folder.write(self.record)
                on_ready(self.record)
                self._supervise()
            finally:
                if self._has_its_home():
                    self._folder.clear()
                # The workers report their last checkpoints to the orchestrator, so it goes after them.
                stop_processes(process for name, process in self._processes.items() if name not in SERVERS)
                stop_processes(self._processes.values())

    def _start(self, name: str) -> None:
        self._processes[name] = subprocess.Popen(
            [sys.executable, "-P", "-m", "voxtune", "serve", name],
            env=self._environment | {"VOXTUNE_LISTEN": self._addresses.get(name, "127.0.0.1:0")},
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

    def _wait_until_ready(self) -> None:
        waiting_for, deadline, cause = set(self._names) - set(SERVERS), time.monotonic() + START_SECONDS, ""
        with contextlib.closing(Connection(self.record.address, self.record.token)) as connection:
            while waiting_for and not self._stopping.wait(0.05):
                if dead := [name for name, process in self._processes.items() if process.poll() is not None]:
                    raise Unavailable(f"The {dead[0]} service did not start.")
                if time.monotonic() > deadline:
                    raise Unavailable(f"{', '.join(sorted(waiting_for))} did not start in {START_SECONDS} s. {cause}")
                try:
                    workers = connection.call(connection.hardware.ListDevices, ListDevicesRequest(), seconds=1).workers
                    waiting_for, cause = waiting_for - {worker.service for worker in workers}, ""
                    if GATEWAY in waiting_for and is_listening(self._processes[GATEWAY].pid):
                        waiting_for.remove(GATEWAY)
                except Unavailable as error:
                    cause = str(error)

    def _supervise(self) -> None:
        while not self._stopping.wait(MENDING_SECONDS):
            if self._processes["orchestrator"].poll() == 0:
                return
            if not self._has_its_home():
                raise Unavailable(f"The database in {self._folder.home} was deleted or replaced, so the stack stops.")
            for name, process in self._processes.items():
                if process.poll() is not None:
                    stop_processes([process])
                    self._start(name)
            # A full disk must not end the stack.
            with contextlib.suppress(OSError):
                self._mend_run_folder()

    def _has_its_home(self) -> bool:
        """Otherwise it would go on writing to a database that is gone once it stops."""
        with contextlib.suppress(OSError):
            return self._anchor is None or os.path.samestat(self._anchor[0].stat(), self._anchor[1])
        return False

    def _mend_run_folder(self) -> None:
        with contextlib.suppress(Timeout):
            # It can be had only if the file that this stack had locked is gone.
            self._locks.enter_context(self._folder.stack_lock().acquire(blocking=False))
        if self._folder.read() != self.record:
            self._folder.write(self.record)


def _anchor_in(home: Path) -> tuple[Path, os.stat_result]:
    path = home / "voxtune.db" if (home / "voxtune.db").exists() else home
    return path, path.stat()


def _environment(home: Path, record: StackRecord, addresses: Mapping[str, str]) -> dict[str, str]:
    keys = json.loads(os.environ.get("VOXTUNE_API_KEYS") or "{}")
    keys["default"] = [*keys.get("default", ()), record.token]
    defaults = {"VOXTUNE_LEASE_SECONDS": str(LEASE_SECONDS)}
    if record.automatic:
        defaults["VOXTUNE_EXIT_WHEN_IDLE_SECONDS"] = str(IDLE_SECONDS)
    required = {
        "VOXTUNE_HOME": str(home),
        "VOXTUNE_API_KEYS": json.dumps(keys),
        "VOXTUNE_SERVICE_KEY": record.service_key,
        "VOXTUNE_ORCHESTRATOR_ADDRESS": addresses["orchestrator"],
        "VOXTUNE_HARDWARE_ADDRESS": addresses["hardware"],
        "VOXTUNE_HTTP_LISTEN": addresses[GATEWAY],
        "VOXTUNE_STOP_WITH_PARENT": "1",
    } | {f"VOXTUNE_{name}": "" for name in SINGLE_SERVICE_VARIABLES}
    return defaults | dict(os.environ) | required


def _free_addresses(ports: Sequence[int]) -> list[str]:
    """With a free port in place of each 0."""
    with contextlib.ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in ports]
        return [f"127.0.0.1:{port or each.getsockname()[1]}" for port, each in zip(ports, sockets, strict=True)]


def is_listening(pid: int) -> bool:
    """Asking its port would not tell it from another program that has taken that."""
    import psutil

    with contextlib.suppress(psutil.Error):
        return any(each.status == psutil.CONN_LISTEN for each in psutil.Process(pid).net_connections("tcp"))
    return False


def stop_processes(processes: Iterable[subprocess.Popen[bytes]]) -> None:
    asked = list(processes)
    for process in asked:
        assert process.stdin
        process.stdin.close()
    for process in asked:
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


if __name__ == "__main__":
    try:
        Stack(default_home(), automatic=True).run()
    except VoxtuneError as error:
        sys.exit(f"{ERROR_PREFIX}{error}")
