"""Uploads of under a megabyte that expand to very much. Each is made at a share of its full size."""

import gzip
import io
import tarfile
import zipfile
from collections.abc import Callable, Mapping

ROW = b"wavs/missing.wav|A row whose recording is not there.\n"


def pax_tar(records: bytes, count: int) -> bytes:
    """Empty members, each after an extended header that holds these bytes."""
    header = tarfile.TarInfo("header")
    header.type, header.size = tarfile.XHDTYPE, len(records)
    # gzip files may be joined, so the large part is compressed only once.
    extension = gzip.compress(header.tobuf() + records + bytes(-len(records) % tarfile.BLOCKSIZE))
    members = (gzip.compress(tarfile.TarInfo(f"{number}.wav").tobuf()) for number in range(count))
    return b"".join(extension + member for member in members) + gzip.compress(bytes(2 * tarfile.BLOCKSIZE))


def _zipped(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def _workbook(scale: float) -> bytes:
    import openpyxl

    openpyxl.Workbook().save(empty := io.BytesIO())
    with zipfile.ZipFile(empty) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    rows = b"<sheetData>" + b"<row><c><v>1</v></c></row>" * int(1e6 * scale) + b"</sheetData>"
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">%s</worksheet>' % rows
    return _zipped(parts)


def _parquet(scale: float) -> bytes:
    import pyarrow
    from pyarrow import parquet

    count = int(1e6 * scale)
    parquet.write_table(pyarrow.table({"path": ["missing.wav"] * count, "text": ["no"] * count}), file := io.BytesIO())
    return file.getvalue()


BOMBS: dict[str, Callable[..., bytes]] = {
    "large-headers.tgz": lambda scale: pax_tar(b"1000000 comment=".ljust(999_999, b"x") + b"\n", int(670 * scale)),
    "many-records.tgz": lambda scale: pax_tar(b"6 a=b\n" * 170_000, int(400 * scale)),
    "long-rows.zip": lambda scale: _zipped({"metadata.csv": ROW * int(1e6 * scale)}),
    "short-rows.zip": lambda scale: _zipped({"metadata.csv": b"b|c\n" * int(1e6 * scale)}),
    "many-lists.zip": lambda scale: _zipped({f"{n}.csv": b"b|c\n" * int(1e4 * scale) for n in range(100)}),
    "one-value.zip": lambda scale: _zipped({"list.json": b"[" + b"{}," * int(1e6 * scale) + b"{}]"}),
    "rows.csv.gz": lambda scale: gzip.compress(b"b|c\n" * int(1e6 * scale)),
    "rows.xlsx": _workbook,
    "rows.parquet": _parquet,
}
