"""Runs a gateway for the Studio beside the local stack, which it keeps up but does not own."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from voxtune.errors import InvalidInput, Unavailable
from voxtune.local.join import join_local_stack
from voxtune.local.record import MENDING_SECONDS, RunFolder, StackRecord
from voxtune.local.services import require_service
from voxtune.local.stack import GATEWAY, SINGLE_SERVICE_VARIABLES, START_SECONDS, is_listening, stop_processes

# A browser keeps unsaved edits by the port, so it should be the same each time.
USUAL_PORTS = range(8765, 8785)


def run_studio(home: Path, port: int | None, announce: Callable[[str], None], notify: Callable[[str], None]) -> None:
    """Until Ctrl-C or SIGTERM. `announce` gets a link that signs in: at first, and if a new stack has a new key."""
    if os.environ.get("VOXTUNE_ADDRESS"):
        raise InvalidInput(
            "VOXTUNE_ADDRESS names a server, whose Studio is at its gateway's address. Open that, and sign in with "
            "your key. For a Studio on this machine, unset VOXTUNE_ADDRESS."
        )
    require_service(GATEWAY)
    folder, address, stopping = RunFolder(home), _free_address(port), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    announced = None
    while not stopping.is_set():
        with contextlib.closing(join_local_stack(home, notify)):
            if (record := folder.read()) is None:
                continue
            with _gateway(folder, record, address) as process:
                if record != announced:
                    announce(sign_in_link(address, (announced := record).token))
                while not stopping.wait(MENDING_SECONDS) and process.poll() is None and _runs(folder, record):
                    pass


def sign_in_link(address: str, key: str) -> str:
    with contextlib.closing(http.client.HTTPConnection(address, timeout=START_SECONDS)) as connection:
        connection.request("POST", "/studio/tickets", headers={"Authorization": f"Bearer {key}"})
        answer = json.load(connection.getresponse())
    if "path" not in answer:
        raise Unavailable(f"The Studio did not let us in. {answer['message']}")
    return f"http://{address}{answer['path']}"


def _runs(folder: RunFolder, record: StackRecord) -> bool:
    import psutil

    return folder.read() in (record, None) and psutil.pid_exists(record.pid) and folder.is_running()


@contextlib.contextmanager
def _gateway(folder: RunFolder, record: StackRecord, address: str) -> Iterator[subprocess.Popen[bytes]]:
    own = {"ORCHESTRATOR_ADDRESS": record.address, "HTTP_LISTEN": address, "STOP_WITH_PARENT": "1"}
    variables = {
        f"VOXTUNE_{name}": value for name, value in (dict.fromkeys(SINGLE_SERVICE_VARIABLES, "") | own).items()
    }
    with folder.log.open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "voxtune", "serve", GATEWAY],
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_listening(process.pid):
            if process.poll() is not None or time.monotonic() > deadline:
                raise Unavailable(f"The Studio did not start. Its log is {folder.log}.")
            time.sleep(0.05)
        yield process
    finally:
        stop_processes([process])


def _free_address(port: int | None) -> str:
    for each in USUAL_PORTS if port is None else [port]:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", each)) as listener:
            return f"127.0.0.1:{listener.getsockname()[1]}"
    raise InvalidInput(f"The port {port or USUAL_PORTS[0]} is taken. Name another with --port.")
