"""The one kind of failure after which work is tried again."""

from voxtune.errors import Unavailable


class TransientError(Unavailable):
    """An outage, a full disk or a lost peer: it is no fault of the work, and may pass."""
