"""Checks that each package of the images is plainly permissive, or that docs/licences.md states its licence."""

import re
import sys
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from importlib.metadata import Distribution

from tools.image_packages import CHECKOUT, image_packages, left_out_packages

PAGE = CHECKOUT / "docs/licences.md"

_PERMISSIVE = re.compile(
    r"(the )?(mit(-0|-cmu)?|0?bsd([- ][23]-clause)?|apache|iscl?|psfl?|python software foundation|cnri-python|zlib|cc0"
    r"|unlicense|llvm-exception)( software| license|,? version|[- ][12]\.0| \(mit\))*",
    re.IGNORECASE,
)
_NO_BUSINESS_USE = re.compile(r"non-?commercial|\bCC[- ]BY[- ]NC|for evaluation", re.IGNORECASE)
# A wheel's metadata does not cover the libraries that it bundles. These are under the GPL or the LGPL.
_COPYLEFT_LIBRARY = re.compile(r"lib(x264|x265|avcodec|sndfile|quadmath)")
_TITLE_LENGTH = 300


def declared_licence(package: Distribution) -> str:
    metadata = package.metadata.json
    classifiers = [each.rpartition(" :: ")[2] for each in metadata.get("classifier", ()) if each.startswith("License")]
    short_names = [re.sub(r".*\((.*)\)", r"\1", name) for name in classifiers if not name.lower().endswith("approved")]
    first_line = str(metadata.get("license", "")).strip().partition("\n")[0]
    return str(metadata.get("license_expression") or " AND ".join(short_names) or first_line or "none")


def _is_permissive(licence: str) -> bool:
    """A choice that includes another kind of licence is stated too."""
    terms = re.split(r" (?:AND|OR|WITH) ", licence)
    return all(_PERMISSIVE.fullmatch(term) or _PERMISSIVE.fullmatch(term.strip("()")) for term in terms)


def _forbids_business_use(package: Distribution) -> bool:
    own = [path for path in package.files or () if path.parts[0].endswith(".dist-info")]
    texts = [path.read_binary().decode(errors="replace") for path in own if path.name.upper().startswith("LICEN")]
    return any(_NO_BUSINESS_USE.search(text[:_TITLE_LENGTH]) for text in (declared_licence(package), *texts))


def _bundled_libraries(package: Distribution) -> set[str]:
    found = (_COPYLEFT_LIBRARY.match(path.name) for path in package.files or ())
    return {match[0] for match in found if match}


def stated_terms(page: str) -> dict[str, set[str]]:
    """From the first table: for each package or pattern, what the next column has in backticks."""
    section = page.partition("\n## ")[0]
    rows = [
        [re.findall("`(.+?)`", cell) for cell in line.split("|")] for line in section.splitlines() if line[:1] == "|"
    ]
    return {pattern: set(row[2]) for row in rows for pattern in row[1]}


def faults(packages: Mapping[str, Distribution], stated: Mapping[str, set[str]]) -> Iterator[str]:
    for name, package in packages.items():
        if _forbids_business_use(package):
            yield f"{name} is only for evaluation or non-commercial use. Add it to deploy/images/left-out.txt."
            continue
        licence = declared_licence(package)
        terms = _bundled_libraries(package) | (set() if _is_permissive(licence) else {licence})
        for term in sorted(terms.difference(*(said for pattern, said in stated.items() if fnmatch(name, pattern)))):
            yield f"{name} comes with `{term}`. State it in docs/licences.md, or leave the package out."
    # Other systems lack some of the images' packages.
    if sys.platform == "linux":
        for pattern in stated:
            if not any(fnmatch(name, pattern) for name in packages):
                yield f"docs/licences.md lists {pattern}, which no image holds. Remove it."


if __name__ == "__main__":
    found = faults(image_packages(left_out_packages()), stated_terms(PAGE.read_text(encoding="utf-8")))
    sys.exit("\n".join(found) or None)
