"""Finds the uploaded audio that a transcript means. Only names are compared: no path is ever opened."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from voxtune.v1.clips_pb2 import PROBLEM_KIND_AMBIGUOUS, PROBLEM_KIND_MISSING
from voxtune_common.corpus.text import shortened
from voxtune_datasets.files import fold_name, is_audio, suffix_of
from voxtune_datasets.problems import UnusableInput

# Windows' "Copy as path" adds quotes, and its Properties dialog adds a direction mark.
PATH_PADDING = ' \t"\u00a0\u200b\u200e\u202a\u202c\ufeff'
# Enough to choose between formats and letter cases of one name, and to show examples.
MAX_CANDIDATES = 16
MICROPHONE = re.compile(r"(.+)([_.-](?:mic|microphone)[_-]?\d{1,2})")


@dataclass(frozen=True, slots=True)
class Match:
    path: str
    # How many parts of the path agree, then how deep a folder the two files share.
    # Of two transcripts that lead to one file, the one with the higher score means it.
    score: tuple[int, int]


class AudioIndex:
    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = set(paths)
        # Reversed, so that the paths with one ending lie together.
        self._by_ending = sorted((_key(_parts(path)), path) for path in self._paths)
        self._names = {key.partition("/")[0] for key, _ in self._by_ending}
        self._folders = {posixpath.dirname(fold_name(path)) for path in self._paths}
        self._microphones: dict[str, list[str]] = defaultdict(list)
        for named in filter(None, map(MICROPHONE.fullmatch, sorted(self._names))):
            self._microphones[named[1]].append(named[2])
        self._groups: dict[str, list[str]] = {}

    def __contains__(self, reference: str) -> bool:
        """Whether any file has this name, in whatever folder."""
        parts = _parts(_cleaned(reference))
        return bool(parts) and (parts[-1] in self._names or parts[-1] in self._microphones)

    def names_audio(self, cell: str) -> bool:
        """Whether or not that file was uploaded."""
        return cell in self or is_audio(cell.strip(PATH_PADDING))

    def spellings(self, reference: str) -> list[str]:
        """Itself, unless it has no file of its own but one for each microphone, as p225_001_mic1 in VCTK."""
        cleaned = _cleaned(reference)
        name = "".join(_parts(cleaned)[-1:]) if self._microphones else ""
        if name in self._names or name not in self._microphones:
            return [reference]
        return [_without_suffix(cleaned) + ending for ending in self._microphones[name]]

    def find(self, reference: str, folder: str) -> Match:
        """The file whose path ends most like `reference`, which a transcript in `folder` holds."""
        cleaned = _cleaned(reference)
        parts = _parts(cleaned)
        beside = posixpath.normpath(posixpath.join(folder, cleaned))
        if beside in self._paths:
            return Match(beside, (len(parts), _depth(folder)))

        shared, group = 0, []
        while shared < len(parts) and (longer := self._ending_in(parts[-shared - 1 :])):
            shared, group = shared + 1, longer
        candidates, nearness = _nearest(group, folder)
        if shared < len(parts):
            candidates = [path for path in candidates if not self._is_in_wrong_folder(path, shared, parts[-shared - 1])]
        if not candidates:
            raise UnusableInput(
                PROBLEM_KIND_MISSING,
                f"{shortened(reference)} is not among the uploaded audio files.",
                f"Did you mean {group[0]}?" if group else "Add the file, or correct its name.",
            )
        candidates = _closest_spelling(candidates, cleaned, beside)
        if len(candidates) > 1:
            raise UnusableInput(
                PROBLEM_KIND_AMBIGUOUS,
                f"{shortened(reference)} could be {' or '.join(candidates[:3])}.",
                "Give more of its path and its extension, or upload only one of them.",
            )
        return Match(candidates[0], (shared, nearness))

    def _ending_in(self, parts: list[str]) -> list[str]:
        key = _key(parts)
        if key in self._groups:
            return self._groups[key]
        first, last = (bisect_left(self._by_ending, (bound,)) for bound in (key, _upper_bound(key)))
        group = sorted(path for _, path in self._by_ending[first:last])
        if len(group) > 1:
            self._groups[key] = group
        return group

    def _is_in_wrong_folder(self, path: str, shared: int, wanted_folder: str) -> bool:
        """Whether this is bob/1.wav, standing in for a missing ann/1.wav although the folder ann is here too."""
        parts = fold_name(path).split("/")
        if len(parts) <= shared:
            return False
        return "/".join([*parts[: -shared - 1], wanted_folder, *parts[-shared:-1]]) in self._folders


def _cleaned(reference: str) -> str:
    return reference.strip(PATH_PADDING).replace("\\", "/")


def _without_suffix(path: str) -> str:
    return posixpath.splitext(path)[0] if is_audio(path) else path


def _parts(path: str) -> list[str]:
    return [part for part in _without_suffix(fold_name(path)).split("/") if part not in ("", ".", "..")]


def _key(parts: list[str]) -> str:
    return "/".join(reversed(parts)) + "/"


def _upper_bound(prefix: str) -> str:
    """The first string that sorts after all those that start with `prefix`, which ends in a slash."""
    return prefix[:-1] + chr(ord("/") + 1)


def _depth(folder: str) -> int:
    return folder.count("/") + 1 if folder else 0


def _nearest(paths: list[str], folder: str) -> tuple[list[str], int]:
    """Those of the sorted paths under `folder`, or else under its nearest ancestor that has any, and its depth."""
    while folder:
        first, last = bisect_left(paths, folder + "/"), bisect_left(paths, _upper_bound(folder + "/"))
        if first < last:
            return paths[first : min(last, first + MAX_CANDIDATES)], _depth(folder)
        folder = posixpath.dirname(folder)
    return paths[:MAX_CANDIDATES], 0


def _closest_spelling(candidates: list[str], reference: str, beside: str) -> list[str]:
    """Narrow down by being just where the reference points, by extension, and by letter case."""
    if len(candidates) == 1:
        return candidates
    name = _without_suffix(posixpath.basename(reference))
    for fits in (
        lambda path: _parts(path) == _parts(beside),
        lambda path: suffix_of(path) == suffix_of(reference),
        lambda path: _without_suffix(posixpath.basename(path)) == name,
    ):
        candidates = [path for path in candidates if fits(path)] or candidates
    return candidates
