"""Prints the extras that a service's image needs. Run it beside pyproject.toml: service_extras.py SERVICE"""

import sys
import tomllib
from pathlib import Path


def main(service: str) -> None:
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    services = list(project["entry-points"]["voxtune.services"])
    if service not in (*services, "all"):
        print(f"SERVICE is '{service}'. Use {', '.join(services)} or all.", file=sys.stderr)
        sys.exit(2)
    # An extra named NAME-PART is an optional part of the service NAME, such as a language.
    print(service, *(extra for extra in project["optional-dependencies"] if extra.startswith(f"{service}-")))


if __name__ == "__main__":
    main(sys.argv[1])
