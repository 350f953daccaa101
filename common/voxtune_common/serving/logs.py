"""Structured logs on standard error: readable on a terminal, JSON anywhere else."""

import contextlib
import os
import sys
from typing import TextIO, cast

import structlog
from structlog.typing import Processor


class _StandardError:
    """A line that a full disk has no room for is lost, and the call that it is about is not."""

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            os.write(sys.stderr.fileno(), text.encode(errors="backslashreplace"))

    def flush(self) -> None:
        """Nothing is buffered."""


def configure_logs(service: str) -> None:
    renderers: list[Processor] = (
        [structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)]
        if sys.stderr.isatty()
        else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            lambda _logger, _level, entry: {**entry, "service": service},
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            *renderers,
        ],
        wrapper_class=structlog.make_filtering_bound_logger("info"),
        logger_factory=structlog.WriteLoggerFactory(cast(TextIO, _StandardError())),
    )
