"""Who may make which calls. A project's key opens the public API, and the service key the internal one."""

import contextvars
import hmac
import time
from functools import cache
from typing import Any

import structlog
from google.protobuf import descriptor_pool

from voxtune.errors import InvalidInput, PermissionDenied, Unauthenticated
from voxtune.v1 import scopes_pb2
from voxtune_common.config import Config
from voxtune_common.serving.keys import Grant, Keys, digest

DEFAULT_PROJECT = "default"
PUBLIC_PREFIX = "/voxtune.v1."
INTERNAL_PREFIX = "/voxtune.internal."
ANYONE = Grant(DEFAULT_PROJECT, "none")

current_project: contextvars.ContextVar[str] = contextvars.ContextVar("project")


class Access:
    def __init__(self, config: Config) -> None:
        self._keys = Keys(config) if config.has_api_keys else None
        self._service = digest(config.service_key.get_secret_value()) if config.service_key else None
        if self._service == digest(""):
            raise InvalidInput("VOXTUNE_SERVICE_KEY is blank, or is also a project's key. Give it its own value.")

    def admit(self, method: str, authorization: str) -> None:
        """Set `current_project` for a public call. Health and reflection need no key."""
        given = digest(authorization.removeprefix("Bearer "))
        if method.startswith(PUBLIC_PREFIX):
            grant = self._keys.find(given) if self._keys else ANYONE
            if grant is None:
                raise Unauthenticated("The API key is missing or wrong. Set VOXTUNE_API_KEY to your project's key.")
            structlog.contextvars.bind_contextvars(project=grant.project, key_name=grant.name)
            if time.time() >= grant.expires_at:
                raise Unauthenticated(f"The API key {grant.name} has expired. Ask the operator for a new one.")
            if "all" not in grant.scopes and grant.scopes.isdisjoint(needed := scopes_of(method)):
                raise PermissionDenied(
                    f"The key {grant.name} has the scope {' and '.join(sorted(grant.scopes))}, and "
                    f"{method.rpartition('/')[2]} needs {' or '.join([*needed, 'all'])}. Use another key."
                )
            current_project.set(grant.project)
        elif method.startswith(INTERNAL_PREFIX) and self._service and not hmac.compare_digest(given, self._service):
            raise Unauthenticated("The service key is missing or wrong. Give every service one VOXTUNE_SERVICE_KEY.")


@cache
def scopes_of(method: str) -> tuple[str, ...]:
    """Those that open a public call, beside "all"."""
    options: Any = descriptor_pool.Default().FindMethodByName(method[1:].replace("/", ".")).GetOptions()
    return tuple(scopes_pb2.Scope.Name(n).removeprefix("SCOPE_").lower() for n in options.Extensions[scopes_pb2.scopes])
