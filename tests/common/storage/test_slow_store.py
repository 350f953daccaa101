"""A real S3 server behind a bad network. The limits are shortened, so that seconds stand for minutes."""

import random
import subprocess
import sys
from datetime import timedelta

import pytest

from harness.slow_link import SlowLink
from voxtune_common.storage.store import Store
from voxtune_common.transient import TransientError

pytestmark = pytest.mark.slow
CONTENT = random.Random(0).randbytes(2**21)


@pytest.fixture
def link(s3):
    with SlowLink(s3.endpoint.removeprefix("http://")) as running:
        yield running


@pytest.fixture
def store(s3, link):
    retries = {"max_retries": 0, "retry_timeout": timedelta(0)}
    options = s3.options | {"endpoint": f"http://{link.address}", "retry_config": retries}
    return Store(s3.new_store()["VOXTUNE_STORE_URL"], idle_seconds=2, **options)


def test_a_write_and_a_read_may_each_outlast_the_idle_limit(store, link):
    link.bytes_per_second = len(CONTENT) / 3
    stored = store.put("a", CONTENT)
    before = link.connections

    assert store.read(stored) == CONTENT
    assert link.connections <= before + 1


@pytest.mark.parametrize("fault", ["cut_after_bytes", "stall_after_bytes"])
def test_a_read_goes_on_where_it_was_cut_or_stalled(store, link, fault):
    stored = store.put("a", CONTENT)
    setattr(link, fault, len(CONTENT) * 0.6)

    assert store.read(stored) == CONTENT
    assert link.bytes_back < len(CONTENT) * 1.1


def test_a_range_goes_on_where_it_was_cut(store, link):
    store.put("a", CONTENT)
    link.cut_after_bytes = 200_000

    assert store.get_range("a", 7, 10**6) == CONTENT[7 : 7 + 10**6]


def test_a_silent_store_is_given_up(store, link):
    store.put("a", CONTENT)
    link.stall_after_bytes = 0

    with pytest.raises(TransientError, match="Check that it is up"):
        store.get("a")


def test_a_read_never_goes_on_in_an_object_that_replaced_its_own(store, link):
    store.put("a", CONTENT)
    link.cut_after_bytes = len(CONTENT) * 0.75
    chunks = store.chunks("a")
    next(chunks)
    store.put("a", CONTENT[::-1])

    with pytest.raises(TransientError):
        list(chunks)


def test_the_connection_is_still_set_up_by_variables(s3, monkeypatch):
    for name, value in (variables := s3.new_store()).items():
        monkeypatch.setenv(name, value)
    store = Store(variables["VOXTUNE_STORE_URL"])

    assert store.read(store.put("a", b"over plain HTTP")) == b"over plain HTTP"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_socks_proxy_that_is_set_for_the_hub_is_left_out(s3, link, host):
    variables = s3.new_store() | {"AWS_ENDPOINT": s3.endpoint.replace("127.0.0.1", host)}
    url, proxy = variables["VOXTUNE_STORE_URL"], {"ALL_PROXY": f"socks5://{link.address}"}
    program = f"from voxtune_common.storage.store import Store; Store({url!r}).put('a', b'1')"
    subprocess.run([sys.executable, "-c", program], env=variables | proxy, check=True)
    assert Store(url, **s3.options).get("a") == b"1"
    assert not link.connections
