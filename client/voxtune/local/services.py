"""Which services this installation can run."""

import importlib
import re
from importlib.metadata import PackageNotFoundError, distribution, entry_points, requires

from voxtune.errors import InvalidInput

SERVICES_GROUP = "voxtune.services"
CORE_SERVICES = ("hardware", "orchestrator", "datasets")


def service_names() -> list[str]:
    return sorted(entry_points(group=SERVICES_GROUP).names)


def missing_packages(service: str) -> list[str]:
    """Of those that the service's extra needs on every system."""
    pattern = re.compile(rf"""([\w.-]+)[^;]*; extra == ['"]{re.escape(service)}['"]""")
    needed = [found[1] for requirement in requires("voxtune") or () if (found := pattern.fullmatch(requirement))]
    return [name for name in needed if not _is_installed(name)]


def require_service(service: str) -> None:
    if service not in service_names():
        raise InvalidInput(f"There is no service named {service!r}. Use one of: {', '.join(service_names())}.")
    if missing := missing_packages(service):
        raise InvalidInput(
            f"The {service} service is not installed here: it lacks {', '.join(missing[:3])}. "
            f"Install Voxtune again with its [{service}] or [all] extra."
        )


def run(service: str) -> None:
    require_service(service)
    entry_points(group=SERVICES_GROUP)[service].load()(service)


def migrate() -> None:
    require_service("orchestrator")
    importlib.import_module(entry_points(group=SERVICES_GROUP)["orchestrator"].module).migrate()


def check_gpu(**options: object) -> bool:
    """It needs the planner's code, but no running service."""
    if missing_packages("hardware"):
        raise InvalidInput("Only the client is installed here. Run this on the GPU's machine, or in a trainer's image.")
    package = entry_points(group=SERVICES_GROUP)["hardware"].module.partition(".")[0]
    return bool(importlib.import_module(f"{package}.selfcheck.command").check_gpu(**options))


def _is_installed(name: str) -> bool:
    try:
        distribution(name)
    except PackageNotFoundError:
        return False
    return True
