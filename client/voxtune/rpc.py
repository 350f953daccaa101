"""What every caller of a Voxtune server needs: channel options, credentials, and errors turned back into ours."""

import os
from pathlib import Path

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from voxtune.errors import ConnectionLost, InvalidInput, NotOffered, VoxtuneError, error_for

ERROR_DOMAIN = "voxtune"
Metadata = tuple[tuple[str, str], ...]
# Asks for an empty message whenever an answer's stream has been quiet for this many seconds.
HEARTBEAT_HEADER = "voxtune-heartbeat-seconds"
# The health service's stubs are not among a bare client's packages, and its two messages are this simple.
HEALTH_CHECK, HEALTH_WATCH = "/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch"
SERVING = b"\x08\x01"

LOST_CODES = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)
# A proxy resets a stream that it finds idle. gRPC reports that as INTERNAL or UNKNOWN, with these words.
RESET_DETAILS = ("RST_STREAM", "Stream removed")

CHANNEL_OPTIONS = (
    # Notices a dead peer.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    # A restarted server is found again within a second, not after two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
)
# A workstation's `http_proxy` must not catch the calls between services.
DIRECT_OPTIONS = (*CHANNEL_OPTIONS, ("grpc.enable_http_proxy", 0))


def read_pem(path: str | os.PathLike[str]) -> bytes:
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InvalidInput(f"The TLS file {path} cannot be read: {error.strerror}.") from None
    if b"-----BEGIN " not in content:
        raise InvalidInput(f"The TLS file {path} is not in PEM form. Convert it with `openssl x509` or `openssl pkey`.")
    return content


def bearer(key: str | None) -> Metadata:
    if key and not (key.isascii() and key.isprintable()):
        raise InvalidInput("The key has a line break or a character outside ASCII in it. Copy it again.")
    return (("authorization", f"Bearer {key}"),) if key else ()


def explained(error: grpc.RpcError, unreachable: str) -> VoxtuneError:
    """The server's own error, or `unreachable` if no Voxtune server answered."""
    status = rpc_status.from_call(error)
    info = ErrorInfo()
    if status and any(detail.Unpack(info) for detail in status.details) and info.domain == ERROR_DOMAIN:
        return error_for(info.reason, status.message)
    if error.code() in LOST_CODES or any(words in (error.details() or "") for words in RESET_DETAILS):
        return ConnectionLost(unreachable)
    if error.code() is grpc.StatusCode.RESOURCE_EXHAUSTED:
        return InvalidInput(f"The message is too large: {error.details()}.")
    if error.code() is grpc.StatusCode.UNIMPLEMENTED:
        return NotOffered(f"The call failed with UNIMPLEMENTED: {error.details()} The server may be an older Voxtune.")
    return VoxtuneError(f"The call failed with {error.code().name}: {error.details()}")
