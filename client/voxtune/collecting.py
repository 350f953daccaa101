"""Finds the files that a user means by a path."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from voxtune.errors import InvalidInput
from voxtune.files import MAX_PATH_BYTES

# A file of these kinds lists recordings that lie around it, so its folder comes too.
MANIFEST_SUFFIXES = (".csv", ".tsv", ".list", ".jsonl", ".json", ".scp", ".xlsx", ".xlsm", ".xls")
# Any other Parquet file has its recordings within it.
MANIFEST_NAME = "metadata.parquet"
SUBTITLE_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa", ".sbv", ".lrc")
SIDECAR_SUFFIXES = (*SUBTITLE_SUFFIXES, ".txt", ".lab", ".TextGrid", ".json", ".csv", ".tsv", ".xlsx")
MAX_NAME_CHARACTERS = 200
AUDIO_SUFFIXES = frozenset(
    [
        ".wav",
        ".wave",
        ".w64",
        ".rf64",
        ".flac",
        ".aif",
        ".aiff",
        ".aifc",
        ".au",
        ".caf",
        ".sph",
        ".wv",
        ".mp3",
        ".mp2",
        ".m4a",
        ".m4b",
        ".aac",
        ".alac",
        ".ac3",
        ".amr",
        ".wma",
        ".ogg",
        ".oga",
        ".opus",
        ".weba",
        ".mka",
        ".webm",
        ".mp4",
        ".m4v",
        ".mov",
        ".mkv",
        ".avi",
        ".flv",
        ".wmv",
        ".3gp",
        ".mpg",
        ".mpeg",
        ".ts",
        ".mts",
        ".m2ts",
        ".ogv",
    ]
)


@dataclass
class Collection:
    """Files by the path that they get on the server."""

    files: dict[str, Path] = field(default_factory=dict)
    # The transcript files that were named outright, so that others beside them are passed over.
    manifests: list[str] = field(default_factory=list)


def collect_recordings(paths: Sequence[Path]) -> Collection:
    roots: dict[Path, dict[Path, bool]] = {}
    for path in map(existing, paths):
        names_manifest = path.is_file() and _is_manifest(path.name.lower())
        root = path if path.is_dir() else path.parent
        found = list(_walk(root)) if path.is_dir() or names_manifest else [path, *_sidecars(path)]
        if not found:
            raise InvalidInput(f"{path} is empty. Put the recordings in it, or name the folder that has them.")
        roots[root] = dict.fromkeys(found, False) | roots.get(root, {}) | ({path: True} if names_manifest else {})

    collection = Collection()
    for (root, files), prefix in zip(roots.items(), _prefixes(list(roots)), strict=True):
        for file, is_manifest in files.items():
            name = prefix + _text(file.relative_to(root))
            collection.files[name] = file
            if is_manifest:
                collection.manifests.append(name)
    return collection


def collect_model(paths: Sequence[Path]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in map(existing, paths):
        root = path if path.is_dir() else path.parent
        for file in _walk(path) if path.is_dir() else [path]:
            if files.setdefault(name := _text(file.relative_to(root)), file) != file:
                raise InvalidInput(f"Two of the files are named {name}. Give one model at a time.")
    if not files:
        raise InvalidInput(f"{paths[0]} is empty. Name the model's files, or the folder that has them.")
    return files


def collect_audio(paths: Sequence[Path], without: Path) -> dict[str, Path]:
    """Each file that is named, and a folder's recordings, but for those in a folder `without` that lies within it.

    Only if two would have the same path does each go under its folder's name.
    """
    roots: dict[Path, list[Path]] = {}
    for given in paths:
        path = Path(os.path.abspath(given.expanduser()))  # noqa: PTH100
        found = [path]
        if path.is_dir():
            skipped = [without.resolve()] if path.resolve() in without.resolve().parents else []
            recordings = (file for file in _walk(path) if file.suffix.lower() in AUDIO_SUFFIXES)
            if not (found := [file for file in recordings if set(skipped).isdisjoint(file.resolve().parents)]):
                raise InvalidInput(f"{given} has no recordings. Name the folder that has them.")
        roots.setdefault(path if path.is_dir() else path.parent, []).extend(found)
    named = {file.relative_to(root).as_posix(): file for root, files in roots.items() for file in files}
    if len(named) == len({file for files in roots.values() for file in files}):
        return named
    return {
        prefix + file.relative_to(root).as_posix(): file
        for (root, files), prefix in zip(roots.items(), _prefixes(list(roots)), strict=True)
        for file in files
    }


def usable(files: Mapping[str, Path], notify: Callable[[str], None]) -> dict[str, Path]:
    """One file that cannot be sent does not cost the rest."""
    kept = {}
    for name, path in sorted(files.items()):
        if len(name.encode()) > MAX_PATH_BYTES:
            notify(f"{name[:60]}…{name[-40:]} was left out: its path is longer than {MAX_PATH_BYTES:,} bytes.")
        elif not (path.is_file() and os.access(path, os.R_OK)):
            notify(f"{name} was left out: it is a broken link, or you may not read it.")
        else:
            kept[name] = path
    return {name: path for name, path in files.items() if name in kept}


def name_of(path: Path) -> str:
    """For what is made of a file or folder that the user gave no name."""
    return _text(Path(path.absolute().name or "root"))[:MAX_NAME_CHARACTERS]


def existing(path: Path) -> Path:
    if not path.expanduser().exists():
        # A Path has already folded the two slashes of a URL into one.
        if re.match(r"[a-z][a-z0-9+]+:/", path.as_posix(), re.IGNORECASE):
            raise InvalidInput(
                f"{path.as_posix().replace(':/', '://', 1)} is a URL, and Voxtune fetches none. Download it first. "
                "A bucket that the operator has granted is named as source:NAME/FOLDER."
            )
        raise InvalidInput(f"{path} does not exist. Check the path; this command runs in {Path.cwd()}.")
    return Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 - a link keeps the name that the user gave it


def _is_manifest(name: str) -> bool:
    return name == MANIFEST_NAME or name.removesuffix(".gz").endswith(MANIFEST_SUFFIXES)


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:
        return
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from _walk(entry, above | {real})
        elif entry.is_file() or entry.is_symlink():
            yield entry


def _sidecars(recording: Path) -> list[Path]:
    suffixes = [spelling for suffix in SIDECAR_SUFFIXES for spelling in (suffix, suffix.lower(), suffix.upper())]
    # whisper.cpp writes talk.wav.json.
    names = [stem + suffix for stem in (recording.stem, recording.name) for suffix in suffixes]
    beside = [path for path in map(recording.with_name, names) if os.path.isfile(path)]  # noqa: PTH113 - a name may be too long
    # On a file system that ignores case, both spellings are the same file.
    return list({path.name.lower(): path for path in reversed(beside)}.values())


def _prefixes(roots: Sequence[Path]) -> list[str]:
    """Several folders each go under their own name, with a number if that is taken."""
    if len(roots) == 1:
        return [""]
    names = [_text(Path(root.name or "root")) for root in roots]
    return [f"{name}-{place + 1}/" if names.count(name) > 1 else f"{name}/" for place, name in enumerate(names)]


def _text(path: Path) -> str:
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace").replace("\\x", "%")
