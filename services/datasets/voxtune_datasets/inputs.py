"""Lists the files to prepare: uploads or a granted source, with archives unpacked and junk files skipped."""

import contextlib
import hashlib
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO, cast

from voxtune.errors import Damaged, InvalidInput
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.internal.v1.work_pb2 import PrepareWork
from voxtune.v1.clips_pb2 import PROBLEM_KIND_OVER_LIMIT, PROBLEM_KIND_REFUSED, PROBLEM_KIND_UNREADABLE
from voxtune.v1.common_pb2 import File
from voxtune_common.storage.store import Store, changed, local_folder
from voxtune_datasets.archives import Unpacker, is_archive
from voxtune_datasets.files import InputFile, is_junk
from voxtune_datasets.limits import MIB, Limits, format_size
from voxtune_datasets.parquet import is_parquet
from voxtune_datasets.problems import Location, Problems, UnusableInput

IN_MEMORY_BYTES = 16 * MIB


@cache
def store_at(url: str) -> Store:
    """A store cannot be sent to another process, so each opens its own."""
    return Store(url, create=False)


def uploads_of(work: PrepareWork, store: Store) -> Iterator[StoredFile]:
    for line in () if work.source_url else store.read(work.listing).splitlines():
        item = json.loads(line)
        file = File(path=item["path"], sha256=item["sha256"], size_bytes=int(item["size_bytes"]))
        yield StoredFile(file=file, key=item["key"])


def listed_files(work: PrepareWork, store: Store, scratch: Path, problems: Problems) -> Iterator[InputFile]:
    if work.source_url:
        yield from _source_files(work.source_url, scratch, problems)
    yield from (uploaded_input(upload, store, scratch) for upload in uploads_of(work, store))


def uploaded_input(upload: StoredFile, store: Store, scratch: Path) -> InputFile:
    file = upload.file
    opener = partial(_open_upload, store.url, upload.key, file.sha256, scratch)
    return InputFile(file.path, file.size_bytes, file.sha256, opener)


def _source_files(url: str, scratch: Path, problems: Problems) -> Iterator[InputFile]:
    is_missing = (folder := local_folder(url)) is not None and not folder.is_dir()
    if is_missing or not any((source := store_at(url)).entries()):
        raise InvalidInput("The source has no such folder, or no file in it. Check the path after the source's name.")
    root = source.local_path("")
    root = root and root.resolve()
    for entry in source.entries():
        if root and not (root / entry.key).resolve().is_relative_to(root):
            message = "This is a link to a file outside the source."
            problems.error(Location(entry.key), PROBLEM_KIND_REFUSED, message, "Put the file itself there.")
            continue
        opener = partial(_open_in_source, source.url, entry.key, scratch)
        yield InputFile(entry.key, entry.size_bytes, entry.modified.isoformat(), opener)


def expand_inputs(
    listed: Iterable[InputFile], scratch: Path, limits: Limits, problems: Problems, on_member: Callable[[int], None]
) -> dict[str, InputFile]:
    """Each file by its path."""
    files: dict[str, InputFile] = {}
    archives = []
    for count, file in enumerate(listed, 1):
        if count > limits.file_count:
            raise InvalidInput(f"The dataset has more than {limits.file_count:,} files. Split it into several.")
        if is_junk(file.path) or not _is_within_limit(file, limits, problems):
            continue
        if is_archive(file.path):
            archives.append(file)
        else:
            files[file.path] = file
    unpacker = Unpacker(scratch, limits, problems, on_member)
    for archive in sorted(archives, key=lambda file: file.path):
        files.update({file.path: file for file in unpacker.unpack(archive) if _is_within_limit(file, limits, problems)})
    for table in sorted((file for path, file in files.items() if is_parquet(path)), key=lambda file: file.path):
        del files[table.path]
        files.update({file.path: file for file in unpacker.unpack_parquet(table)})
    return files


def _is_within_limit(file: InputFile, limits: Limits, problems: Problems) -> bool:
    if file.size > limits.file_bytes:
        message = f"The file is larger than the limit of {format_size(limits.file_bytes)}."
        problems.error(Location(file.path), PROBLEM_KIND_OVER_LIMIT, message, "Split it into smaller files.")
    return file.size <= limits.file_bytes


def _open_upload(url: str, key: str, sha256: str, scratch: Path) -> BinaryIO:
    with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as if_damaged:
        file = if_damaged.enter_context(_open_object(store_at(url), key, scratch))
        if hashlib.file_digest(cast(Any, file), "sha256").hexdigest() == sha256:
            if_damaged.pop_all()
            file.seek(0)
            return file
    raise changed(key)


def _open_in_source(url: str, key: str, scratch: Path) -> BinaryIO:
    try:
        return _open_object(store_at(url), key, scratch)
    except (Damaged, FileNotFoundError, PermissionError) as error:
        message = "The file has gone from the source, or may not be read."
        raise UnusableInput(PROBLEM_KIND_UNREADABLE, message, "Add the dataset again.") from error


def _open_object(store: Store, key: str, scratch: Path) -> BinaryIO:
    if path := store.local_path(key):
        return path.open("rb")
    # Fetched whole first: a decoder would take a failed request for the end of the file.
    copy = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(scratch))  # noqa: SIM115
    for chunk in store.chunks(key):
        copy.write(chunk)
    copy.seek(0)
    return cast(BinaryIO, copy)
