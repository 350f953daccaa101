"""Shares, quotas, keys, usage and webhooks, on a stack that has them all."""

import base64
import json
import os
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from tests.real_stack import TOY_TRAINER, RealStack, wait_until
from tests.system.toy_jobs import toy_job
from voxtune import Client
from voxtune.errors import NotFound, OverQuota, Unauthenticated, Unavailable
from voxtune.v1.datasets_pb2 import DatasetFilter
from voxtune.v1.jobs_pb2 import JOB_STATE_QUEUED, JOB_STATE_RUNNING, JOB_STATE_SUCCEEDED, JobFilter
from voxtune.v1.models_pb2 import ModelFilter

pytestmark = pytest.mark.slow

SECRET = base64.b64encode(bytes(range(32))).decode()
PROJECTS = {
    "*": {"share": 1},
    "small": {"max_queued_jobs": 1, "max_devices": 1, "max_stored_gib": 0.02, "max_inference_calls": 0},
}
KEYS = {project: [{"key": f"{project}-key", "name": "ci"}] for project in ("busy", "modest", "small", "hooked")}
ENDLESS = {"steps": 10**6}


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        event = Webhook(SECRET).verify(self.rfile.read(int(self.headers["content-length"])), dict(self.headers))
        (self.server.accepted if (is_up := self.server.is_up) else self.server.refused)[self.headers["webhook-id"]] = (
            event
        )
        self.send_response(204 if is_up else 503)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.accepted, server.refused, server.is_up = {}, {}, True
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def stack(tmp_path_factory, receiver):
    home = tmp_path_factory.mktemp("teams")
    (home / "keys.json").write_text(json.dumps(KEYS))
    hook = {"url": f"http://127.0.0.1:{receiver.server_port}/", "secret": SECRET, "projects": ["hooked"]}
    variables = {
        "VOXTUNE_API_KEYS_FILE": str(home / "keys.json"),
        "VOXTUNE_PROJECTS": json.dumps(PROJECTS),
        "VOXTUNE_WEBHOOKS": json.dumps({"ours": hook}),
        "NO_PROXY": "127.0.0.1",
        "PYTHONPATH": str(TOY_TRAINER),
    }
    with RealStack(home, only=(), **variables) as running:
        yield running


def member(stack, project):
    return Client(stack.record.address, f"{project}-key")


def ended(client, job):
    return [*client.watch_job(job.id), client.get_job(job.id)][-1]


def running(client, dataset):
    job = toy_job(client, dataset, "slow", **ENDLESS)
    wait_until(lambda: client.get_job(job.id).state == JOB_STATE_RUNNING)
    return job


def test_each_quota_is_named_when_it_holds_something_back(stack, babble_folder, tmp_path):
    with member(stack, "small") as client:
        dataset = client.dataset_for(babble_folder).id
        first, second = running(client, dataset), toy_job(client, dataset, "regressor", steps=2)
        wait_until(lambda: "max_devices" in client.get_job(second.id).waiting_for)
        with pytest.raises(OverQuota, match="max_queued_jobs"):
            toy_job(client, dataset, "regressor", steps=3)
        client.cancel_job(first.id)
        model_id = ended(client, second).model_id
        with pytest.raises(OverQuota, match="max_inference_calls"):
            list(client.convert(model_id, babble_folder / "0.wav"))
        (tmp_path / "large.wav").write_bytes(os.urandom(25 * 2**20))
        with pytest.raises(OverQuota, match="max_stored_gib"):
            client.add_dataset(tmp_path)
        assert client.usage().quotas["max_queued_jobs"] == 1


def test_keys_change_without_a_restart_and_a_broken_file_changes_none(stack):
    def refusal(project):
        try:
            with member(stack, project) as client:
                return list(client.list_jobs()) and ""
        except Unauthenticated as error:
            return str(error)

    past, path = (datetime.now(UTC) - timedelta(seconds=1)).isoformat(), stack.home / "keys.json"
    assert "missing or wrong" in refusal("new")
    path.write_text(json.dumps(KEYS | {"new": ["new-key", {"key": "old-key", "expires": past}]}), encoding="utf-8-sig")
    wait_until(lambda: not refusal("new"))
    assert "has expired" in refusal("old")
    path.write_text('{"new": ["new-key"')
    wait_until(lambda: refusal("new") or "the keys stay as they were" in stack.log.read_text())
    assert not refusal("new")
    path.write_text(json.dumps(KEYS))
    wait_until(lambda: refusal("new"))
    assert "new-key" not in stack.log.read_text()


def test_no_webhook_is_lost_while_the_receiver_is_down_and_the_orchestrator_is_killed(stack, receiver, babble_folder):
    receiver.is_up = False
    with member(stack, "hooked") as client:
        dataset = client.dataset_for(babble_folder).id
        job = ended(client, toy_job(client, dataset, "regressor", steps=2))
        wait_until(lambda: len(receiver.refused) == 2)
        stack.services()["orchestrator"].kill()
        receiver.is_up = True
        wait_until(lambda: len(receiver.accepted) == 2)
        wait_until(lambda: answers(client))
    assert receiver.accepted == receiver.refused
    told = {event["type"]: event["data"] for event in receiver.accepted.values()}
    assert (told["dataset.ready"]["id"], told["job.succeeded"]["model_id"]) == (dataset, job.model_id)


def answers(client):
    try:
        return client.list_devices().workers
    except Unavailable:
        return False


def test_use_is_recorded_beyond_a_jobs_deletion_and_each_change_is_logged(stack, babble_folder):
    client, began = stack.client, datetime.now(UTC)
    dataset = client.dataset_for(babble_folder).id
    job = ended(client, toy_job(client, dataset, "regressor", steps=2))
    assert 0 < job.device_seconds <= (job.end_time.ToDatetime() - job.start_time.ToDatetime()).total_seconds() + 0.01
    stack.run("jobs", "rename", job.id, "50% Größe")
    client.update_model(job.model_id, labels={"stage": "live"})
    client.update_dataset(dataset, name="Babble", labels={"a": "b"})
    client.update_dataset(dataset, remove_labels=["a"])
    for wanted, found in (({"name": "% GRÖ"}, [job.id]), ({"name": "5_%"}, []), ({"trainer": "f5"}, [])):
        assert [each.id for each in client.list_jobs(JobFilter(states=[JOB_STATE_SUCCEEDED], **wanted))] == found
    assert [each.id for each in client.list_models(ModelFilter(trainer="toy", labels={"stage": "live"}))] == [
        job.model_id
    ]
    assert [
        len(list(client.list_datasets(DatasetFilter(**each)))) for each in ({"name": "babb"}, {"labels": {"a": "b"}})
    ] == [1, 0]

    client.delete_job(job.id)
    with pytest.raises(NotFound):
        client.update_job(job.id, name="gone")
    assert stack.json("usage", "--by", "month")["device_seconds"] == pytest.approx(job.device_seconds)
    assert [record.id for record in client.list_usage_records(start=began)] == [job.id]
    assert client.usage(end=began).device_seconds == 0
    entries = [json.loads(line) for line in stack.log.read_text().splitlines() if "change made" in line]
    changes = [
        (each["method"], each["project"], bool(each["key_name"])) for each in entries if each.get("subject") == job.id
    ]
    assert changes == [(method, "default", True) for method in ("CreateJob", "UpdateJob", "DeleteJob")]


def test_with_a_thousand_jobs_of_one_project_queued_anothers_gets_the_next_device(stack, babble_folder):
    with member(stack, "busy") as busy, member(stack, "modest") as modest:
        datasets = [each.dataset_for(babble_folder).id for each in (busy, modest)]
        first = running(busy, datasets[0])
        for _ in range(1000):
            toy_job(busy, datasets[0], "slow", priority=100, **ENDLESS)
        later, sooner = (toy_job(modest, datasets[1], "slow", priority=n, **ENDLESS) for n in (-2, -1))
        wait_until(lambda: modest.get_job(sooner.id).waiting_for)
        busy.cancel_job(first.id)
        wait_until(lambda: modest.get_job(sooner.id).state == JOB_STATE_RUNNING)
        assert modest.get_job(later.id).state == JOB_STATE_QUEUED
        assert len(list(busy.list_jobs(JobFilter(states=[JOB_STATE_QUEUED])))) == 1000
