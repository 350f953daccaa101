"""The expected failures. Each message says what happened, where, and what to do."""

from typing import ClassVar

# What a process that fails begins its last line with. Whoever started it finds the cause in its log by this.
ERROR_PREFIX = "Error: "


class VoxtuneError(Exception):
    """A failure that Voxtune can explain. `reason` is the name of its `voxtune.v1.ErrorReason`."""

    reason: ClassVar[str] = "ERROR_REASON_INTERNAL"


class InvalidInput(VoxtuneError):
    """A request, setting or file is wrong, and trying again will not help."""

    reason = "ERROR_REASON_INVALID_INPUT"


class NotFound(VoxtuneError):
    """The project has no such dataset, job, model or file."""

    reason = "ERROR_REASON_NOT_FOUND"


class WrongState(VoxtuneError):
    """The resource exists, but is not ready for this or is in use."""

    reason = "ERROR_REASON_WRONG_STATE"


class DoesNotFit(VoxtuneError):
    """No device can run the work as it was asked for."""

    reason = "ERROR_REASON_DOES_NOT_FIT"


class Unavailable(VoxtuneError):
    """A server, the object store or a model hub cannot be reached just now."""

    reason = "ERROR_REASON_UNAVAILABLE"


class ConnectionLost(Unavailable):
    """No answer came, as opposed to one that says that something behind the server is down."""


class NotOffered(VoxtuneError):
    """The server is from a release that lacks the call."""


class Unauthenticated(VoxtuneError):
    """The API key is missing or wrong."""

    reason = "ERROR_REASON_UNAUTHENTICATED"


class PermissionDenied(VoxtuneError):
    """The key's scopes do not open this call."""

    reason = "ERROR_REASON_PERMISSION_DENIED"


class OverQuota(VoxtuneError):
    """The project has reached one of the operator's quotas."""

    reason = "ERROR_REASON_OVER_QUOTA"


class Damaged(VoxtuneError):
    """A stored object is missing, or is not what was written."""

    reason = "ERROR_REASON_DAMAGED"


class Diverged(VoxtuneError):
    """Training stopped producing finite numbers."""

    reason = "ERROR_REASON_DIVERGED"


def error_for(reason: str, message: str) -> VoxtuneError:
    """The exception for an `ErrorReason` name."""
    kinds = {kind.reason: kind for kind in VoxtuneError.__subclasses__() if "reason" in vars(kind)}
    return kinds.get(reason, VoxtuneError)(message)
