"""Downloads as plain bodies: one file, with ranges, or all as a tar archive."""

import contextlib
import io
import mimetypes
import posixpath
import re
import tarfile
import time
import zipfile
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from voxtune.errors import ConnectionLost, NotFound
from voxtune.v1.common_pb2 import DownloadPosition, File, FileChunk
from voxtune.v1.models_pb2 import DownloadModelRequest, GetModelRequest
from voxtune_gateway.exchange import Streamed, caller_of, while_connected
from voxtune_gateway.upstream import METHODS, Caller

RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")

Chunks = AsyncGenerator[FileChunk]


@dataclass(frozen=True)
class Download:
    caller: Caller
    method: str
    request: Any

    @property
    def can_resume(self) -> bool:
        return hasattr(self.request, "resume")

    def chunks(self, file: File | None = None, offset: int = 0) -> Chunks:
        if file and self.can_resume:
            self.request.resume.CopyFrom(DownloadPosition(file=file, offset=offset))
        return self.caller.stream(self.method, self.request)

    async def file(self, path: str | None, passed: File | None = None, offset: int = 0) -> Chunks:
        """One file's chunks; without a path, the first's. A large file before it is skipped, and not read."""
        found = False
        while not found:
            async with contextlib.aclosing(self.chunks(passed, offset)) as chunks:
                async for chunk in chunks:
                    if chunk.HasField("file"):
                        if found:
                            return
                        found = path in (None, chunk.file.path)
                    if found:
                        yield chunk
                    elif self.can_resume and chunk.offset + len(chunk.data) < chunk.file.size_bytes:
                        passed, offset = chunk.file, chunk.file.size_bytes
                        break
                else:
                    if not found:
                        raise NotFound(f"There is no file {path!r} in it.")

    async def part(self, chunk: FileChunk, rest: Chunks, start: int, end: int) -> AsyncGenerator[bytes]:
        """It goes on with the call that began it where it can, since a report is made anew for each."""
        file = chunk.file
        if self.can_resume and start > len(chunk.data):
            await rest.aclose()
            if (chunk := await anext(rest := self.file(file.path, file, start))).file != file:
                raise ConnectionLost("The file changed while it was sent. Download it again.")
        async with contextlib.aclosing(rest):
            at = chunk.offset
            while at + len(chunk.data) < end:
                yield chunk.data[max(0, start - at) :]
                at, chunk = at + len(chunk.data), await anext(rest)
            # The server checks a file against its hash at its end, so the last part waits for that.
            if end == file.size_bytes:
                await anext(rest, None)
            yield chunk.data[max(0, start - at) : end - at]

    async def archive(self) -> AsyncGenerator[bytes]:
        padding = b""
        async with contextlib.aclosing(self.chunks()) as chunks:
            async for chunk in chunks:
                if chunk.HasField("file"):
                    member = tarfile.TarInfo(chunk.file.path)
                    member.size, member.mtime = chunk.file.size_bytes, int(time.time())
                    yield padding + member.tobuf()
                    padding = bytes(-member.size % tarfile.BLOCKSIZE)
                yield chunk.data
        yield padding + bytes(2 * tarfile.BLOCKSIZE)

    async def zipped(self) -> AsyncGenerator[bytes]:
        sink, member = Sink(), None
        archive = zipfile.ZipFile(sink, "w")
        async with contextlib.aclosing(self.chunks()) as chunks:
            async for chunk in chunks:
                if chunk.HasField("file"):
                    if member:
                        member.close()
                    info = zipfile.ZipInfo(chunk.file.path, time.localtime()[:6])
                    info.file_size = chunk.file.size_bytes
                    member = archive.open(info, "w")
                if member:
                    member.write(chunk.data)
                yield sink.taken()
        if member:
            member.close()
        archive.close()
        yield sink.taken()


class Sink(io.RawIOBase):
    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def taken(self) -> bytes:
        taken, self._written = bytes(self._written), bytearray()
        return taken


def one_file(method: str, **fields: Any) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        given = dict(request.path_params)
        path = given.pop("path", given.get("path_prefix"))
        download = Download(await caller_of(request), method, METHODS[method].request(**given, **fields))
        first = await while_connected(request, anext(chunks := download.file(path)))
        file = first.file
        headers = attachment(posixpath.basename(file.path)) | {"ETag": f'"{file.sha256}"', "Accept-Ranges": "bytes"}
        wanted = _range(request, file)
        start, end = wanted or (0, file.size_bytes)
        headers["Content-Length"] = str(end - start)
        if wanted:
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{file.size_bytes}"
        kind, status = mimetypes.guess_type(file.path)[0] or "application/octet-stream", 206 if wanted else 200
        if request.method == "HEAD":
            await chunks.aclose()
            return Response(None, status, headers, kind)
        return Streamed(download.part(first, chunks, start, end), kind, status, headers)

    return answer


def all_files(method: str) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        download = Download(await caller_of(request), method, METHODS[method].request(**request.path_params))
        name = posixpath.basename(request.scope["path"])
        return Streamed(download.archive(), "application/x-tar", headers=attachment(name))

    return answer


async def model_zip(request: Request) -> Response:
    caller, shares_report = await caller_of(request), request.query_params.get("report") == "true"
    model = await caller.call("GetModel", GetModelRequest(id=request.path_params["id"]))
    download = Download(caller, "DownloadModel", DownloadModelRequest(id=model.id, without_report=not shares_report))
    return Streamed(download.zipped(), "application/zip", headers=attachment(f"{model.name or model.id}.zip"))


def attachment(name: str) -> dict[str, str]:
    # What a user has stored must never run as a page of this origin.
    return {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "sandbox",
        "Cache-Control": "private, no-cache",
    }


def _range(request: Request, file: File) -> tuple[int, int] | None:
    """None for the whole file, which is also HTTP's answer to several ranges or to one of an older version."""
    found, size, tag = RANGE.fullmatch(request.headers.get("range", "")), file.size_bytes, f'"{file.sha256}"'
    if not found or not any(found.groups()) or request.headers.get("if-range", tag) != tag:
        return None
    first, last = found.groups()
    start, end = (int(first), min(size, int(last or size) + 1)) if first else (max(0, size - int(last)), size)
    if start >= end:
        raise HTTPException(416, f"The file has {size:,} bytes", {"Content-Range": f"bytes */{size}"})
    return start, end


ROUTES = [
    Route("/files/models/{id}.zip", model_zip),
    Route("/files/models/{id}.tar", all_files("DownloadModel")),
    Route("/files/models/{id}/{path:path}", one_file("DownloadModel")),
    Route("/files/datasets/{id}.tar", all_files("ExportDataset")),
    Route("/files/datasets/{dataset_id}/clips/{clip_id}", one_file("DownloadClip")),
    Route(
        "/files/datasets/{dataset_id}/clips/{clip_id}/before-cleaning", one_file("DownloadClip", before_cleaning=True)
    ),
    Route("/files/jobs/{job_id}/report.html", one_file("DownloadReport")),
    Route("/files/jobs/{job_id}/artifacts.tar", all_files("DownloadArtifacts")),
    Route("/files/jobs/{job_id}/artifacts/{path_prefix:path}", one_file("DownloadArtifacts")),
]
