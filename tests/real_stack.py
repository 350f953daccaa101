"""A real local stack in a home folder of its own, with a Client and the command line."""

import atexit
import configparser
import json
import os
import shutil
import subprocess
import tempfile
import time
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import httpx
import psutil

from harness.programs import VOXTUNE, environment_for
from voxtune import Client
from voxtune.local.record import RunFolder
from voxtune.local.services import CORE_SERVICES, SERVICES_GROUP

TOY_TRAINER = Path(__file__).with_name("toy")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return found


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def run_voxtune(arguments, environment, check=True, folder=None):
    done = subprocess.run([*VOXTUNE, *map(str, arguments)], env=environment, cwd=folder, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == 0 or not check, done.stderr
    return done


@cache
def installation_with(*workers):
    """A folder for PYTHONPATH, in which Voxtune's metadata lists only these services and the core ones."""
    folder, installed = Path(tempfile.mkdtemp()), distribution("voxtune")
    atexit.register(shutil.rmtree, folder)
    (metadata := folder / f"voxtune-{installed.version}.dist-info").mkdir()
    (metadata / "METADATA").write_text(installed.read_text("METADATA"), encoding="utf-8")
    entry_points = configparser.ConfigParser()
    entry_points.read_string(installed.read_text("entry_points.txt"))
    entry_points[SERVICES_GROUP] = {name: entry_points[SERVICES_GROUP][name] for name in (*CORE_SERVICES, *workers)}
    with (metadata / "entry_points.txt").open("w") as file:
        entry_points.write(file)
    return folder


class RealStack:
    """`voxtune up`, for the length of a `with` block. Keyword arguments in capitals are its environment variables.

    Each service takes a second to start, so `only` may name those that it needs beside the core ones and the toy.
    """

    def __init__(self, home, *flags, only=None, **variables):
        self.home, self._flags = home, flags
        if only is not None:
            folders = [str(installation_with(*only)), variables.get("PYTHONPATH")]
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
        self.environment = environment_for(home, **variables)
        self.log = RunFolder(home).log

    def __enter__(self):
        folder = RunFolder(self.home)
        folder.clear()
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*VOXTUNE, "up", *self._flags], env=self.environment, stdout=log, stderr=log
            )
        wait_until(lambda: folder.read() or self.process.poll() is not None)
        self.record = folder.read()
        assert self.record, self.log.read_text()
        self.client = Client(self.record.address, self.record.token)
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.terminate()
        self.process.wait(120)

    def http(self, key=None):
        """Needs the flag --http-port."""
        headers = {"Authorization": f"Bearer {self.record.token if key is None else key}"} if key != "" else {}
        return httpx.Client(
            base_url=f"http://{self.record.http_address}", headers=headers, trust_env=False, timeout=120
        )

    def services(self):
        return {child.cmdline()[-1]: child for child in psutil.Process(self.process.pid).children()}

    def logged(self, event):
        entries = (json.loads(line) for line in self.log.read_text().splitlines() if line.startswith("{"))
        return [entry for entry in entries if entry["event"] == event]

    def run(self, *arguments, check=True, folder=None):
        return run_voxtune(arguments, self.environment, check, folder)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def error(self, *arguments):
        """What a command that must fail says."""
        done = self.run(*arguments, check=False)
        assert done.returncode != 0, done.stdout
        return done.stderr

    def finished(self, job_id):
        for _ in self.client.watch_job(job_id):
            pass
        return self.client.get_job(job_id)
