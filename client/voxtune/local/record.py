"""How clients find the local stack: a lock that it holds, and a file that only its owner can read."""

import hashlib
import json
import os
import time
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from voxtune import durable
from voxtune.trainers import built_in_trainers

# A running stack keeps the environment that it started with, and these are the variables that matter to it,
# with those that begin with a trainer's name.
STACK_VARIABLES = (
    *("VOXTUNE_", "HF_", "CUDA_", "AWS_", "OMP_", "LD_LIBRARY_PATH"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_"),
)
MENDING_SECONDS = 1.0
CLIENT_VARIABLES = ("VOXTUNE_HOME", "VOXTUNE_ADDRESS", "VOXTUNE_API_KEY", "VOXTUNE_HEARTBEAT_SECONDS")


@dataclass(frozen=True)
class StackRecord:
    address: str
    token: str
    service_key: str
    pid: int
    setup: str
    # Whether a command started it, so that it stops by itself.
    automatic: bool
    http_address: str = ""


@dataclass(frozen=True)
class RunFolder:
    home: Path

    @property
    def path(self) -> Path:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / "run").mkdir(mode=0o700, exist_ok=True)
        return self.home / "run"

    @property
    def log(self) -> Path:
        return self.path / "stack.log"

    def stack_lock(self) -> FileLock:
        return FileLock(self.path / "stack.lock")

    def is_running(self) -> bool:
        if not (self.path / "stack.lock").exists() and (self.home / "voxtune.db-wal").exists():
            # The folder may have been deleted under a stack, which then takes its lock again.
            time.sleep(3 * MENDING_SECONDS)
        try:
            with self.stack_lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    def read(self) -> StackRecord | None:
        """None if it is missing or damaged. A running stack then writes it again."""
        try:
            values = json.loads((self.path / "stack.json").read_bytes())
            # Another release may have more fields, or fewer.
            return StackRecord(
                **{field.name: values[field.name] for field in fields(StackRecord) if field.name in values}
            )
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None

    def write(self, record: StackRecord) -> None:
        partial = self.path / "stack.partial"
        with open(partial, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            json.dump(asdict(record), file)
        durable.sync(partial)
        partial.replace(self.path / "stack.json")

    def clear(self) -> None:
        (self.path / "stack.json").unlink(missing_ok=True)


def setup_digest() -> str:
    """Changes when a stack started now would differ from one started earlier."""
    prefixes = (*STACK_VARIABLES, *(f"{name.upper()}_" for name in built_in_trainers()))
    relevant = sorted(
        item for item in os.environ.items() if item[0].upper().startswith(prefixes) and item[0] not in CLIENT_VARIABLES
    )
    return hashlib.sha256(repr((relevant, version("voxtune"), __file__)).encode()).hexdigest()
