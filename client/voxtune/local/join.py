"""Joins the local stack of a home folder, starting it if none runs."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from voxtune.connection import Connection
from voxtune.errors import ERROR_PREFIX, Unauthenticated, Unavailable
from voxtune.internal.v1.work_pb2 import StopIfIdleRequest
from voxtune.internal.v1.work_pb2_grpc import AttemptServiceStub
from voxtune.local.presence import LocalConnection
from voxtune.local.record import RunFolder, StackRecord, setup_digest
from voxtune.local.stack import START_SECONDS, STOP_SECONDS, require_core
from voxtune.reserve import Reserve, is_full, no_room_to_start

MAX_LOG_BYTES = 20 * 2**20


def join_local_stack(home: Path, notify: Callable[[str], None]) -> Connection:
    """The stack stays up for as long as the connection is open."""
    Reserve(home).make_room()
    try:
        return _join(RunFolder(home), notify)
    except (OSError, Unavailable):
        if is_full(home):
            raise Unavailable(no_room_to_start(home)) from None
        raise


def _join(folder: RunFolder, notify: Callable[[str], None]) -> Connection:
    deadline = time.monotonic() + START_SECONDS + STOP_SECONDS
    with FileLock(folder.path / "join.lock"):
        while time.monotonic() < deadline:
            if not folder.is_running():
                _start(folder)
            if (record := folder.read()) and (connection := _connect(folder, record, notify)):
                return connection
            time.sleep(0.05)
    raise Unavailable(f"The local stack does not answer. See {folder.log}.")


def _connect(folder: RunFolder, record: StackRecord, notify: Callable[[str], None]) -> Connection | None:
    connection, outdated = LocalConnection(folder, record), record.automatic and record.setup != setup_digest()
    try:
        if not (outdated and _stops_if_idle(record)) and connection.stay():
            if outdated:
                notify("The local stack is busy, and keeps the settings that it started with until it is idle.")
            return connection
    except (Unavailable, Unauthenticated):
        pass
    connection.close()
    return None


def _stops_if_idle(record: StackRecord) -> bool:
    connection = Connection(record.address, record.service_key)
    try:
        return bool(connection.call(AttemptServiceStub(connection.channel).StopIfIdle, StopIfIdleRequest()).stopping)
    finally:
        connection.close()


def _start(folder: RunFolder) -> None:
    require_core()
    folder.clear()
    if folder.log.exists() and folder.log.stat().st_size > MAX_LOG_BYTES:
        folder.log.replace(folder.log.with_suffix(".old.log"))
    with folder.log.open("ab") as log:
        begins_at = log.tell()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "voxtune.local.stack"],
            env=os.environ | {"VOXTUNE_HOME": str(folder.home)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            # It must outlive this command and its terminal.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    while folder.read() is None:
        if process.poll() is not None:
            lines = folder.log.read_bytes()[begins_at:].decode(errors="replace").splitlines()
            cause = next((line.removeprefix(ERROR_PREFIX) for line in lines if line.startswith(ERROR_PREFIX)), "")
            raise Unavailable(f"The local stack did not start. {cause} Its log is {folder.log}.")
        time.sleep(0.05)
