"""Uploads as plain bodies, since a browser cannot stream the requests of a call."""

import asyncio
import hashlib
import tempfile
from collections.abc import AsyncIterator
from typing import IO

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from voxtune.errors import InvalidInput
from voxtune.files import MESSAGE_BYTES
from voxtune.v1.datasets_pb2 import FindMissingFilesRequest, UploadFileRequest
from voxtune_gateway.exchange import caller_of, limited
from voxtune_gateway.upstream import Caller

LARGER_FILES = "PUT a larger file to /files/uploads/SHA256."


async def progress(request: Request) -> Response:
    offset = await _offset(await caller_of(request), request.path_params["sha256"])
    return JSONResponse({"complete": True} if offset is None else {"complete": False, "offset": offset})


async def put(request: Request) -> Response:
    """The body is the file from `offset` to its end, and is passed on as it comes."""
    offset, sha256 = request.query_params.get("offset", "0"), request.path_params["sha256"]
    if not (offset.isascii() and offset.isdigit() and len(offset) < 16):
        raise InvalidInput("The offset must be a whole number of bytes.")
    if "content-length" not in request.headers:
        raise HTTPException(411, "Send the header Content-Length, or POST the file to /files/uploads")
    size = int(offset) + int(request.headers["content-length"])
    first = UploadFileRequest(sha256=sha256, size_bytes=min(size, 2**62), offset=int(offset))
    await (await caller_of(request)).send("UploadFile", _messages(first, request.stream()))
    return JSONResponse({"sha256": sha256, "sizeBytes": str(size)})


async def post(request: Request) -> Response:
    """For a caller that does not know the hash. The file waits on disk until that is known."""
    caller, body = await admitted(request), within_form_limit(request).stream()
    with tempfile.TemporaryFile() as file:
        async for part in body:
            await asyncio.to_thread(file.write, part)
        return JSONResponse({"sizeBytes": str(file.tell()), "sha256": await upload(caller, file)})


async def admitted(request: Request) -> Caller:
    """A caller who may upload. Nobody else gets to fill the disk."""
    caller = await caller_of(request)
    await caller.call("FindMissingFiles", FindMissingFilesRequest())
    return caller


def within_form_limit(request: Request) -> Request:
    return limited(request, request.app.state.config.http_max_form_mib, LARGER_FILES)


async def upload(caller: Caller, file: IO[bytes]) -> str:
    """Returns its SHA-256."""
    file.seek(0)
    digest = hashlib.sha256()
    async for part in _parts(file):
        digest.update(part)
    size, sha256 = file.tell(), digest.hexdigest()
    if (offset := await _offset(caller, sha256)) is not None:
        file.seek(offset)
        first = UploadFileRequest(sha256=sha256, size_bytes=size, offset=offset)
        await caller.send("UploadFile", _messages(first, _parts(file)))
    return sha256


async def _offset(caller: Caller, sha256: str) -> int | None:
    missing = await caller.call("FindMissingFiles", FindMissingFilesRequest(sha256=[sha256]))
    return int(missing.offsets[sha256]) if sha256 in missing.offsets else None


async def _parts(file: IO[bytes]) -> AsyncIterator[bytes]:
    while part := await asyncio.to_thread(file.read, MESSAGE_BYTES):
        yield part


async def _messages(first: UploadFileRequest, parts: AsyncIterator[bytes]) -> AsyncIterator[UploadFileRequest]:
    yield first
    async for part in parts:
        for start in range(0, len(part), MESSAGE_BYTES):
            yield UploadFileRequest(data=part[start : start + MESSAGE_BYTES])


ROUTES = [
    Route("/files/uploads", post, methods=["POST"]),
    Route("/files/uploads/{sha256}", progress, methods=["GET"]),
    Route("/files/uploads/{sha256}", put, methods=["PUT"]),
]
