"""Callers that fall silent or stop reading, and a proxy that cuts what is quiet."""

import contextlib
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness.servers import free_port
from tests.datasets.rig import wav
from tests.real_stack import TOY_TRAINER, RealStack, wait_until
from tests.system.toy_jobs import toy_job
from tests.tools import tool
from voxtune import Client
from voxtune.connection import Connection
from voxtune.errors import Unavailable
from voxtune.files import sha256_of
from voxtune.rpc import bearer
from voxtune.v1.datasets_pb2 import UploadFileRequest
from voxtune.v1.jobs_pb2 import JOB_STATE_CANCELLED, JOB_STATE_RUNNING
from voxtune.v1.models_pb2 import ConvertRequest, DownloadModelRequest
from voxtune.v1.models_pb2_grpc import ModelServiceStub

pytestmark = pytest.mark.slow
IDLE_SECONDS = 15
PROXY_IDLE_SECONDS = 3
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {}
http {
    access_log off; client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server { listen %s http2; location / { grpc_pass %s; grpc_read_timeout %ds; } }
}
"""


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    variables = {
        "VOXTUNE_API_KEYS": '{"other": ["other-key"]}',
        "VOXTUNE_STREAM_IDLE_SECONDS": str(IDLE_SECONDS),
        "PYTHONPATH": str(TOY_TRAINER),
    }
    with RealStack(tmp_path_factory.mktemp("impatient"), only=(), **variables) as running:
        yield running


@pytest.fixture
def proxy(stack, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    (tmp_path / "nginx.conf").write_text(NGINX % (address, stack.record.address, PROXY_IDLE_SECONDS))
    with subprocess.Popen([tool("nginx"), "-p", tmp_path, "-e", "error.log", "-c", "nginx.conf"]) as nginx:
        try:
            wait_until((tmp_path / "nginx.pid").exists)
            yield address
        finally:
            nginx.terminate()


def test_silent_and_unread_calls_hold_up_nobody_and_are_ended(impatient, stack, two_stage_job, tmp_path):
    stack.client.download_model(two_stage_job.model_id, model := tmp_path / "model")
    (model / "ballast.bin").write_bytes(bytes(2**25))
    (long := tmp_path / "long.wav").write_bytes(wav("long", seconds=600))
    (short := tmp_path / "short.wav").write_bytes(wav("short"))
    address, token, ended = impatient.record.address, impatient.record.token, threading.Event()

    def silent_upload(number):
        yield UploadFileRequest(sha256=f"{number:064x}", size_bytes=2**30, data=bytes(2**20))
        ended.wait()

    with contextlib.ExitStack() as held:
        threads = held.enter_context(ThreadPoolExecutor(8))
        held.callback(ended.set)
        other, api = held.enter_context(Client(address, "other-key")), Connection(address, token)
        held.callback(api.close)
        own_id, others_id = impatient.client.import_model(model).id, other.import_model(model).id
        right = list(other.convert(others_id, short))
        next(impatient.client.convert(own_id, long))
        # Without this option gRPC would take in a whole answer that nobody reads.
        models = ModelServiceStub(held.enter_context(grpc.insecure_channel(address, [("grpc.http2.bdp_probe", 0)])))
        converting = ConvertRequest(model=own_id, audio_sha256=sha256_of(long))
        unread = [models.Convert(converting, metadata=bearer(token)) for _ in range(4)]
        unread.append(models.DownloadModel(DownloadModelRequest(id=own_id), metadata=bearer(token)))
        for stream in unread:
            next(stream)
        silent = [threads.submit(api.call, api.datasets.UploadFile, silent_upload(number)) for number in range(8)]

        assert list(other.convert(others_id, short)) == list(impatient.client.convert(own_id, short)) == right
        assert "The caller read nothing" not in impatient.log.read_text()
        for upload in silent:
            with pytest.raises(Unavailable, match=f"The caller sent nothing for {IDLE_SECONDS} s"):
                upload.result()
        wait_until(lambda: impatient.log.read_text().count("The caller read nothing") >= len(unread))


@pytest.mark.parametrize("heartbeat_seconds", [1, 0], ids=["with heartbeats", "without"])
def test_a_quiet_watch_outlives_the_idle_limit_of_nginx(stack, babble, proxy, tmp_path, monkeypatch, heartbeat_seconds):
    monkeypatch.setenv("VOXTUNE_HEARTBEAT_SECONDS", str(heartbeat_seconds))
    holding, quiet = (toy_job(stack.client, babble, "slow", steps=9999) for _ in range(2))
    wait_until(lambda: stack.client.get_job(holding.id).state == JOB_STATE_RUNNING)
    with Client(proxy, stack.record.token) as client, ThreadPoolExecutor() as threads:
        watching = threads.submit(list, client.watch_job(quiet.id))
        time.sleep(3 * PROXY_IDLE_SECONDS)
        for job in (quiet, holding):
            stack.client.cancel_job(job.id)
        assert watching.result() == list(stack.client.watch_job(quiet.id))

    assert watching.result()[-1].state.state == JOB_STATE_CANCELLED
    assert ("upstream timed out" in (tmp_path / "error.log").read_text()) == (not heartbeat_seconds)
