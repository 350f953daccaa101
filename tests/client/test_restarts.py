"""Which calls ride out a restart of the server, over gRPC on loopback."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from voxtune import Client
from voxtune.errors import Unavailable, VoxtuneError
from voxtune.v1 import datasets_pb2, datasets_pb2_grpc, jobs_pb2, jobs_pb2_grpc, models_pb2, models_pb2_grpc

OUTAGE_SECONDS = 1


class RestartableServer(
    jobs_pb2_grpc.JobServiceServicer,
    datasets_pb2_grpc.DatasetServiceServicer,
    models_pb2_grpc.ModelServiceServicer,
):
    """Until it has been restarted, its watches hang after their first message."""

    def __init__(self):
        self.address, self.watched_after = "127.0.0.1:0", []
        self._restarted, self._timer = False, None
        self._start()

    def _start(self):
        self._grpc = grpc.server(ThreadPoolExecutor(2))
        jobs_pb2_grpc.add_JobServiceServicer_to_server(self, self._grpc)
        datasets_pb2_grpc.add_DatasetServiceServicer_to_server(self, self._grpc)
        models_pb2_grpc.add_ModelServiceServicer_to_server(self, self._grpc)
        self.address = f"127.0.0.1:{self._grpc.add_insecure_port(self.address)}"
        self._grpc.start()

    def restart(self):
        """Returns when it is down, and comes back on the same port a little later."""
        self.stop()
        self._restarted, self._timer = True, threading.Timer(OUTAGE_SECONDS, self._start)
        self._timer.start()

    def stop(self):
        if self._timer:
            self._timer.cancel()
            self._timer.join()
        self._grpc.stop(None).wait()

    def GetJob(self, request, context):
        return jobs_pb2.Job(id=request.id)

    def CancelJob(self, request, context):
        return jobs_pb2.Job(id=request.id)

    def ListJobs(self, request, context):
        return jobs_pb2.ListJobsResponse()

    def GetDataset(self, request, context):
        return datasets_pb2.Dataset(id=request.id)

    def GetModel(self, request, context):
        if not request.id:
            context.abort(grpc.StatusCode.INTERNAL, "broken")
        return models_pb2.Model(id=request.id)

    def WatchJob(self, request, context):
        self.watched_after.append(request.after_sequence)
        for sequence in range(request.after_sequence + 1, 4):
            yield jobs_pb2.JobEvent(sequence=sequence)
            self._hang_until_restarted(context)

    def WatchDataset(self, request, context):
        if not self._restarted:
            yield datasets_pb2.Dataset(id=request.id, progress={"activity": "reading recordings"})
        self._hang_until_restarted(context)
        yield datasets_pb2.Dataset(id=request.id, clip_count=7)

    def _hang_until_restarted(self, context):
        ended = threading.Event()
        if not self._restarted and context.add_callback(ended.set):
            ended.wait()


@pytest.fixture
def server():
    running = RestartableServer()
    yield running
    running.stop()


@pytest.fixture
def client(server):
    with Client(server.address, tls_ca="") as connected:
        yield connected


@pytest.mark.parametrize("get", [Client.get_job, Client.get_dataset, Client.get_model])
def test_a_get_waits_for_a_server_that_has_answered_before(server, client, get):
    assert list(client.list_jobs()) == []
    server.restart()

    assert get(client, "the-id").id == "the-id"


def test_a_get_does_not_wait_for_a_server_that_never_answered(server, client):
    server.restart()

    with pytest.raises(Unavailable, match=f"No Voxtune server answers at {server.address}"):
        client.get_job("job-1")


def test_a_get_that_fails_for_another_reason_is_not_repeated(client):
    client.get_job("job-1")

    with pytest.raises(VoxtuneError, match="INTERNAL: broken"):
        client.get_model("")


@pytest.mark.parametrize(
    "call",
    [
        lambda client: client.cancel_job("job-1"),
        lambda client: list(client.list_jobs()),
        lambda client: list(client.watch_job("job-1")),
    ],
    ids=["a change", "a list", "a watch that has not begun"],
)
def test_other_calls_fail_while_the_server_is_down(server, client, call):
    client.get_job("job-1")
    server.restart()

    with pytest.raises(Unavailable):
        call(client)


def test_a_watch_goes_on_after_its_last_event(server, client):
    events = client.watch_job("job-1")
    assert next(events).sequence == 1
    server.restart()

    assert [event.sequence for event in events] == [2, 3]
    assert server.watched_after == [0, 1]


def test_waiting_for_a_dataset_goes_on(server):
    with Client(server.address, tls_ca="", on_progress=lambda _: server.restart()) as client:
        assert client.wait_for_dataset("ds-1").clip_count == 7
