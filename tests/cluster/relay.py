"""A TCP relay on loopback. It stands where a Kubernetes Service or a network would, and can fail as they do."""

import contextlib
import itertools
import socket
import threading
import time

from harness.servers import free_port


class Relay:
    """Each connection goes to the next of the addresses that takes it."""

    def __init__(self, *addresses):
        port, self.down = free_port(), False
        self.address = f"127.0.0.1:{port}"
        # The next connection to pass on this many bytes from its caller is cut there.
        self.cut_after_bytes = None
        # Is given the port of each caller that comes while it is down, before that connection is closed.
        self.on_refusal = lambda port: None
        self.pause_seconds = self.pauses = 0
        self._targets, self._turn, self._open = [tuple(each.split(":")) for each in addresses], itertools.count(), set()
        self._listener = socket.create_server(("127.0.0.1", port))
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for each in list(self._open):
            _end(each)

    def close(self):
        _end(self._listener)
        self._listener.close()
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, caller):
        first = next(self._turn) % len(self._targets)
        with caller:
            if self.down:
                with contextlib.suppress(OSError):
                    self.on_refusal(caller.getpeername()[1])
                return
            for target in self._targets[first:] + self._targets[:first]:
                with contextlib.suppress(ConnectionRefusedError), socket.create_connection(target) as far:
                    self._open.add(caller)
                    answering = threading.Thread(target=self._pass_on, args=(far, caller, False), daemon=True)
                    answering.start()
                    self._pass_on(caller, far, True)
                    answering.join()
                    self._open.discard(caller)
                    return

    def _pass_on(self, source, target, from_caller):
        passed = 0
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2**18):
                passed += len(data)
                if from_caller and passed > (self.cut_after_bytes or passed):
                    self.cut_after_bytes = None
                    break
                if self.pause_seconds:
                    self.pauses += 1
                    time.sleep(self.pause_seconds)
                target.sendall(data)
        _end(source)
        _end(target)


def _end(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
