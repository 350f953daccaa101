"""The hub's own client against a hub on loopback."""

import email.utils
import os
import random
import select
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub import hf_hub_download, scan_cache_dir

from tests.loopback_hub import cut_after, garbled, held_after, reset, status
from voxtune.errors import Unavailable
from voxtune_common.published.download import TRIES
from voxtune_common.published.need import Need
from voxtune_common.published.watcher import WAITING, Watcher
from voxtune_common.transient import TransientError
from voxtune_common.worker.attempt import Stopped

WEIGHTS = random.Random(0).randbytes(100_000)
NEED = Need("owner/model", ("weights.bin",))


@pytest.fixture(autouse=True)
def revision(hub):
    return hub.commit(NEED.repository, {"weights.bin": WEIGHTS})


def fetched(finder, **options):
    (found,) = finder.find_all([NEED], **options)
    return (found.folder / "weights.bin").read_bytes()


@pytest.mark.parametrize("step", ["list", "head", "body"])
@pytest.mark.parametrize("fault", [status(429), status(503), status(500), reset], ids=["429", "503", "500", "reset"])
def test_a_passing_fault_is_ridden_out_and_a_lasting_one_is_left_to_the_next_attempt(hub, finder, step, fault):
    hub.faults[step] += [fault] * (2 * TRIES - 1)
    with pytest.raises(TransientError, match=f"owner/model could not be downloaded from {hub.endpoint}"):
        fetched(finder())
    assert fetched(finder()) == WEIGHTS
    assert not hub.faults[step]


@pytest.mark.parametrize(
    "headers",
    [
        lambda: {"Retry_After": 120},
        lambda: {"Retry_After": email.utils.formatdate(time.time() + 120, usegmt=True)},
        lambda: {"RateLimit": '"resolvers";r=0;t=120'},
    ],
)
def test_the_pause_is_the_one_that_the_hub_asks_for_and_a_stop_ends_it(hub, finder, headers):
    def progress(activity, done, total):
        assert activity == WAITING
        raise Stopped(total)

    hub.faults["list"].append(status(429, **headers()))
    with pytest.raises(Stopped) as stopped:
        fetched(finder(watcher=Watcher(progress)))
    assert 100 < stopped.value.args[0] <= 120
    assert len(hub.requests) == 1


@pytest.mark.parametrize(
    ("repository", "token", "said"),
    [
        ("owner/model", "expired", r"401 Unauthorized\). The hub refuses the token in HF_TOKEN"),
        ("owner/private", False, r"401 Unauthorized\). The repository is private or gone.* set HF_TOKEN"),
        ("owner/gated", False, r"401 Unauthorized, as it is gated\). Accept its terms.* HF_TOKEN"),
        ("owner/gated", "right", r"403 Forbidden, as it is gated\). Accept its terms.* HF_TOKEN"),
        ("owner/private", "right", r"404 Not Found\). Check that HF_ENDPOINT has the repository"),
        ("owner/empty", False, r"it has no weights.bin"),
        ("owner/model", "expired”", r"Check HF_TOKEN for stray characters"),
    ],
)
def test_a_refusal_is_not_retried_and_has_its_own_advice(hub, finder, repository, token, said):
    hub.commit("owner/gated", {"weights.bin": WEIGHTS})
    hub.commit("owner/empty", {"README.md": b""})
    hub.gated.add("owner/gated")
    with pytest.raises(Unavailable, match=said) as refusal:
        finder(token=token).find_all([Need(repository, NEED.required)])
    assert not isinstance(refusal.value, TransientError)
    assert "expired" not in str(refusal.value)
    assert len(hub.requests) == len(set(hub.requests))


def test_the_token_goes_to_the_hub_alone(hub, finder):
    assert fetched(finder(token="right")) == WEIGHTS
    sent = {(request.step, request.authorization) for request in hub.requests}
    assert sent == {("list", "Bearer right"), ("head", "Bearer right"), ("body", None)}


def test_a_line_that_keeps_dropping_gets_there_and_repeats_no_byte(hub, finder):
    hub.faults["body"] += [cut_after(10_000)] * 9
    assert fetched(finder()) == WEIGHTS
    assert [each.range for each in hub.bodies()] == [None, *(f"bytes={n}0000-" for n in range(1, 10))]


def test_a_server_without_ranges_sends_the_file_anew(hub, finder):
    hub.serves_ranges = False
    hub.faults["body"].append(cut_after(10_000))
    assert fetched(finder()) == WEIGHTS
    assert len(hub.bodies()) == 2


def test_a_body_that_falls_silent_is_asked_for_again(hub, finder):
    hub.faults["body"].append(held_after(700, released := threading.Event()))
    assert fetched(finder(silence_seconds=0.5)) == WEIGHTS
    released.set()
    assert hub.bodies()[-1].range == "bytes=700-"


def test_a_slow_body_shows_its_bytes_and_a_stopped_download_is_resumed(hub, finder):
    def progress(*news):
        if news == ("downloading", 700, len(WEIGHTS)):
            raise Stopped

    hub.faults["body"].append(held_after(700, released := threading.Event()))
    with pytest.raises(Stopped):
        fetched(finder(watcher=Watcher(progress)))
    released.set()
    assert fetched(finder()) == WEIGHTS
    assert [each.range for each in hub.bodies()] == [None, "bytes=700-"]


def test_two_at_once_share_one_download_and_its_progress(hub, finder):
    hub.faults["body"].append(held_after(700, released := threading.Event()))
    seen = [threading.Event(), threading.Event()]
    watchers = [Watcher(lambda _, done, total, event=event: done == 700 and event.set()) for event in seen]
    with ThreadPoolExecutor() as pool:
        results = [pool.submit(fetched, finder(watcher=watcher)) for watcher in watchers]
        both_saw_it = all(event.wait(60) for event in seen)
        released.set()
    assert both_saw_it
    assert [each.result() for each in results] == [WEIGHTS] * 2
    assert len(hub.bodies()) == 1


def test_damage_on_the_way_or_on_the_disk_is_found_and_mended(hub, finder):
    hub.faults["body"].append(garbled)
    assert fetched(finder()) == WEIGHTS

    (found,) = finder().check_all([NEED])
    (found.folder / "weights.bin").write_bytes(WEIGHTS[:-1])
    with pytest.raises(Unavailable, match=r"owner/model is damaged, in weights\.bin"):
        finder().check_all([NEED])
    assert fetched(finder(), verify=True) == WEIGHTS


def test_after_a_damaged_arrival_new_bytes_still_count_but_endless_damage_ends(hub, finder):
    hub.faults["body"] += [garbled, *[cut_after(10_000)] * 9]
    assert fetched(finder()) == WEIGHTS
    hub.faults["body"] += [garbled] * (TRIES + 1)
    with pytest.raises(TransientError, match="arrived damaged"):
        fetched(finder("other"))
    assert len(hub.faults["body"]) == 1


def test_a_cache_without_links_says_that_it_cannot_be_checked(finder, tmp_path):
    notices = []
    fetched(finder())
    shutil.copytree(tmp_path / "cache", tmp_path / "copy")
    for cache in ("cache", "copy"):
        finder(cache, Watcher(notice=notices.append)).check_all([NEED])
    assert notices == ["The cache has weights.bin without links, and so without hashes to check it by."]


def test_only_the_files_that_are_named_come(hub, finder):
    others = {"llm/a.json": b"{}", "llm/deeper/b.json": b"{}", "run.py": b"", "empty": b""}
    hub.commit(NEED.repository, others)
    (found,) = finder().find_all([Need(NEED.repository, ("*.bin",), ("*/*.json", "empty", "absent"))])
    assert {path.name for path in found.folder.rglob("*") if path.is_file()} == {"weights.bin", "a.json", "empty"}


def test_the_cache_is_shared_with_the_hubs_own_tools(finder, tmp_path, revision):
    fetched(finder())
    path = hf_hub_download(NEED.repository, "weights.bin", cache_dir=tmp_path / "cache", local_files_only=True)
    assert revision in path
    scanned = scan_cache_dir(tmp_path / "cache")
    assert (scanned.size_on_disk, scanned.warnings) == (len(WEIGHTS), [])


def test_a_cache_that_cannot_be_written_is_named(finder, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Unavailable, match=r"cache cannot be written.*HF_HOME"):
        fetched(finder("file"))


def test_an_unreachable_hub_is_named_without_its_password(finder):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(TransientError, match=rf"from http://{host} .*refused.*HTTPS_PROXY") as failure:
            fetched(finder(endpoint=f"http://user:secret@{host}"))
    assert "secret" not in str(failure.value)


class Socks(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(256)
        self.request.sendall(b"\5\0")
        self.server.ports.add(port := int.from_bytes(self.request.recv(256)[-2:]))
        with socket.create_connection(("127.0.0.1", port)) as target:
            self.request.sendall(b"\5\0\0\1" + bytes(6))
            while data := (ready := select.select([self.request, target], [], [])[0][0]).recv(2**16):
                (target if ready is self.request else self.request).sendall(data)


def test_everything_goes_through_a_socks_proxy_and_hf_endpoint_though_the_hub_offers_xet(hub, tmp_path):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.ports, proxy.daemon_threads = set(), True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        variables = {
            "ALL_PROXY": f"socks5://127.0.0.1:{proxy.server_address[1]}",
            "HF_ENDPOINT": hub.endpoint,
            "HF_HOME": str(tmp_path),
            "VOXTUNE_HOME": os.environ["VOXTUNE_HOME"],
        }
        program = f"from voxtune_common.training.hub import Need, fetch; print(fetch({NEED!r}), end='')"
        folder = subprocess.check_output([sys.executable, "-c", program], env=variables, text=True)
        proxy.shutdown()
    assert (tmp_path / folder / "weights.bin").read_bytes() == WEIGHTS
    assert {f"http://127.0.0.1:{port}" for port in proxy.ports} == {hub.endpoint, hub.content_host}
