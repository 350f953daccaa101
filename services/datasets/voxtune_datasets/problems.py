"""The list of what preparation left out or doubts."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from voxtune.v1.clips_pb2 import (
    PROBLEM_KIND_UNUSED,
    PROBLEM_SEVERITY_ERROR,
    PROBLEM_SEVERITY_NOTE,
    PROBLEM_SEVERITY_WARNING,
    Problem,
    ProblemKind,
    ProblemSeverity,
)

# Of one kind in one file. A list of a whole corpus, beside a sample of its audio, has millions.
MOST_ALIKE = 10_000


@dataclass(frozen=True, slots=True, order=True)
class Location:
    """A file of the upload, and a line of it from 1, or 0 for the whole file."""

    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file} line {self.line}" if self.line else self.file


class UnusableInput(Exception):
    """A file or a line is of no use. Whoever catches this knows which, and goes on with the next."""

    def __init__(self, kind: ProblemKind, message: str, remedy: str) -> None:
        super().__init__(message)
        self.kind, self.message, self.remedy = kind, message, remedy


class Problems:
    def __init__(self) -> None:
        self._found: list[Problem] = []
        self._alike: Counter[tuple[ProblemSeverity, ProblemKind, str]] = Counter()

    def error(self, location: Location, kind: ProblemKind, message: str, remedy: str) -> None:
        self._add(PROBLEM_SEVERITY_ERROR, location, kind, message, remedy)

    def warning(self, location: Location, kind: ProblemKind, message: str, remedy: str) -> None:
        self._add(PROBLEM_SEVERITY_WARNING, location, kind, message, remedy)

    def note(self, location: Location, kind: ProblemKind, message: str, remedy: str) -> None:
        self._add(PROBLEM_SEVERITY_NOTE, location, kind, message, remedy)

    def unused(self, location: Location, message: str, remedy: str) -> None:
        self.note(location, PROBLEM_KIND_UNUSED, message, remedy)

    def reject(self, location: Location, reason: UnusableInput) -> None:
        self.error(location, reason.kind, reason.message, reason.remedy)

    def extend(self, problems: Iterable[Problem]) -> None:
        self._found.extend(problems)

    def __iter__(self) -> Iterator[Problem]:
        """The gravest first, and causes such as an unreadable transcript before their many effects."""
        unlisted = [
            Problem(
                severity=severity,
                kind=kind,
                file=file,
                message=f"Of {count:,} problems of one kind in this file, only the first {MOST_ALIKE:,} are listed.",
                remedy="Mend the listed ones first.",
            )
            for (severity, kind, file), count in self._alike.items()
            if count > MOST_ALIKE
        ]
        return iter(
            sorted([*unlisted, *self._found], key=lambda found: (found.severity, found.kind, found.file, found.line))
        )

    def _add(self, severity: ProblemSeverity, location: Location, kind: ProblemKind, message: str, remedy: str) -> None:
        self._alike[severity, kind, location.file] += 1
        if self._alike[severity, kind, location.file] > MOST_ALIKE:
            return
        self._found.append(
            Problem(
                kind=kind, severity=severity, file=location.file, line=location.line, message=message, remedy=remedy
            )
        )
