"""The services' settings, read from `VOXTUNE_*` variables."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from voxtune.errors import InvalidInput
from voxtune.home import default_home, real_folder

# A project's name becomes a folder of the object store.
Project = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w-]{0,62}$")]
UserPath = Annotated[Path, AfterValidator(real_folder)]
# Separated as in PATH.
UserPaths = Annotated[
    list[UserPath],
    NoDecode,
    BeforeValidator(lambda given: list(filter(None, given.split(os.pathsep))) if isinstance(given, str) else given),
]


class GrantedSource(BaseModel):
    """A folder or bucket that some projects may read in place."""

    url: str
    projects: list[str]


class PoolGpu(BaseModel, extra="forbid"):
    name: str
    vram_gib: float
    capability: str = Field(coerce_numbers_to_str=True)


class Pool(BaseModel, extra="forbid"):
    """Like workers of one trainer that something else starts on demand. Work is planned for it while it has none."""

    name: str
    service: str
    gpu: PoolGpu | None = None
    # Of each worker.
    gpus: int = Field(default=1, ge=0)
    cpus: float = Field(default=4, gt=0)
    memory_gib: float = Field(default=16, gt=0)
    most_workers: int = Field(default=1000, ge=0)


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="VOXTUNE_", env_ignore_empty=True, hide_input_in_errors=True)

    home: UserPath = Field(default_factory=default_home)
    database_url: SecretStr | None = None
    store_url: str | None = None
    models_dir: UserPath | None = None
    installations: UserPaths = []
    sources: dict[str, GrantedSource] = {}

    listen: str = "127.0.0.1:0"
    advertise_address: str | None = None
    orchestrator_address: str = "127.0.0.1:50051"
    hardware_address: str = "127.0.0.1:50052"
    probe_listen: str | None = None
    metrics_listen: str | None = None

    pools: list[Pool] = []
    pool: str = ""
    worker_idle_seconds: float | None = Field(default=None, gt=0)

    api_keys: dict[Project, list[SecretStr]] = {}
    service_key: SecretStr | None = None
    allow_unauthenticated: bool = False
    tls_certificate: UserPath | None = None
    tls_key: UserPath | None = None
    tls_ca: UserPath | None = None
    tls_name: str | None = None

    lease_seconds: float = Field(default=30, gt=0)
    stop_grace_seconds: float = Field(default=25, ge=0)
    stall_seconds: float = Field(default=3600, gt=0)
    max_setbacks: int = Field(default=4, ge=1)
    stream_idle_seconds: float = Field(default=300, gt=0)
    inference_idle_seconds: float = Field(default=300, gt=0)
    inference_processes: int = Field(default=3, ge=1)
    exit_when_idle_seconds: float | None = None
    # Stop when standard input ends. That is how the local stack stops its services, on every system.
    stop_with_parent: bool = False

    @property
    def cache(self) -> Path:
        return self.home / "cache"

    @property
    def store_location(self) -> str:
        return self.store_url or (self.home / "store").as_uri()


def load_config() -> Config:
    try:
        return Config()
    except ValidationError as error:
        first = error.errors()[0]
        name, *within = map(str, first["loc"])
        # A key written where a project's name belongs must not reach the log.
        where = f" at {'.'.join(within)}" if within and name != "api_keys" else ""
        raise InvalidInput(f"VOXTUNE_{name.upper()} is not valid{where}: {first['msg']}.") from None
    except SettingsError as error:
        raise InvalidInput(f"A VOXTUNE_ variable is not valid JSON: {error}.") from None
