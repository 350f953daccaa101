"""Unpacks zip, tar and Parquet files. Members are written under numbers, so no name decides where one lands."""

import errno
import json
import lzma
import posixpath
import re
import shutil
import stat
import struct
import tarfile
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, BinaryIO

from voxtune.errors import InvalidInput
from voxtune.files import MAX_PATH_BYTES
from voxtune.v1.clips_pb2 import PROBLEM_KIND_OVER_LIMIT, PROBLEM_KIND_REFUSED, PROBLEM_KIND_UNREADABLE
from voxtune_common.corpus.text import shortened
from voxtune_datasets.expansion import check_rows
from voxtune_datasets.files import InputFile, is_junk
from voxtune_datasets.limits import MIB, Limits, format_size
from voxtune_datasets.parquet import parquet_rows
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.tar_headers import BoundedTarFile

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
# RuntimeError comes from bzip2, and from zip versions that do not exist.
CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    UnicodeDecodeError,
    RuntimeError,
)
ZIP_ENCRYPTED, ZIP_UTF8_NAME = 0x1, 0x800
ZIP_UNICODE_PATH = 0x7075


@dataclass(frozen=True)
class Member:
    # As stored: bytes that are not UTF-8 are surrogates.
    name: str
    size: int
    # None for a link or a device.
    open: Callable[[], IO[bytes] | None] | None


def is_archive(path: str) -> bool:
    return path.lower().endswith(ARCHIVE_SUFFIXES)


class Unpacker:
    """Unpacks the archives of one dataset, which share its limits."""

    def __init__(self, scratch: Path, limits: Limits, problems: Problems, on_member: Callable[[int], None]) -> None:
        self._scratch, self._limits, self._problems, self._on_member = scratch, limits, problems, on_member
        self._member_count = self._expanded = 0

    def unpack(self, archive: InputFile) -> list[InputFile]:
        """The members, as if the archive were a folder. Those before any damage are kept."""
        files: dict[str, InputFile] = {}
        expanded, has_non_utf8_names = 0, False
        try:
            with archive.open() as source:
                for member in (
                    _zip_members(source, partial(self._check_size, archive))
                    if archive.path.lower().endswith(".zip")
                    else _tar_members(source, archive.size * self._limits.expansion_ratio)
                ):
                    expanded += member.size
                    self._check_size(archive, expanded)
                    self._count_member()
                    has_non_utf8_names |= _printable(member.name) != member.name
                    if file := self._extract(archive, member):
                        # As when tar unpacks, a member that was appended replaces the one of its name.
                        files[file.path] = file
        except UnusableInput as reason:
            self._problems.reject(Location(archive.path), reason)
            return []
        except CORRUPTION_ERRORS as error:
            _raise_if_system_error(error)
            message = f"The archive is damaged, cut off or of another format. {len(files)} files were read from it."
            self._problems.error(Location(archive.path), PROBLEM_KIND_UNREADABLE, message, "Copy or pack it again.")
        if has_non_utf8_names:
            self._problems.warning(
                Location(archive.path),
                PROBLEM_KIND_UNREADABLE,
                "Some names in the archive are not UTF-8, so no transcript list can refer to them.",
                "Unpack it on the machine that made it, and add the folder.",
            )
        self._expanded += expanded
        return [replace(file, packed_size=file.size * archive.size // max(1, expanded)) for file in files.values()]

    def unpack_parquet(self, table: InputFile) -> list[InputFile]:
        """Its embedded recordings, and under its own path their list in JSON Lines, with a line for each row."""
        files: list[InputFile] = []
        listing, expanded = self._scratch / f"rows-{uuid.uuid4().hex}", 0
        try:
            with table.open() as source, listing.open("wb") as rows:
                for count, (record, audio) in enumerate(parquet_rows(source, partial(self._check_size, table)), 1):
                    check_rows(count, table, self._limits)
                    self._count_member()
                    if audio:
                        target = self._scratch / f"member-{self._member_count}"
                        expanded += target.write_bytes(audio.content)
                        path, opener = f"{table.path}/{audio.name}", partial(_open_unpacked, target)
                        files.append(InputFile(path, len(audio.content), f"{table.version}/{audio.name}", opener))
                        record = {"audio_filepath": f"{posixpath.basename(table.path)}/{audio.name}"} | record
                    expanded += rows.write(json.dumps(record, default=str, ensure_ascii=False).encode() + b"\n")
                    self._check_size(table, expanded)
        except UnusableInput as reason:
            self._problems.reject(Location(table.path), reason)
            return []
        self._expanded += expanded
        return [*files, InputFile(table.path, listing.stat().st_size, table.version, partial(_open_unpacked, listing))]

    def _count_member(self) -> None:
        self._member_count += 1
        self._on_member(self._member_count)
        if self._member_count > self._limits.file_count:
            raise InvalidInput(f"The archives hold more than {self._limits.file_count:,} files. Split the dataset.")

    def _check_size(self, archive: InputFile, expanded: int) -> None:
        limits = self._limits
        by_ratio = max(limits.expansion_allowance, archive.size * limits.expansion_ratio)
        allowed = min(by_ratio, limits.expanded_bytes - self._expanded)
        if expanded > allowed:
            message = f"The archive expands to more than its limit of {format_size(allowed)}."
            raise UnusableInput(PROBLEM_KIND_OVER_LIMIT, message, "Unpack it and add the folder.")

    def _extract(self, archive: InputFile, member: Member) -> InputFile | None:
        name = _printable(member.name.replace("\\", "/"))
        location = Location(f"{archive.path}/{posixpath.normpath(name).lstrip('/')}")
        if member.name.endswith(("/", "\\")) or is_junk(name):
            return None
        if len(name.encode()) > MAX_PATH_BYTES:
            message = f"The path of {shortened(name)} is longer than the limit of {MAX_PATH_BYTES:,} bytes."
            self._problems.error(Location(archive.path), PROBLEM_KIND_OVER_LIMIT, message, "Shorten it.")
            return None
        if member.open is None or ".." in name.split("/") or name.startswith("/") or PureWindowsPath(name).drive:
            message = "This member is a link, or its path leads outside the archive."
            self._problems.error(
                location, PROBLEM_KIND_REFUSED, message, "Pack the file itself, under a relative path."
            )
            return None
        target = self._scratch / f"member-{self._member_count}"
        try:
            content = member.open()
            assert content is not None
            with content, target.open("wb") as copy:
                shutil.copyfileobj(content, copy, MIB)
        except UnusableInput as reason:
            self._problems.reject(location, reason)
            return None
        except CORRUPTION_ERRORS as error:
            _raise_if_system_error(error)
            self._problems.error(
                location, PROBLEM_KIND_UNREADABLE, "This member is damaged.", "Pack the archive again."
            )
            return None
        return InputFile(location.file, member.size, f"{archive.version}/{name}", partial(_open_unpacked, target))


def _open_unpacked(path: Path) -> BinaryIO:
    return path.open("rb")


def _printable(name: str) -> str:
    """Bytes that are not UTF-8 become %XX, which keeps different names different."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", name)


def _raise_if_system_error(error: Exception) -> None:
    """A full disk is no fault of the archive. gzip and bz2 report damage as an OSError without a number."""
    if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
        raise error


def _zip_members(source: BinaryIO, check_size: Callable[[int], None]) -> Iterator[Member]:
    with zipfile.ZipFile(source) as archive:
        # zipfile yields no more of a member than its stated size, so the sum can be trusted.
        check_size(sum(info.file_size for info in archive.infolist()))
        for info in archive.infolist():
            name = info.orig_filename.partition("\0")[0]
            if not info.flag_bits & ZIP_UTF8_NAME:
                # macOS and Linux write UTF-8 without saying so, which zipfile takes for the DOS code page.
                name = (_unicode_path(info) or name.encode("cp437")).decode(errors="surrogateescape")
            is_link = stat.S_ISLNK(info.external_attr >> 16)
            yield Member(name, info.file_size, None if is_link else partial(_open_zip_member, archive, info))


def _unicode_path(info: zipfile.ZipInfo) -> bytes:
    """The name in UTF-8 that WinRAR and 7-Zip add. A tool that renames the member leaves it with a stale checksum."""
    extra, expected = info.extra, struct.pack("<BL", 1, zlib.crc32(info.orig_filename.encode("cp437")))
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        content, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == ZIP_UNICODE_PATH and content.startswith(expected):
            return content.removeprefix(expected).partition(b"\0")[0]
    return b""


def _open_zip_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    # zipfile expands bzip2 and LZMA members without a bound on memory.
    if info.flag_bits & ZIP_ENCRYPTED or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        message = "This member has a password, or is compressed by another method than Deflate."
        raise UnusableInput(PROBLEM_KIND_UNREADABLE, message, "Unpack the archive and add the folder.")
    return archive.open(info)


def _tar_members(source: BinaryIO, most_header_bytes: int) -> Iterator[Member]:
    with BoundedTarFile.open(fileobj=source, encoding="utf-8", most_header_bytes=most_header_bytes) as archive:  # type: ignore[call-overload]
        while info := archive.next():
            name = info.name + "/" if info.isdir() else info.name
            yield Member(name, info.size, partial(archive.extractfile, info) if info.isfile() else None)
