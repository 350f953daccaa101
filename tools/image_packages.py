"""The installed packages that the images hold, by following pyproject.toml's requirements."""

import tomllib
from collections.abc import Collection, Iterable
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).resolve().parents[1]


def left_out_packages() -> set[str]:
    lines = (CHECKOUT / "deploy/images/left-out.txt").read_text(encoding="utf-8").splitlines()
    return {canonicalize_name(line) for line in lines if line and not line.startswith("#")}


def image_packages(left_out: Collection[str]) -> dict[str, Distribution]:
    """Those of the image with every service, which has all that the others have."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    own = {"": project["dependencies"], **project["optional-dependencies"]}
    followed: set[tuple[str, str]] = set()

    def follow(lines: Iterable[str], extra: str) -> None:
        for wanted in map(Requirement, lines):
            name = canonicalize_name(wanted.name)
            if name in left_out or (wanted.marker and not wanted.marker.evaluate({"extra": extra})):
                continue
            for part in ("", *wanted.extras):
                if (name, part) not in followed:
                    followed.add((name, part))
                    follow(own[part] if name == "voxtune" else distribution(name).requires or (), part)

    follow(["voxtune[all]"], "")
    return {name: distribution(name) for name, _ in sorted(followed) if name != "voxtune"}
