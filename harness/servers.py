"""A real PostgreSQL and a real S3 server on loopback. Both can be stopped and started again."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import Self

BUCKET = "voxtune"
STARTS = 3
START_SECONDS = 60

# A port looks free until its server has started, so none is given twice.
_given_ports: set[int] = set()


def free_port() -> int:
    """Below the range that the system hands out, so that no connection takes it while its server is down."""
    while True:
        if (port := 10_000 + secrets.randbelow(20_000)) in _given_ports:
            continue
        _given_ports.add(port)
        with socket.socket() as holder:
            try:
                holder.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port


class NotStarted(RuntimeError):
    """With the end of the server's log."""


class _Server:
    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.folder)


class Postgres(_Server):
    password = "the-database-password"

    def __init__(self, initdb: str) -> None:
        self._control = Path(initdb).resolve().with_name("pg_ctl")
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="postgres-")), free_port()
        # It refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        (self.folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("init", "-o", "--username=voxtune --pwfile=password --auth=scram-sha-256 --encoding=UTF8 --no-sync")

    def start(self) -> None:
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c max_connections=200"
        self._run("start", "--log=log", "-o", options)

    def kill(self) -> None:
        """As in a crash: it has to recover from its log."""
        self._run("stop", "--mode=immediate")

    def new_database(self) -> str:
        import psycopg

        server, name = f"postgresql://voxtune:{self.password}@127.0.0.1:{self.port}", f"test_{secrets.token_hex(4)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, *arguments: str) -> None:
        command = [self._control, "--pgdata=data", "--silent", *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


class S3(_Server):
    access_key, secret_key = "the-access-key", "the-secret-of-the-store"

    def __init__(self, weed: str) -> None:
        self._weed = weed
        self._move_in()

    def __enter__(self) -> Self:
        """Another process may take one of its eight ports first. Until it has been used, it can move to others."""
        for _ in range(STARTS - 1):
            try:
                return super().__enter__()
            except NotStarted as error:
                warnings.warn(str(error), stacklevel=2)
                shutil.rmtree(self.folder)
                self._move_in()
        return super().__enter__()

    def _move_in(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="s3-"))
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        self._ports = {name: free_port() for name in names}
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.options = {
            "endpoint": self.endpoint,
            "access_key_id": self.access_key,
            "secret_access_key": self.secret_key,
            "client_options": {"allow_http": True},
        }
        credentials = [{"accessKey": self.access_key, "secretKey": self.secret_key}]
        identity = {"name": "voxtune", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "identities.json").write_text(json.dumps({"identities": [identity]}))

    def start(self) -> None:
        import obstore
        from obstore.exceptions import BaseError
        from obstore.store import S3Store

        command = [self._weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
        command += ["-s3", "-s3.config=identities.json", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=256"]
        command += ["-volume.max=128", *(f"-{name}={port}" for name, port in self._ports.items())]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        bucket = S3Store(BUCKET, retry_config={"max_retries": 0}, **self.options)
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(BaseError, OSError):
                # An administrator's first write makes the bucket.
                obstore.put(bucket, "ready", b"x" * 2**16)
                return
            time.sleep(0.1)
        self.kill()
        raise NotStarted(f"SeaweedFS did not start:\n{(self.folder / 'log').read_text(errors='replace')[-3000:]}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def new_store(self) -> dict[str, str]:
        return {
            "VOXTUNE_STORE_URL": f"s3://{BUCKET}/{secrets.token_hex(4)}",
            "AWS_ENDPOINT": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_ALLOW_HTTP": "true",
        }
