"""The `voxtune` command. Commands import gRPC and the messages when they run, so that `--help` answers at once."""

import os
import signal
import sys

from voxtune.errors import ERROR_PREFIX, VoxtuneError


def main() -> None:
    # gRPC's own log would bury our one-line errors, and its fork handlers trouble processes that only ever spawn.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    # A script's `&` starts a command with SIGINT ignored, but `kill -INT` should still save a checkpoint.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    from voxtune.cli.app import app
    from voxtune.cli.text import lines_of, printable

    try:
        app(prog_name="voxtune")
    except VoxtuneError as error:
        sys.exit(ERROR_PREFIX + "\n".join(map(printable, lines_of(str(error)))))
    except UnicodeEncodeError as error:
        sys.exit(f"{ERROR_PREFIX}{printable(error.object)} has characters that are not valid in {error.encoding}.")
    except OSError as error:
        sys.exit(f"{ERROR_PREFIX}{printable(f'{error.filename}: {error.strerror}.' if error.filename else str(error))}")
