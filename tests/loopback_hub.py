"""A model hub on loopback that speaks the real one's protocol, and fails as it is told to."""

import hashlib
import json
import re
import socket
import struct
import threading
from collections import defaultdict, deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote

LISTING = re.compile(r"/api/models/(?P<repository>[^/]+/[^/]+)(/revision/(?P<revision>\w+))?")
FILE = re.compile(r"/(?P<repository>[^/]+/[^/]+)/resolve/(?P<revision>\w+)/(?P<path>.+)")


class Request(NamedTuple):
    # "list", "head", or "body", which is asked of a second host.
    step: str
    revision: str
    path: str
    range: str | None
    authorization: str | None


def status(code, **headers):
    return lambda handler, body: handler.answer(code, b"", {name.replace("_", "-"): headers[name] for name in headers})


def cut_after(count):
    def fault(handler, body):
        handler.begin(body)
        handler.wfile.write(body[:count])
        handler.close_connection = True

    return fault


def reset(handler, body):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.close_connection = True


def held_after(count, released):
    """A slow body: the rest comes only once the event is set."""

    def fault(handler, body):
        handler.begin(body)
        handler.wfile.write(body[:count])
        released.wait(120)
        handler.wfile.write(body[count:])

    return fault


def garbled(handler, body):
    handler.begin(body)
    handler.wfile.write(bytes(len(body)))


class LoopbackHub:
    def __init__(self):
        self.commits, self.requests = defaultdict(dict), []
        # By step, what answers its next requests.
        self.faults = defaultdict(deque)
        self.gated, self.token, self.serves_ranges = set(), "right", True
        self._servers = [Server(("127.0.0.1", 0), Handler) for _ in range(2)]
        self.endpoint, self.content_host = (f"http://127.0.0.1:{each.server_port}" for each in self._servers)

    def __enter__(self):
        for server in self._servers:
            server.hub = self
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def commit(self, repository, files):
        history = self.commits[repository]
        revision = hashlib.sha1(f"{repository} {len(history)}".encode()).hexdigest()
        history[revision] = next(reversed(history.values()), {}) | files
        return revision

    def bodies(self):
        return [request for request in self.requests if request.step == "body"]


class Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        """Callers hang up."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        hub, path = self.server.hub, unquote(self.path.partition("?")[0])
        is_content = self.server is hub._servers[1]
        asked = (LISTING.fullmatch(path) or FILE.fullmatch(path)).groupdict()
        step = "body" if is_content else "head" if "path" in asked else "list"
        history, token = hub.commits[asked["repository"]], self.headers["Authorization"]
        revision = asked["revision"] or next(reversed(history), "")
        hub.requests.append(Request(step, revision, asked.get("path", ""), self.headers["Range"], token))
        if token not in (None, f"Bearer {hub.token}"):
            return self.answer(401, b"", {"X-Error-Message": "Invalid credentials in Authorization header"})
        if not history:
            return self.answer(404 if token else 401, b"", {"X-Error-Code": "RepoNotFound"})
        if revision not in history:
            return self.answer(404, b"", {"X-Error-Code": "RevisionNotFound"})
        if step == "head" and asked["repository"] in hub.gated:
            return self.answer(403 if token else 401, b"", {"X-Error-Code": "GatedRepo"})

        if step == "list":
            names = [{"rfilename": name} for name in history[revision]]
            body = json.dumps({"id": asked["repository"], "sha": revision, "siblings": names}).encode()
        else:
            body = history[revision][asked["path"]]
        self.first = int(self.headers["Range"][6:-1]) if self.headers["Range"] and hub.serves_ranges else 0
        if hub.faults[step]:
            return hub.faults[step].popleft()(self, body[self.first :])
        if step != "head":
            self.begin(body[self.first :])
            return self.wfile.write(body[self.first :])
        digest = hashlib.sha256(body).hexdigest()
        described = {"X-Repo-Commit": revision, "X-Linked-ETag": f'"{digest}"', "X-Linked-Size": len(body)}
        xet = {"X-Xet-Hash": digest, "X-Xet-Refresh-Route": f"{hub.endpoint}/no-xet-here"}
        # By another name, or the hub's client would take it for the hub itself.
        location = hub.content_host.replace("127.0.0.1", "localhost") + self.path
        return self.answer(302, b"", described | xet | {"Location": location})

    do_HEAD = do_GET

    def begin(self, body):
        self.send_response(206 if self.first else 200)
        self.send_header("Content-Length", len(body))
        self.end_headers()

    def answer(self, code, body, headers):
        self.send_response(code)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
