"""The examples in other languages, against the chart's services. Each has a project, so each uploads everything."""

import hashlib
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.deploy.chart import CHECKOUT
from tests.tools import tool
from voxtune.v1.jobs_pb2 import JOB_STATE_SUCCEEDED

pytestmark = pytest.mark.slow

EXAMPLES = CHECKOUT / "examples"
PROTOS = {"VOXTUNE_PROTOS": str(CHECKOUT / "proto")}
DEBIANS_GO_SOURCES = Path("/usr/share/gocode")
CLIPS = 8


def run(command, folder, check=True, **variables):
    done = subprocess.run(command, cwd=folder, env=os.environ | PROTOS | variables, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def go(folder):
    # Only to skip where Debian's packages are absent.
    tool("protoc-gen-go-grpc")
    source = shutil.copytree(EXAMPLES / "go", folder / "src/example.com/voxtune-example")
    run(["./generate.sh"], source)
    run([tool("go"), "build", "-o", "example"], source, GO111MODULE="off", GOPATH=f"{folder}:{DEBIANS_GO_SOURCES}")
    return [source / "example"]


def node(folder, name="node"):
    source = shutil.copytree(EXAMPLES / name, folder / name, ignore=shutil.ignore_patterns("node_modules"))
    run([tool("npm"), "install", "--no-audit", "--no-fund", "--ignore-scripts"], source)
    run([tool("npm"), "run", "--if-present", "generate"], source)
    return [tool("node"), source / "train.mjs"]


def connect(folder):
    return node(folder, "connect")


def curl(_):
    tool("jq")
    return [EXAMPLES / "curl/train.sh"]


def grpcurl(_):
    tool("jq")
    return ["env", f"PATH={Path(tool('grpcurl')).parent}:{os.environ['PATH']}", EXAMPLES / "grpcurl/train.sh"]


@pytest.fixture(scope="module", params=[go, node, grpcurl, connect, curl], ids=lambda prepare: prepare.__name__)
def example(request, tmp_path_factory):
    """Its project and its command."""
    return request.param.__name__, request.param(tmp_path_factory.mktemp("example"))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Recordings with awkward names, beside an empty file and one that is larger than a message."""
    folder = tmp_path_factory.mktemp("data") / "my recordings"
    (folder / "día 1").mkdir(parents=True)
    for number, recording in enumerate(sorted((EXAMPLES / "pharmacy/train").glob("*.opus"))[:CLIPS]):
        stem = folder / "día 1" / f'-take "{number}" $HOME'
        shutil.copy(recording, f"{stem}.opus")
        Path(f"{stem}.txt").write_text("the same words in every file")
    (folder / "empty.bin").touch()
    (folder / "large.bin").write_bytes(random.Random(1).randbytes(5 * 2**20))
    return folder


def test_it_uploads_trains_watches_and_downloads(example, release, data, tmp_path):
    project, command = example
    done = run([*command, "funasr", "smoke", "3", data, "the model"], tmp_path, **release.client_variables(project))

    assert f"has {CLIPS} clips" in done.stderr
    assert "step 3 of 3" in done.stderr
    with release.client(project) as client:
        model = client.get_model(done.stdout.strip())
        job = client.get_job(model.job_id)
        clips = list(client.list_clips(job.spec.training_sets[0].dataset_id))
    assert (job.state, job.step) == (JOB_STATE_SUCCEEDED, 3)
    assert [clip.text for clip in clips] == ["the same words in every file"] * CLIPS
    assert "model.safetensors" in (file.path for file in model.files)
    for file in model.files:
        assert hashlib.sha256((tmp_path / "the model" / file.path).read_bytes()).hexdigest() == file.sha256


def test_it_fails_with_the_servers_reason(example, release, data, tmp_path):
    _, command = example
    done = run([*command, "funasr", "smoke", "3", data, "out"], tmp_path, False, **release.client_variables("nobody"))

    assert done.returncode != 0
    assert "The API key is missing or wrong" in done.stderr
