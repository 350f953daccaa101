"""tarfile reads headers of any size and number into memory, and keeps them all. This bounds what they can cost."""

import re
import tarfile
from collections.abc import Callable
from typing import IO, Any, Self, cast

from voxtune.v1.clips_pb2 import PROBLEM_KIND_OVER_LIMIT
from voxtune_datasets.limits import MIB
from voxtune_datasets.problems import UnusableInput

# A long path and macOS's attributes fit in a member's share. The reserve is for the odd member with an icon.
MEMBER_BYTES, RESERVE_BYTES = 4096, 4 * MIB
# Each member gets a copy of these.
MOST_GLOBAL_RECORDS = 100
PAX_TYPES = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
PAX_RECORD = re.compile(rb"([1-9][0-9]{0,8}) [^=]{1,1000}=")
LONG_NUMBER = re.compile(rb"(?<![0-9])[0-9]{257}")


class CheckedTarInfo(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            info = super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            # tarfile would take a damaged header for the end of the archive.
            raise tarfile.ReadError(str(error)) from error
        if info.size < 0:
            raise tarfile.ReadError("negative size")
        return info

    def _proc_member(self, archive: tarfile.TarFile) -> Self:
        # The hook that tarfile offers subclasses.
        cast(MeteredReader, archive.fileobj).records_follow = self.type in PAX_TYPES
        return super()._proc_member(archive)  # type: ignore[misc]


class MeteredReader:
    def __init__(self, source: IO[bytes], charge: Callable[[int], None]) -> None:
        self._source, self._charge = source, charge
        self.seek, self.tell = source.seek, source.tell
        self.records_follow = False

    def read(self, size: int) -> bytes:
        if size < 0:
            raise tarfile.ReadError("negative size")
        self._charge(size)
        data = self._source.read(size)
        if self.records_follow and not _are_plain_records(data):
            raise tarfile.ReadError("invalid extended header")
        self.records_follow = False
        return data


def _are_plain_records(data: bytes) -> bool:
    """Before Python 3.11.10, records that overlap or hold a long number take quadratic time (CVE-2024-6232)."""
    position = 0
    while record := PAX_RECORD.match(data, position):
        position += int(record[1])
        if position < record.end():
            return False
    return not data[position:].strip(b"\0") and not LONG_NUMBER.search(data)


class BoundedTarFile(tarfile.TarFile):
    """Read it by calling `next`: it forgets the members that it has passed."""

    tarinfo = CheckedTarInfo
    members: list[tarfile.TarInfo]

    def __init__(self, *arguments: Any, most_header_bytes: int, **options: Any) -> None:
        self._left_in_all, self._reserve = RESERVE_BYTES + most_header_bytes, RESERVE_BYTES
        super().__init__(*arguments, **options)

    def next(self) -> tarfile.TarInfo | None:
        self._reserve = min(self._reserve + MEMBER_BYTES, RESERVE_BYTES)
        source = cast(IO[bytes], self.fileobj)
        self.fileobj = cast(IO[bytes], MeteredReader(source, self._charge))
        try:
            return super().next()
        finally:
            self.fileobj = source
            self.members.clear()

    def _charge(self, size: int) -> None:
        self._left_in_all, self._reserve = self._left_in_all - size, self._reserve - size
        if min(self._left_in_all, self._reserve) < 0 or len(self.pax_headers) > MOST_GLOBAL_RECORDS:
            message = "The archive's headers are larger than their limit, and far larger than names and dates need."
            raise UnusableInput(PROBLEM_KIND_OVER_LIMIT, message, "Unpack it and add the folder.")
