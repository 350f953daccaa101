"""What a worker and its fork server say to each other."""

import json
import socket
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Each starts a line of the status pipe. After it comes the pid, the return code, or the module that was not safe.
FORKED, ENDED, REFUSED = "forked", "ended", "refused"
MAX_REQUEST_BYTES = 2**16


class ForkRequest(NamedTuple):
    """Import these, and then run `python -m MODULE ARGUMENTS` in a fork whose environment also has the variables."""

    imports: Sequence[str]
    module: str
    arguments: Sequence[str]
    variables: Mapping[str, str]


class Descriptors(NamedTuple):
    stdin: int
    stdout: int
    stderr: int
    status: int

    @property
    def streams(self) -> tuple[int, int, int]:
        return self.stdin, self.stdout, self.stderr


def send(server: socket.socket, request: ForkRequest, descriptors: Descriptors) -> None:
    socket.send_fds(server, [json.dumps(request).encode()], descriptors)


def receive(worker: socket.socket) -> tuple[ForkRequest, Descriptors] | None:
    """None once the worker has gone."""
    message, descriptors, _, _ = socket.recv_fds(worker, MAX_REQUEST_BYTES, len(Descriptors._fields))
    return (ForkRequest(*json.loads(message)), Descriptors(*descriptors)) if message else None
