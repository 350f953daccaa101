"""The projects' API keys: those of a variable, and those of a file that is read again when it changes."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import structlog
from pydantic import TypeAdapter, ValidationError

from voxtune.errors import InvalidInput
from voxtune_common.config import ApiKey, ApiKeys, Config

CHECK_SECONDS = 1.0

log = structlog.get_logger()


@dataclass(frozen=True)
class Grant:
    project: str
    name: str
    scopes: frozenset[str] = frozenset({"all"})
    expires_at: float = float("inf")


class Keys:
    def __init__(self, config: Config) -> None:
        self._path, self._given = config.api_keys_file, config.api_keys
        self._reserved = {digest(""), *([digest(config.service_key.get_secret_value())] if config.service_key else [])}
        self._content = self._read() if self._path else b"{}"
        self._grants, self._checked_at = self._parsed(self._content), time.monotonic()

    def find(self, key_digest: bytes) -> Grant | None:
        if self._path and time.monotonic() - self._checked_at > CHECK_SECONDS:
            self._reload()
        return self._grants.get(key_digest)

    def _reload(self) -> None:
        """A file that is half written or mistyped must not lock everyone out."""
        self._checked_at = time.monotonic()
        try:
            if (content := self._read()) != self._content:
                self._content, self._grants = content, self._parsed(content)
                log.info("keys reloaded", count=len(self._grants))
        except InvalidInput as error:
            log.error("the keys stay as they were", cause=str(error))

    def _read(self) -> bytes:
        try:
            return Path(self._path or "").read_bytes()
        except OSError as error:
            raise InvalidInput(f"VOXTUNE_API_KEYS_FILE cannot be read: {error.strerror}.") from None

    def _parsed(self, content: bytes) -> dict[bytes, Grant]:
        try:
            listed = TypeAdapter(ApiKeys).validate_json(content.decode("utf-8-sig", errors="replace"))
        except ValidationError as error:
            # Neither the input nor its place is named, since either may be a key.
            raise InvalidInput(f"VOXTUNE_API_KEYS_FILE is not valid: {error.errors()[0]['msg']}.") from None
        grants: dict[bytes, Grant] = {}
        for variable, projects in (("VOXTUNE_API_KEYS", self._given), ("VOXTUNE_API_KEYS_FILE", listed)):
            for key_digest, grant in _grants(projects, variable):
                if key_digest in self._reserved:
                    raise InvalidInput(
                        "VOXTUNE_SERVICE_KEY is blank, or is also a project's key. Give it its own value."
                    )
                if (first := grants.setdefault(key_digest, grant)).project != grant.project:
                    raise InvalidInput(
                        f"The projects {first.project} and {grant.project} share a key. Give each its own."
                    )
                if (first.scopes, first.expires_at) != (grant.scopes, grant.expires_at):
                    raise InvalidInput(
                        f"A key of the project {grant.project} is listed twice with other rights. Keep one."
                    )
        return grants


def _grants(projects: Mapping[str, Sequence[ApiKey]], variable: str) -> list[tuple[bytes, Grant]]:
    found = []
    for project, keys in projects.items():
        for number, each in enumerate(keys, 1):
            if not (key := each.key.get_secret_value()).strip():
                raise InvalidInput(f"A key of the project {project} in {variable} is empty. Remove it.")
            expiry = each.expires.timestamp() if each.expires else float("inf")
            found.append((digest(key), Grant(project, each.name or f"key-{number}", frozenset(each.scopes), expiry)))
    return found


def digest(key: str) -> bytes:
    # Comparing hashes lets no timing tell how much of a guess was right.
    return hashlib.sha256(key.strip().encode()).digest()
