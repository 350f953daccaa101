"""Downloads a need's files into the hub's cache.

The hub's client makes the requests, but not the download: its own throws away what has arrived when a process ends,
reports only every 10 MiB, checks no hash, and goes to Xet's servers past HF_ENDPOINT.
"""

import contextlib
import hashlib
import math
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

import httpx
from filelock import Timeout
from huggingface_hub import HfApi, constants, get_hf_file_metadata, get_session, get_token, hf_hub_url
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

from voxtune import durable
from voxtune.files import sha256_of, size_under
from voxtune.reserve import FULL_ERRORS
from voxtune_common.published.cache import SHA256, CachedRepository
from voxtune_common.published.faults import CHECK_NETWORK, HubFault, fault_of
from voxtune_common.published.need import Found, Need
from voxtune_common.published.watcher import DOWNLOADING, WAITING, Watcher
from voxtune_common.transient import DiskFull
from voxtune_common.worker.attempt import Stopped

TRIES = 5
# A machine with no network should soon be told what it lacks.
TRIES_TO_CONNECT = 2
# The hub counts requests in windows of five minutes.
LONGEST_WAIT_SECONDS = 600
LOCK_POLL_SECONDS = 0.5

T = TypeVar("T")


@dataclass(frozen=True)
class Hub:
    endpoint: str = constants.ENDPOINT
    cache: Path = Path(constants.HF_HUB_CACHE)
    token: str | Literal[False] = field(default_factory=lambda: get_token() or False, repr=False)
    silence_seconds: float = constants.HF_HUB_DOWNLOAD_TIMEOUT
    first_pause_seconds: float = 1

    @property
    def address(self) -> str:
        """Without a password that it may hold."""
        return re.sub(r"(?<=//)[^/]*@", "", self.endpoint)


@dataclass(frozen=True)
class RemoteFile:
    path: str
    url: str
    etag: str
    size: int


class Download:
    """`run` raises HubFault."""

    def __init__(self, hub: Hub, need: Need, watcher: Watcher) -> None:
        self._hub, self._need, self._watcher = hub, need, watcher
        self._cache = CachedRepository(hub.cache, need.repository)
        self._has_answered = False
        self._finished_bytes = self._furthest_bytes = self._total_bytes = self._damaged_arrivals = 0

    def run(self, revision: str = "") -> Found:
        """With no revision, at the newest."""
        need, self._finished_bytes = self._need, 0
        commit, paths = self._retrying(partial(self._list, revision))
        if lacking := need.lacking_among(paths):
            raise HubFault(f"it has no {', '.join(lacking)}", "A mirror in HF_ENDPOINT may be incomplete.", absent=True)
        files = [self._retrying(partial(self._describe, commit, path)) for path in need.chosen_among(paths)]
        self._total_bytes = sum(file.size for file in files)
        self._watcher.notice(f"Fetching {need.name} of {need.repository} at revision {commit[:12]}.")
        for file in files:
            self._retrying(partial(self._bring, commit, file))
            self._finished_bytes += file.size
        if not revision:
            self._retrying(partial(self._cache.note_main, commit))
        self._report(0)
        return Found(need, self._cache.snapshot(commit) / need.folder, commit, downloaded=True)

    def _list(self, revision: str) -> tuple[str, list[str]]:
        api = HfApi(self._hub.endpoint, self._hub.token)
        info = api.model_info(self._need.repository, revision=revision or None, timeout=self._hub.silence_seconds)
        if not re.fullmatch(r"[0-9a-f]{40}", info.sha or "") or revision not in ("", info.sha):
            raise HubFault("it did not give the revision that was asked for", "Check HF_ENDPOINT.", absent=True)
        return str(info.sha), [each.rfilename for each in info.siblings or ()]

    def _describe(self, commit: str, path: str) -> RemoteFile:
        hub = self._hub
        url = hf_hub_url(self._need.repository, path, revision=commit, endpoint=hub.endpoint)
        described = get_hf_file_metadata(url, hub.token, hub.silence_seconds, endpoint=hub.endpoint)
        if described.size is None or not described.etag:
            raise HubFault(f"it gave no size or no ETag for {path}", "Check HF_ENDPOINT, and any proxy.")
        is_name = re.fullmatch(r"[\w-]{1,64}", described.etag)
        etag = described.etag if is_name else hashlib.sha256(described.etag.encode()).hexdigest()[:32]
        return RemoteFile(path, url, etag, described.size)

    def _bring(self, commit: str, file: RemoteFile) -> None:
        blob = self._cache.blob(file.etag)
        part = blob.with_name(f"{blob.name}.incomplete")
        with self._alone(file, part):
            if (self._cache.snapshot(commit) / file.path).is_file():
                return
            if not blob.is_file():
                self._receive(file, part)
                if part.stat().st_size != file.size or (SHA256.fullmatch(file.etag) and sha256_of(part) != file.etag):
                    part.unlink()
                    self._furthest_bytes, self._damaged_arrivals = self._finished_bytes, self._damaged_arrivals + 1
                    raise HubFault(f"{file.path} arrived damaged", "Check any proxy or mirror.", may_pass=True)
                durable.sync(part)
                part.replace(blob)
            self._cache.link(file.etag, commit, file.path)

    @contextlib.contextmanager
    def _alone(self, file: RemoteFile, part: Path) -> Iterator[None]:
        """While another process downloads the file, its progress is ours."""
        lock, seen = self._cache.lock(file.etag), None
        while not lock.is_locked:
            with contextlib.suppress(Timeout):
                lock.acquire(LOCK_POLL_SECONDS)
            if not lock.is_locked:
                self._watcher.stop_if_asked()
                if (size := size_under(*part.parent.glob(f"{file.etag}*.incomplete"))[1]) != seen:
                    self._report(seen := size)
        try:
            yield
        finally:
            lock.release()

    def _receive(self, file: RemoteFile, part: Path) -> None:
        with part.open("ab") as output:
            self._report(held := output.tell())
            if held >= file.size:
                return
            headers = build_hf_headers(token=self._hub.token) | {"Accept-Encoding": "identity"}
            headers |= {"Range": f"bytes={held}-"} if held else {}
            # httpx leaves the token out when it follows a redirect to another host.
            with get_session().stream("GET", file.url, headers=headers, timeout=self._hub.silence_seconds) as response:
                hf_raise_for_status(response)
                if response.status_code != httpx.codes.PARTIAL_CONTENT:
                    held = output.truncate(0)
                for chunk in response.iter_bytes():
                    held += output.write(chunk)
                    output.flush()
                    if held > file.size:
                        return
                    self._report(held)
        if held < file.size:
            raise HubFault("the connection was cut", CHECK_NETWORK, may_pass=True)

    def _report(self, held: int) -> None:
        self._watcher.stop_if_asked()
        done = min(self._finished_bytes + held, self._total_bytes)
        self._furthest_bytes = max(self._furthest_bytes, done)
        self._watcher.progress(DOWNLOADING, done, self._total_bytes)

    def _retrying(self, request: Callable[[], T]) -> T:
        """Only failures in a row count: a try that got further than any before it starts the count again."""
        failures = 0
        while True:
            furthest = self._furthest_bytes
            try:
                result = request()
            except Stopped:
                raise
            # The hub's client raises its own errors, its HTTP library's and the system's.
            except Exception as error:
                if isinstance(error, OSError) and error.errno in FULL_ERRORS:
                    raise DiskFull(self._hub.cache) from error
                fault = fault_of(error, has_token=bool(self._hub.token))
                failures = 1 if self._furthest_bytes > furthest else failures + 1
                self._pause_or_raise(fault, max(failures, self._damaged_arrivals))
            else:
                self._has_answered = True
                return result

    def _pause_or_raise(self, fault: HubFault, failures: int) -> None:
        tries = TRIES_TO_CONNECT if fault.unreachable and not self._has_answered else TRIES
        seconds = max(fault.retry_after or 0, self._hub.first_pause_seconds * 2 ** (failures - 1))
        if seconds > LONGEST_WAIT_SECONDS:
            raise replace(fault, cause=f"{fault.cause}, and it asks for a pause of {seconds / 60:,.0f} minutes")
        if not fault.may_pass or failures >= tries:
            raise fault
        if failures == 1:
            self._watcher.notice(f"The hub failed for {self._need.repository} ({fault.cause}), so it is asked again.")
        whole = math.ceil(seconds)
        for waited in range(whole):
            self._watcher.stop_if_asked()
            self._watcher.progress(WAITING, waited, whole)
            time.sleep(seconds / whole)
