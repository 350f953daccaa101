"""A worker's fork server: it imports what children need, once, and forks each of them. It runs none of their work.

Its standard input is a socket that brings `ForkRequest`s, and its one argument is how long it stays without a child.
"""

import contextlib
import ctypes
import gc
import os
import runpy
import select
import signal
import socket
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

from voxtune_common.worker.fork_request import ENDED, FORKED, REFUSED, Descriptors, ForkRequest, receive

# With it, a library that asks whether there is a GPU does not start the driver.
NVML_CHECK = "PYTORCH_NVML_BASED_CUDA_CHECK"


class ForkServer:
    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._requests: socket.socket | None = socket.socket(fileno=os.dup(0))
        self._woken, self._waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        # Where each child's end is to be told, by its pid.
        self._children: dict[int, int] = {}
        _redirect_to_null(0)
        signal.set_wakeup_fd(self._waker)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self) -> ForkRequest:
        """Returns only in a child. Once it takes no more requests, it stays until its children have ended."""
        while self._requests or self._children:
            watched: list[int | socket.socket] = [self._woken, *filter(None, [self._requests])]
            ready, _, _ = select.select(watched, [], [], None if self._children else self._idle_seconds)
            if not ready:
                break
            if self._woken in ready:
                os.read(self._woken, 4096)
                self._reap()
            elif self._requests and (received := receive(self._requests)):
                if self._answer(*received):
                    return received[0]
            else:
                self._take_no_more()
        # Unloading torch takes seconds.
        os._exit(0)

    def _answer(self, request: ForkRequest, given: Descriptors) -> bool:
        """True in the child."""
        # What the imports print belongs in the log of the child that needs them.
        for descriptor in (1, 2):
            os.dup2(given.stderr, descriptor)
        if unsafe := _first_unsafe(request.imports):
            self._take_no_more()
            _tell(given.status, REFUSED, unsafe)
            os.close(given.status)
        elif pid := _fork():
            self._children[pid] = given.status
            _tell(given.status, FORKED, pid)
        else:
            self._become_child(given)
            return True
        _redirect_to_null(1, 2)
        for descriptor in given.streams:
            os.close(descriptor)
        return False

    def _become_child(self, given: Descriptors) -> None:
        os.setsid()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._take_no_more()
        for number, descriptor in enumerate(given.streams):
            os.dup2(descriptor, number)
        for descriptor in (*given, self._woken, self._waker, *self._children.values()):
            os.close(descriptor)

    def _reap(self) -> None:
        for pid in list(self._children):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                _tell(self._children[pid], ENDED, os.waitstatus_to_exitcode(status))
                os.close(self._children.pop(pid))

    def _take_no_more(self) -> None:
        if self._requests:
            self._requests.close()
            self._requests = None


def _first_unsafe(modules: Sequence[str]) -> str:
    """Imports them, up to one that fails or leaves behind what a fork would break."""
    with _leaving_devices_alone():
        for name in modules:
            try:
                import_module(name)
            except Exception:
                traceback.print_exc()
                return name
            if threading.active_count() > 1 or _cuda_has_started():
                print(f"Importing {name} starts a thread or CUDA, so each process imports it for itself.")
                return name
    return ""


@contextlib.contextmanager
def _leaving_devices_alone() -> Iterator[None]:
    """A child would wait forever for OpenMP threads that its parent had started, and could not use its CUDA."""
    import torch

    threads, check = torch.get_num_threads(), os.environ.get(NVML_CHECK)
    torch.set_num_threads(1)
    os.environ[NVML_CHECK] = "1"
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        if check is None:
            del os.environ[NVML_CHECK]
        else:
            os.environ[NVML_CHECK] = check


def _cuda_has_started() -> bool:
    """The driver is asked, since any library may have started it. It answers nothing before `cuInit`."""
    try:
        driver = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return bool(driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0)


def _fork() -> int:
    # A child's collections would otherwise walk every imported object, and so copy the pages that it shares.
    gc.freeze()
    # Python warns of any thread. Those of OpenBLAS, jemalloc and torch's own pool are restarted after a fork.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return os.fork()


def _tell(status: int, word: str, value: object) -> None:
    # The worker may have given up on this child.
    with contextlib.suppress(BrokenPipeError):
        os.write(status, f"{word} {value}\n".encode())


def _redirect_to_null(*descriptors: int) -> None:
    with Path(os.devnull).open("r+b") as null:
        for descriptor in descriptors:
            os.dup2(null.fileno(), descriptor)


def main() -> None:
    # Imports make little garbage, and looking for it is a fifth of their time.
    gc.disable()
    request = ForkServer(float(sys.argv[1])).serve()
    gc.enable()
    os.environ.update(request.variables)
    sys.argv[1:] = request.arguments
    runpy.run_module(request.module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
