"""Models as zip files, and on a hub on loopback."""

import base64
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import ModelCard

from tests.real_stack import run_voxtune, wait_until
from tests.system.toy_voices import reader_folder
from voxtune.errors import InvalidInput


class Hub(BaseHTTPRequestHandler):
    """Takes a repository and its commit, with every file inline."""

    def do_GET(self):
        tree = [{"type": "file", "path": path, "size": 1, "oid": "1"} for path in self.server.files]
        self._answer(200, tree if "/tree/" in self.path else {"id": "ann/voice", "private": self.server.private})

    def do_HEAD(self):
        self.send_response(200 if self.path.rpartition("/")[2] in self.server.files else 404)
        for name, value in {"x-error-code": "EntryNotFound", "etag": "1", "content-length": "0"}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers["content-length"]))
        if self.headers["authorization"] != "Bearer right":
            self._answer(401, {"error": "Invalid credentials"})
        elif self.path.endswith("/repos/create"):
            asked = json.loads(body)
            hub.private = (
                asked.get("private", asked.get("visibility") == "private") if hub.private is None else hub.private
            )
            self._answer(200, {"url": f"http://127.0.0.1:{hub.server_port}/ann/voice"})
        elif "/preupload/" in self.path:
            files = [each | {"uploadMode": "regular", "shouldIgnore": False} for each in json.loads(body)["files"]]
            self._answer(200, {"files": files})
        else:
            files = [line["value"] for line in map(json.loads, body.splitlines()) if line.get("key") == "file"]
            for line in (line for line in map(json.loads, body.splitlines()) if line.get("key") == "deletedFile"):
                del hub.files[line["value"]["path"]]
            hub.files |= {file["path"]: base64.b64decode(file["content"]) for file in files}
            self._answer(200, {"commitUrl": f"http://127.0.0.1:{hub.server_port}/ann/voice/commit/1", "commitOid": "1"})

    def _answer(self, status, content):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.private = {}, None
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_a_zip_has_no_recordings_unless_asked_and_imports_again(stack, two_stage_job, tmp_path):
    model = stack.client.get_model(two_stage_job.model_id)
    stack.run("models", "download", model.id, tmp_path / "voice.zip")
    shared = members((tmp_path / "voice.zip").read_bytes())
    assert shared.keys() == {"README.md", *(file.path for file in model.files)}
    whole = stack.client.download_model_zip(model.id, tmp_path / "whole.zip", with_report=True)
    again = stack.json("models", "import", whole, "--name", "from a zip")
    assert {file["path"] for file in again["files"]} == {*shared, "report.html"}
    with stack.http() as http:
        for each in (model.id, again["id"]):
            assert members(http.get(f"/files/models/{each}.zip").content) == shared
        assert "report.html" in members(http.get(f"/files/models/{model.id}.zip?report=true").content)


def test_a_zip_as_people_pack_it_is_the_model_within(stack, tmp_path):
    weights = (reader_folder(tmp_path / "m") / "reader.toy").read_bytes()
    packed = {
        "我的 voice/v2/": "",
        "我的 voice\\v2\\reader.toy": weights,
        "__MACOSX/._reader.toy": "x",
        "cover.png": "x",
    }
    archive = zipped(tmp_path / "Voice (RVC v2).ZIP", packed)
    assert stack.client.inspect_model(archive).files == stack.client.inspect_model(tmp_path / "m").files
    assert stack.json("models", "import", archive)["name"] == "Voice (RVC v2)"


def test_the_training_data_in_an_imported_folder_is_not_shared(stack, tmp_path):
    (folder := reader_folder(tmp_path / "logs")).joinpath("sliced_audios").mkdir()
    features = ("sliced_audios/0_0.wav", "sliced_audios/0_0.spec.pt", "sliced_audios/0_0.wav.pt", "raw.arrow")
    texts = ("report.html.bak", "train.list", "filelist.txt", "events.out.tfevents.1.host")
    for name in (*features, *texts, "dataset.zip", "dataset2.tar.gz", "reference.wav"):
        (folder / name).write_text(name)
    done = stack.run("models", "download", stack.client.import_model(folder).id, tmp_path / "shared.zip")
    assert members((tmp_path / "shared.zip").read_bytes()).keys() == {"reader.toy", "reference.wav"}
    assert "dataset.zip and 9 more" in done.stderr


@pytest.mark.parametrize(
    ("files", "cause"),
    [({"../reader.toy": "x"}, "outside"), ({}, "empty"), ({"notes.txt": "x"}, "not a model"), (None, "damaged")],
)
def test_a_bad_zip_is_refused_and_leaves_nothing(stack, tmp_path, files, cause):
    before, path = set(stack.home.glob("store/projects/default/models/*/*")), zipped(tmp_path / "a.zip", files or {})
    if files is None:
        path.write_bytes(b"half a download")
    with pytest.raises(InvalidInput, match=cause):
        stack.client.import_model(path)
    wait_until(lambda: set(stack.home.glob("store/projects/default/models/*/*")) <= before)


def test_a_push_is_private_has_the_hubs_metadata_and_no_report(stack, two_stage_job, hub, tmp_path):
    def push(token, *flags):
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_TOKEN": token, "HF_HOME": str(tmp_path)}
        variables |= {"HF_HUB_DISABLE_XET": "1", "NO_PROXY": "127.0.0.1"}
        arguments = ["models", "push", two_stage_job.model_id, "ann/voice", *flags]
        return run_voxtune(arguments, stack.environment | variables, check=False)

    assert "Invalid credentials" in push("wrong").stderr
    assert push("right", "--with-report").stdout.strip().endswith("/ann/voice")
    assert "history still has it" in push("right").stderr
    files = {file.path for file in stack.client.get_model(two_stage_job.model_id).files}
    assert (hub.private, hub.files.keys()) == (True, {"README.md", *files})
    assert ModelCard(hub.files["README.md"].decode()).data.to_dict() == {"license": "mit", "tags": ["voxtune", "toy"]}
    hub.private, hub.files = False, {}
    assert "--public" in push("right").stderr
    assert not hub.files
