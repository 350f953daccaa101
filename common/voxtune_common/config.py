"""The services' settings, read from `VOXTUNE_*` variables."""

import base64
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from voxtune.errors import InvalidInput
from voxtune.home import default_home, real_folder

# A project's name becomes a folder of the object store.
Project = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w-]{0,62}$")]
UserPath = Annotated[Path, AfterValidator(real_folder)]
Origin = Annotated[str, Field(pattern=r"^(\*|https?://[^/\s]+)$")]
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


def _with_commas(given: object) -> object:
    return [each.strip().rstrip("/") for each in given.split(",") if each.strip()] if isinstance(given, str) else given


def _as_key(given: object) -> object:
    return {"key": given} if isinstance(given, str | SecretStr) else given


def _in_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _signing_secret(secret: SecretStr) -> SecretStr:
    if len(base64.b64decode(secret.get_secret_value().removeprefix("whsec_"), validate=True)) < 24:
        raise ValueError("it must be 24 bytes or more in base64, as `openssl rand -base64 32` prints")
    return secret


class ApiKey(BaseModel, extra="forbid"):
    key: SecretStr
    name: str = Field(default="", max_length=200)
    scopes: list[Literal["all", "read", "inference"]] = Field(default=["all"], min_length=1)
    expires: Annotated[datetime, AfterValidator(_in_utc)] | None = None


# A bare string is a key with every right.
ApiKeys = dict[Project, list[Annotated[ApiKey, BeforeValidator(_as_key)]]]


class ProjectLimits(BaseModel, extra="forbid"):
    share: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    max_devices: int | None = Field(default=None, ge=0)
    max_queued_jobs: int | None = Field(default=None, ge=0)
    max_stored_gib: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    max_inference_calls: int | None = Field(default=None, ge=0)


NO_LIMITS = ProjectLimits()


class WebhookTarget(BaseModel, extra="forbid"):
    """A URL that is told when some projects' jobs and datasets end."""

    url: HttpUrl
    secret: Annotated[SecretStr, AfterValidator(_signing_secret)]
    projects: list[str]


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

    projects: dict[Project | Literal["*"], ProjectLimits] = {}
    webhooks: dict[str, WebhookTarget] = {}

    http_listen: str = "127.0.0.1:8080"
    http_hosts: Annotated[list[str], NoDecode, BeforeValidator(_with_commas)] = []
    http_max_form_mib: int = Field(default=1024, ge=1)
    cors_origins: Annotated[list[Origin], NoDecode, BeforeValidator(_with_commas)] = []

    api_keys: ApiKeys = {}
    # As it is given: Kubernetes changes a mounted secret by moving a link.
    api_keys_file: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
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
    def has_api_keys(self) -> bool:
        return bool(self.api_keys or self.api_keys_file)

    @property
    def has_shares(self) -> bool:
        return any(limits.share for limits in self.projects.values())

    def limits_of(self, project: str) -> ProjectLimits:
        """What is not set for it is as for "*"."""
        usual, own = self.projects.get("*", NO_LIMITS), self.projects.get(project)
        return usual if own is None else usual.model_copy(update=own.model_dump(exclude_unset=True))

    def webhook_targets(self, project: str) -> list[str]:
        return [name for name, target in self.webhooks.items() if {project, "*"} & set(target.projects)]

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
