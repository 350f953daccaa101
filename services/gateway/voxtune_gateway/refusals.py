"""Voxtune's errors in the shapes of HTTP, Connect and OpenAI."""

import base64
from typing import Any

from connectrpc.code import Code
from connectrpc.errors import ConnectError, ErrorDetail
from google.rpc.error_details_pb2 import ErrorInfo
from protobuf.wkt import Any as Packed
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from voxtune import errors
from voxtune.rpc import ERROR_DOMAIN
from voxtune_common.serving.interceptor import CODES

STATUSES = {
    Code.INVALID_ARGUMENT: 400,
    Code.FAILED_PRECONDITION: 400,
    Code.UNAUTHENTICATED: 401,
    Code.PERMISSION_DENIED: 403,
    Code.NOT_FOUND: 404,
    Code.RESOURCE_EXHAUSTED: 429,
    Code.UNIMPLEMENTED: 501,
    Code.UNAVAILABLE: 503,
}
OPENAI_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class TooLarge(errors.InvalidInput):
    """A body past its limit."""


def connect_error(error: errors.VoxtuneError) -> ConnectError:
    detail = Packed(type_url=f"type.googleapis.com/{ErrorInfo.DESCRIPTOR.full_name}", value=_info(error))
    return ConnectError(_code(error), str(error), [ErrorDetail(detail)])


def connect_json(error: errors.VoxtuneError) -> dict[str, Any]:
    detail = {"type": ErrorInfo.DESCRIPTOR.full_name, "value": base64.b64encode(_info(error)).decode().rstrip("=")}
    return {"code": _code(error).value, "message": str(error), "details": [detail]}


def openai_json(error: errors.VoxtuneError) -> dict[str, Any]:
    kind = OPENAI_TYPES.get(status_of(error), "invalid_request_error" if status_of(error) < 500 else "server_error")
    code = error.reason.removeprefix("ERROR_REASON_").lower()
    return {"error": {"message": str(error), "type": kind, "param": None, "code": code}}


async def refusal(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        kind = errors.NotFound if error.status_code == 404 else errors.InvalidInput
        known: errors.VoxtuneError = kind(f"{error.detail.rstrip('.')}. /openapi.json describes every route.")
        status, headers = error.status_code, dict(error.headers or {})
    else:
        assert isinstance(error, errors.VoxtuneError)
        known, status = error, status_of(error)
        headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    shape = openai_json if request.scope["path"].startswith("/v1/") else connect_json
    return JSONResponse(shape(known), status, headers)


def _code(error: errors.VoxtuneError) -> Code:
    if isinstance(error, errors.NotOffered):
        return Code.UNIMPLEMENTED
    return Code(CODES[error.reason].name.lower()) if error.reason in CODES else Code.INTERNAL


def status_of(error: errors.VoxtuneError) -> int:
    return 413 if isinstance(error, TooLarge) else STATUSES.get(_code(error), 500)


def _info(error: errors.VoxtuneError) -> bytes:
    return bytes(ErrorInfo(reason=error.reason, domain=ERROR_DOMAIN).SerializeToString())
