"""What is wanted of a repository, and where it turned out to be."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path


@dataclass(frozen=True)
class Need:
    """Files that belong together, and so come from one folder or one revision. Names may be glob patterns."""

    repository: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    # The folder of the repository that the names are relative to.
    folder: str = ""
    # The folders where an installation of the original tool keeps the same files.
    installed: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return ", ".join(map(self._path, self.required))

    def lacking_in(self, folder: Path) -> list[str]:
        return [pattern for pattern in self.required if not any(path.is_file() for path in folder.glob(pattern))]

    def files_in(self, folder: Path) -> list[Path]:
        patterns = (*self.required, *self.optional)
        return sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})

    def lacking_among(self, paths: Iterable[str]) -> list[str]:
        """`paths` are a repository's."""
        listed = list(paths)
        return [self._path(each) for each in self.required if not any(self._matches(path, each) for path in listed)]

    def chosen_among(self, paths: Iterable[str]) -> list[str]:
        """The required files come last, so a folder that has them is complete."""
        listed = list(paths)
        chosen = [path for each in (*self.required, *self.optional) for path in listed if self._matches(path, each)]
        return list(reversed(dict.fromkeys(chosen)))

    def _path(self, pattern: str) -> str:
        return f"{self.folder}/{pattern}" if self.folder else pattern

    def _matches(self, path: str, pattern: str) -> bool:
        parts, wanted = path.split("/"), self._path(pattern).split("/")
        return len(parts) == len(wanted) and all(map(fnmatchcase, parts, wanted))


@dataclass(frozen=True)
class Found:
    need: Need
    # What the need's names are relative to.
    folder: Path
    # The hub's commit. Empty for a folder of the user's.
    revision: str = ""
    downloaded: bool = False
