"""The public API, over real gRPC."""

import hashlib
import json
import os

import grpc
import psutil
import pytest
from google.protobuf import message_factory
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from tests.datasets.rig import wav
from tests.real_stack import wait_until
from tests.system.toy_jobs import toy_job
from voxtune import Client
from voxtune.connection import Connection
from voxtune.errors import InvalidInput, NotFound, Unauthenticated, WrongState
from voxtune.files import sha256_of
from voxtune.internal.v1 import work_pb2
from voxtune.v1 import datasets_pb2, hardware_pb2, jobs_pb2, models_pb2, storage_pb2, usage_pb2
from voxtune_orchestrator.api.uploading import PART_BYTES

PUBLIC = [
    method
    for module in (datasets_pb2, jobs_pb2, models_pb2, hardware_pb2, usage_pb2, storage_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]


def call_with_key(stack, method, key, **fields):
    connection = Connection(stack.record.address, key)
    request = message_factory.GetMessageClass(method.input_type)(**fields).SerializeToString()
    try:
        callable_ = connection.channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
        return list(connection.stream(callable_, iter([request])))
    finally:
        connection.close()


def test_every_service_is_its_own_process_with_health_and_reflection_on_loopback(stack):
    services = stack.services()
    assert services.keys() >= {"orchestrator", "hardware", "datasets", "funasr"}
    for name, process in services.items():
        (listening,) = [each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN]
        assert listening.ip.removeprefix("::ffff:") == "127.0.0.1"
        assert not any("libtorch" in each.path for each in process.memory_maps())
        if name == "gateway":
            continue
        with grpc.insecure_channel(f"127.0.0.1:{listening.port}") as channel:
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
            assert answer.status == health_pb2.HealthCheckResponse.SERVING
            offered = ProtoReflectionDescriptorDatabase(channel).get_services()
            assert any(each.startswith("voxtune.") for each in offered)
            assert ("voxtune.v1.JobService" in offered) == (name == "orchestrator")


def test_only_its_owner_can_read_the_token(stack):
    assert (stack.home / "run/stack.json").stat().st_mode & 0o777 == 0o600
    assert (stack.home / "run").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("method", PUBLIC, ids=lambda method: method.name)
def test_each_call_refuses_a_missing_or_wrong_key(stack, method):
    for key in (None, "wrong", stack.record.service_key):
        with pytest.raises(Unauthenticated, match="VOXTUNE_API_KEY"):
            call_with_key(stack, method, key)


def test_a_projects_key_does_not_open_the_internal_calls(stack):
    report = work_pb2.DESCRIPTOR.services_by_name["AttemptService"].methods_by_name["ReportAttempt"]
    with pytest.raises(Unauthenticated, match="service key"):
        call_with_key(stack, report, stack.record.token)


def test_a_project_sees_nothing_of_another(stack, babble, babble_folder, two_stage_job):
    ids = {"DatasetService": babble, "JobService": two_stage_job.id, "ModelService": two_stage_job.model_id}
    for method in (each for each in PUBLIC if each.containing_service.name in ids):
        if field := next(
            (f.name for f in method.input_type.fields if f.name in ("id", "job_id", "model", "dataset_id")), None
        ):
            edits = {"edits": [{"of_speaker": "", "dropped": True}]} if method.name == "EditDataset" else {}
            with pytest.raises(NotFound):
                call_with_key(stack, method, "other-key", **{field: ids[method.containing_service.name]}, **edits)

    with Client(stack.record.address, "other-key") as other:
        assert [*other.list_jobs(), *other.list_datasets(), *other.list_models()] == []
        with pytest.raises(NotFound):
            toy_job(other, babble, "regressor")
        with pytest.raises(NotFound):
            other.check_storage(babble)
        with pytest.raises(NotFound):
            other.free_storage(old_checkpoints=True, job_id=two_stage_job.id)
        assert other.storage_usage() == storage_pb2.StorageUsage()
        assert other.free_storage(caches=True, uploads=True, old_checkpoints=True).freed_bytes == 0
    dependents = PUBLIC[-1]
    assert call_with_key(stack, dependents, stack.record.token, id=babble)
    assert not call_with_key(stack, dependents, "other-key", id=babble)
    find, known = PUBLIC[0], [sha256_of(babble_folder / "0.wav")]
    assert not call_with_key(stack, find, stack.record.token, sha256=known)
    assert call_with_key(stack, find, "other-key", sha256=known)


def test_logs_are_json_with_job_and_request_ids_and_no_key(stack, two_stage_job):
    log = stack.log.read_text()
    entries = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    about_the_job = [entry for entry in entries if entry.get("job_id") == two_stage_job.id]
    assert {entry["service"] for entry in about_the_job} == {"orchestrator", "toy"}
    assert about_the_job[0]["request_id"]
    assert stack.record.token not in log
    assert stack.record.service_key not in log


def test_a_watch_replays_from_any_sequence_number(stack, two_stage_job):
    events = list(stack.client.watch_job(two_stage_job.id))
    assert [event.sequence for event in events] == list(range(1, two_stage_job.last_sequence + 1))
    assert events[-1].state.state == jobs_pb2.JOB_STATE_SUCCEEDED
    for after in (1, 7, len(events), len(events) + 5):
        assert list(stack.client.watch_job(two_stage_job.id, after)) == events[after:]


def test_each_stage_is_an_attempt_of_its_own_with_logs_and_samples(stack, two_stage_job, tmp_path):
    assert [
        (line.attempt, line.text.split()[-1]) for line in stack.client.job_logs(two_stage_job.id) if "runs" in line.text
    ] == [
        (1, "regressor."),
        (2, "gan."),
    ]
    files = stack.client.download_artifacts(two_stage_job.id, tmp_path, path_prefix="samples/gan/")
    assert [file.relative_to(tmp_path).as_posix() for file in files][:: len(files) - 1] == [
        "samples/gan/step-0/first.wav",
        "samples/gan/step-8/first.wav",
    ]


def test_a_model_can_be_downloaded_imported_run_and_deleted(stack, two_stage_job, babble_folder, tmp_path):
    client = stack.client
    client.download_model(two_stage_job.model_id, tmp_path)
    imported = client.import_model(tmp_path, name="again")
    card, *weights, page = imported.files
    assert (imported.trainer, weights) == ("toy", list(client.get_model(two_stage_job.model_id).files))
    assert (card.path, page.path) == ("README.md", "report.html")

    recording = babble_folder / "0.wav"
    assert sum(len(chunk.pcm) for chunk in client.convert(imported.id, recording)) == 2 * 8000
    with pytest.raises(InvalidInput, match=r"cannot transcribe\. Run it with `voxtune convert`"):
        list(client.transcribe(imported.id, recording))
    with pytest.raises(InvalidInput, match=r"0\.wav is not a model"):
        client.inspect_model(recording)

    client.delete_model(imported.id)
    wait_until(lambda: not (stack.home / "store/projects/default/models" / imported.id).exists())


def test_a_repeated_request_makes_one_job_and_pages_reach_them_all(stack, api, babble):
    made = [toy_job(stack.client, babble, "slow", request_id=name, steps=9999) for name in ("a", "b", "a", "c")]
    for job in reversed(made):
        stack.client.cancel_job(job.id)
    assert made[0].id == made[2].id

    request, paged = jobs_pb2.ListJobsRequest(page_size=2), []
    while True:
        page = api.call(api.jobs.ListJobs, request)
        paged += [job.id for job in page.jobs]
        if not (token := page.next_page_token):
            break
        request.page_token = token
    assert paged[:3] == [made[3].id, made[1].id, made[0].id]
    assert paged == [job.id for job in stack.client.list_jobs()]


def test_what_a_job_uses_cannot_be_deleted_and_deleting_frees_the_space(stack, tmp_path):
    client = stack.client
    (tmp_path / "only.wav").write_bytes(wav("to be deleted"))
    dataset = client.add_dataset(tmp_path)
    job = toy_job(client, dataset.id, "slow", steps=9999)
    with pytest.raises(WrongState, match=f"{job.id} is using"):
        client.delete_dataset(dataset.id)
    with pytest.raises(WrongState, match="has not ended"):
        client.delete_job(job.id)

    client.cancel_job(job.id)
    stack.finished(job.id)
    client.delete_dataset(dataset.id)
    with pytest.raises(WrongState, match="was deleted"):
        client.resume_job(job.id)
    client.delete_job(job.id)
    names = (job.id, dataset.id, sha256_of(tmp_path / "only.wav"))
    # Unlike rglob, os.walk survives a folder that is deleted under it.
    wait_until(lambda: not any(set(names) & {*folders, *files} for _, folders, files in os.walk(stack.home / "store")))


def test_a_cut_upload_goes_on_and_a_known_file_is_not_sent_again(stack, api, tmp_path):
    data = os.urandom(PART_BYTES + 3 * 2**20)
    (recording := tmp_path / "large.wav").write_bytes(data)
    first = datasets_pb2.UploadFileRequest(sha256=sha256_of(recording), size_bytes=len(data))
    most = [datasets_pb2.UploadFileRequest(data=data[at : at + 2**20]) for at in range(0, PART_BYTES + 2**20, 2**20)]
    with pytest.raises(InvalidInput, match="ended short"):
        api.call(api.datasets.UploadFile, iter([first, *most]))

    def bytes_sent():
        seen = []
        client = Client(stack.record.address, stack.record.token, on_progress=seen.append)
        with client, pytest.raises(InvalidInput, match="not a model"):
            client.inspect_model(recording)
        return max((progress.done for progress in seen if progress.activity == "uploading"), default=0)

    assert [bytes_sent(), bytes_sent()] == [2 * 2**20, 0]
    assert (stack.home / "store/projects/default/uploads" / first.sha256).read_bytes() == data


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"data": b"wrong"}, "do not have the stated SHA-256"),
        ({"data": b"right and more"}, "longer than"),
        ({"sha256": "../../elsewhere"}, "not a SHA-256"),
        ({"size_bytes": 2**40}, "size_bytes must be at most"),
    ],
)
def test_an_upload_that_is_not_what_it_says_is_refused(api, fields, message):
    stated = {"sha256": hashlib.sha256(b"right").hexdigest(), "size_bytes": 5}
    with pytest.raises(InvalidInput, match=message):
        api.call(api.datasets.UploadFile, iter([datasets_pb2.UploadFileRequest(**stated | fields)]))
    missing = api.call(api.datasets.FindMissingFiles, datasets_pb2.FindMissingFilesRequest(sha256=[stated["sha256"]]))
    assert missing.offsets == {stated["sha256"]: 0}


def test_parts_that_are_more_than_the_stated_size_are_refused(api):
    data = os.urandom(PART_BYTES + 2**20)

    def send(size_bytes):
        first = datasets_pb2.UploadFileRequest(sha256=hashlib.sha256(data).hexdigest(), size_bytes=size_bytes)
        parts = (data[at : at + 2**20] for at in range(0, min(size_bytes, len(data)), 2**20))
        api.call(api.datasets.UploadFile, iter([first, *(datasets_pb2.UploadFileRequest(data=each) for each in parts)]))

    for size_bytes, message in ((len(data) + 1, "ended short"), (PART_BYTES, "More than the stated")):
        with pytest.raises(InvalidInput, match=message):
            send(size_bytes)
    send(len(data))
