"""Around every call: the key, the request's limits, a log line, metrics, and our errors turned into statuses."""

import contextlib
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import grpc
import structlog
from google.protobuf.message import DecodeError
from google.rpc.error_details_pb2 import ErrorInfo
from google.rpc.status_pb2 import Status
from grpc_status import rpc_status
from prometheus_client import Counter, Histogram

from voxtune import errors
from voxtune.reserve import FULL_ERRORS
from voxtune.rpc import ERROR_DOMAIN, HEALTH_WATCH, explained
from voxtune_common.serving.access import INTERNAL_PREFIX, PUBLIC_PREFIX, Access, scopes_of
from voxtune_common.serving.limits import check_limits
from voxtune_common.serving.streams import HEARTBEAT, Sender, received

Context = grpc.aio.ServicerContext
CODES = {
    errors.InvalidInput.reason: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFound.reason: grpc.StatusCode.NOT_FOUND,
    errors.WrongState.reason: grpc.StatusCode.FAILED_PRECONDITION,
    errors.DoesNotFit.reason: grpc.StatusCode.FAILED_PRECONDITION,
    errors.Unavailable.reason: grpc.StatusCode.UNAVAILABLE,
    errors.Unauthenticated.reason: grpc.StatusCode.UNAUTHENTICATED,
    errors.PermissionDenied.reason: grpc.StatusCode.PERMISSION_DENIED,
    errors.OverQuota.reason: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.Damaged.reason: grpc.StatusCode.DATA_LOSS,
}
CALLS = Counter("voxtune_calls", "Calls that have ended.", ["method", "code"])
PROJECT_CALLS = Counter("voxtune_project_calls", "Public calls with a valid key.", ["project", "method", "code"])
CALL_SECONDS = Histogram("voxtune_call_seconds", "How long calls took; a watch lasts as long as its job.", ["method"])

log = structlog.get_logger()


@dataclass
class Callers:
    """Tells whether anyone is using the public API. A client with nothing to ask holds a health watch open."""

    present: int = 0
    last_seen: float = field(default_factory=time.monotonic)


class Interceptor(grpc.aio.ServerInterceptor):
    def __init__(self, access: Access, callers: Callers, idle_seconds: float) -> None:
        self._access, self._callers, self._idle_seconds = access, callers, idle_seconds

    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]], details: grpc.HandlerCallDetails
    ) -> Any:
        handler, method = await continuation(details), details.method
        if handler is None or not method.startswith((PUBLIC_PREFIX, INTERNAL_PREFIX, HEALTH_WATCH)):
            return handler
        shape = "_".join(
            "stream" if each else "unary" for each in (handler.request_streaming, handler.response_streaming)
        )
        behaviour = getattr(handler, shape)

        def parsed(data: bytes) -> Any:
            try:
                request = handler.request_deserializer(data)
            except DecodeError:
                message = f"The request is not a valid message for {method}. Check its type."
                raise errors.InvalidInput(message) from None
            if method.startswith(PUBLIC_PREFIX):
                check_limits(request)
                _note_subject(request)
            return request

        def checked(request: Any) -> Any:
            if handler.request_streaming:
                return (parsed(each) async for each in received(aiter(request), self._idle_seconds))
            return parsed(request)

        async def answer(request: Any, context: Context) -> Any:
            async with self._call(method, context):
                response = await behaviour(checked(request), context)
                if method.startswith(PUBLIC_PREFIX):
                    _note_subject(response)
                return response

        async def stream(request: Any, context: Context) -> None:
            async with (
                self._call(method, context),
                contextlib.aclosing(behaviour(checked(request), context)) as answers,
            ):
                await Sender(context, self._idle_seconds).send_all(answers)

        def serialised(response: Any) -> Any:
            return response if response is HEARTBEAT else handler.response_serializer(response)

        # The health service writes its own stream.
        wrapped = stream if handler.response_streaming and method != HEALTH_WATCH else answer
        return getattr(grpc, f"{shape}_rpc_method_handler")(wrapped, None, serialised)

    @contextlib.asynccontextmanager
    async def _call(self, method: str, context: Context) -> AsyncIterator[None]:
        metadata: dict[str, Any] = dict(context.invocation_metadata() or ())
        name, request_id = method.rpartition("/")[2], metadata.get("x-request-id", "")[:128] or uuid.uuid4().hex[:16]
        structlog.contextvars.bind_contextvars(request_id=request_id, method=name)
        from_user, started = not method.startswith(INTERNAL_PREFIX), time.monotonic()
        self._callers.present += from_user
        code = grpc.StatusCode.CANCELLED
        try:
            self._access.admit(method, metadata.get("authorization", ""))
            yield
        except Exception as error:
            status = rpc_status.to_status(_status(error))
            code = status.code
            await context.abort_with_status(status)
        else:
            code = grpc.StatusCode.OK
            if method.startswith(PUBLIC_PREFIX):
                # A call that no lesser scope opens may change something.
                event = "call answered" if scopes_of(method) else "change made"
                log.info(event, milliseconds=round(1000 * (time.monotonic() - started)))
        finally:
            CALLS.labels(name, code.name).inc()
            if project := structlog.contextvars.get_contextvars().get("project"):
                PROJECT_CALLS.labels(project, name, code.name).inc()
            CALL_SECONDS.labels(name).observe(time.monotonic() - started)
            if from_user:
                self._callers.present -= 1
                self._callers.last_seen = time.monotonic()


def _note_subject(message: Any) -> None:
    """For the log: the resource that a call was about, or made."""
    if subject := getattr(message, "id", "") or getattr(message, "job_id", ""):
        structlog.contextvars.bind_contextvars(subject=subject)


def _status(error: Exception) -> Status:
    if isinstance(error, grpc.RpcError):
        error = explained(error, "A service behind this one is not answering. Try again in a moment.")
    if isinstance(error, OSError) and error.errno in FULL_ERRORS:
        error = errors.Unavailable("The server's disk is full. `voxtune storage` shows what takes the space.")
    if isinstance(error, errors.VoxtuneError):
        log.info("call refused", reason=error.reason, message=str(error))
        known = error
    else:
        log.error("call failed", exc_info=error)
        request_id = structlog.contextvars.get_contextvars()["request_id"]
        known = errors.VoxtuneError(f"The server met an unexpected error. Its log has it under request {request_id}.")
    # A status travels in a header, and gRPC drops large ones.
    message = str(known).encode(errors="replace")[:1500].decode(errors="ignore")
    status = Status(code=CODES.get(known.reason, grpc.StatusCode.INTERNAL).value[0], message=message)
    status.details.add().Pack(ErrorInfo(reason=known.reason, domain=ERROR_DOMAIN))
    return status
