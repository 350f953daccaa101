"""The gateway's calls and files, against the shared stack."""

import base64
import hashlib
import io
import json
import random
import socket
import struct
import tarfile

import openapi_spec_validator
import pytest
from google.protobuf import json_format
from google.rpc.error_details_pb2 import ErrorInfo

from tests.real_stack import wait_until
from voxtune.v1.jobs_pb2 import GetJobRequest, Job
from voxtune_gateway.upstream import METHODS

GET_JOB, WATCH_JOB = METHODS["GetJob"].path, METHODS["WatchJob"].path
READING = {"WatchDataset", "DownloadClip", "ExportDataset", "RecommendSettings", "Diagnose", "PlanJob", "WatchJob"}
READING |= {"ReadJobLogs", "DownloadReport", "DownloadArtifacts", "DownloadModel", "CheckStorage"}
READING |= {name for name in METHODS if name.startswith(("Get", "List"))}
INFERENCE = {
    "Synthesize",
    "Narrate",
    "Convert",
    "Transcribe",
    "FindMissingFiles",
    "UploadFile",
    "ListBases",
    "ListModels",
    "GetModel",
}


@pytest.fixture
def http(stack):
    with stack.http() as client:
        yield client


@pytest.fixture(scope="module")
def downloads(stack, babble, two_stage_job):
    model, clip = stack.client.get_model(two_stage_job.model_id), next(stack.client.list_clips(babble))
    return [
        f"/files/models/{model.id}/{model.files[-1].path}",
        f"/files/models/{model.id}/README.md",
        f"/files/datasets/{babble}/clips/{clip.id}",
        f"/files/jobs/{two_stage_job.id}/report.html",
        f"/files/models/{model.id}.tar",
        f"/files/datasets/{babble}.tar",
        f"/files/jobs/{two_stage_job.id}/artifacts.tar",
    ]


def test_a_call_gives_the_same_job_as_json_as_protobuf_and_by_grpc_web(http, stack, two_stage_job):
    job, request = stack.client.get_job(two_stage_job.id), GetJobRequest(id=two_stage_job.id).SerializeToString()
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        body, kind = json.dumps({"id": job.id}).encode(encoding), {"content-type": "application/json"}
        assert json_format.Parse(http.post(GET_JOB, content=body, headers=kind).text, Job()) == job
    assert (
        Job.FromString(http.post(GET_JOB, content=request, headers={"content-type": "application/proto"}).content)
        == job
    )
    framed = struct.pack(">BI", 0, len(request)) + request
    answer = http.post(GET_JOB, content=framed, headers={"content-type": "application/grpc-web+proto"}).content
    assert Job.FromString(answer[5 : 5 + struct.unpack(">I", answer[1:5])[0]]) == job


def test_a_stream_is_lines_of_json_and_its_refusal_a_status(http, two_stage_job):
    events = [json.loads(line) for line in http.post(WATCH_JOB, json={"id": two_stage_job.id}).text.splitlines()]
    assert [int(event["sequence"]) for event in events] == list(range(1, two_stage_job.last_sequence + 1))
    for path in (WATCH_JOB, GET_JOB):
        refused = http.post(path, json={"id": "job-none"})
        info = ErrorInfo.FromString(base64.b64decode(refused.json()["details"][0]["value"] + "=="))
        assert (refused.status_code, refused.json()["code"], info.reason) == (
            404,
            "not_found",
            "ERROR_REASON_NOT_FOUND",
        )


@pytest.mark.parametrize("path", [GET_JOB, WATCH_JOB, METHODS["CreateDataset"].path])
@pytest.mark.parametrize(
    ("body", "cause"), [(b'{"idd": 1}', "idd"), (b"{", "Expecting"), (b"[1]", "an object"), (b"\xff{", "decode")]
)
def test_a_mistyped_body_is_refused_with_its_cause(http, path, body, cause):
    refused = http.post(path, content=body, headers={"content-type": "application/json"})
    assert refused.status_code == 400
    assert cause in refused.json()["message"]


def test_bodies_past_their_limits_are_refused(http):
    assert "Content-Type" in http.post(GET_JOB, content=b"{}").json()["message"]
    for path in (GET_JOB, WATCH_JOB):
        assert http.post(path, json={"id": "x" * 2**23}).status_code in (413, 429)
    for path in ("/files/uploads", "/v1/audio/speech"):
        for body in (bytes(17 * 2**20), iter([bytes(2**20)] * 17)):
            assert http.post(path, content=body).status_code == 413


@pytest.mark.parametrize("name", METHODS)
def test_each_call_is_open_to_just_its_scopes(stack, name):
    # A caller without the right is refused before the request is read, and one with it fails on this or is answered.
    request = {"dryRun": True} if name == "FreeStorage" else {}
    for key, opens in (("all", True), ("read", name in READING), ("inference", name in INFERENCE)):
        if name != "Diagnose" or not opens:
            with stack.http(f"{key}-key") as http:
                status = http.post(METHODS[name].path, json=request).status_code
            assert status in ((200, 400, 404) if opens else (403,)), key
    for key in ("", "wrong", stack.record.service_key):
        with stack.http(key) as http:
            assert http.post(METHODS[name].path, json=request).status_code == 401


def test_a_project_sees_nothing_of_another(stack, http, babble, two_stage_job, downloads):
    ids = {"DatasetService": babble, "JobService": two_stage_job.id, "ModelService": two_stage_job.model_id}
    with stack.http("other-key") as other, stack.http("") as nobody:
        for method in METHODS.values():
            service, fields = method.descriptor.containing_service.name, method.descriptor.input_type.fields_by_name
            field = next((each for each in ("id", "job_id", "model", "dataset_id") if each in fields), None)
            if field and service in ids:
                edits = {"edits": [{"ofSpeaker": "", "dropped": True}]} if "edits" in fields else {}
                assert other.post(method.path, json={field: ids[service], **edits}).status_code == 404, method.path
        for path in (*downloads, f"/v1/models/{two_stage_job.model_id}"):
            assert [each.get(path).status_code for each in (http, other, nobody)] == [200, 404, 401], path
        assert two_stage_job.model_id not in other.get("/v1/models").text
        sha256 = http.post("/files/uploads", content=b"only ours").json()["sha256"]
        assert [each.get(f"/files/uploads/{sha256}").json()["complete"] for each in (http, other)] == [True, False]


def test_a_cut_upload_goes_on_where_it_ended(http, stack):
    data = random.Random(1).randbytes(20 * 2**20)
    path = f"/files/uploads/{hashlib.sha256(data).hexdigest()}"
    with socket.create_connection((http.base_url.host, http.base_url.port)) as line:
        head = f"PUT {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {stack.record.token}"
        line.sendall(f"{head}\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data[: 17 * 2**20])
        wait_until(lambda: http.get(path).json()["offset"])
    offset = http.get(path).json()["offset"]
    assert http.put(path, params={"offset": offset}, content=data[offset:]).json()["sizeBytes"] == str(len(data))
    assert http.get(path).json() == {"complete": True}
    assert "SHA-256" in http.put(f"/files/uploads/{'0' * 64}", content=b"other bytes").json()["message"]
    with stack.http("read-key") as reader:
        assert {reader.put(path, content=data[: 2**22]).status_code for _ in range(5)} == {403}


def test_a_download_has_ranges_and_is_never_a_page(http, downloads):
    for path in downloads[:4]:
        whole = http.get(path)
        assert whole.headers["etag"] == f'"{hashlib.sha256(whole.content).hexdigest()}"'
        assert whole.headers["content-disposition"].startswith("attachment")
        for asked, part in (("3-9", slice(3, 10)), ("40-", slice(40, None)), ("-7", slice(-7, None))):
            answer = http.get(path, headers={"range": f"bytes={asked}"})
            assert (answer.status_code, answer.content) == (206, whole.content[part])
        assert http.get(path, headers={"range": "bytes=3-", "if-range": '"older"'}).content == whole.content
        assert http.get(path, headers={"range": f"bytes={len(whole.content)}-"}).status_code == 416
    assert http.get(downloads[0] + "x").status_code == 404


def test_an_archive_holds_what_the_client_downloads(http, stack, babble, tmp_path):
    with tarfile.open(fileobj=io.BytesIO(http.get(f"/files/datasets/{babble}.tar").content)) as archive:
        archived = {member.name: archive.extractfile(member).read() for member in archive}
    exported = stack.client.export_dataset(babble, tmp_path)
    assert archived == {path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in exported}


def test_only_a_named_origin_may_call_from_a_page(http):
    def allowed(origin):
        asking = {
            "origin": origin,
            "access-control-request-method": "POST",
            "access-control-request-headers": "authorization",
        }
        return http.options(GET_JOB, headers=asking).headers.get("access-control-allow-origin")

    assert (allowed("https://app.example.com"), allowed("https://example.org")) == ("https://app.example.com", None)


def test_the_description_is_valid_and_has_every_call(http):
    description = http.get("/openapi.json").json()
    openapi_spec_validator.validate(description)
    assert description["paths"].keys() > {method.path for method in METHODS.values()}
