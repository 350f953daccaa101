"""Each kind of stored file is changed, cut short and removed, and then used.

Every use must give what it gave before, or an error that names the cause, and the stated remedy must work.
"""

import contextlib
import json
import re
import shutil
import socket

import pytest

from tests.datasets.rig import wav
from tests.real_stack import RealStack, wait_until
from tests.system.toy_jobs import hashes_of, notices_of, toy_job
from voxtune import Client
from voxtune.connection import Connection
from voxtune.errors import Damaged, InvalidInput
from voxtune.files import files_under, sha256_of
from voxtune.v1.datasets_pb2 import UploadFileRequest
from voxtune.v1.jobs_pb2 import (
    CHECKPOINT_KIND_BEST,
    CHECKPOINT_KIND_RESUME,
    CHECKPOINT_KIND_SPACED,
    JOB_STATE_FAILED,
    JOB_STATE_SUCCEEDED,
)
from voxtune_orchestrator.api.uploading import PART_BYTES

SETTINGS = {"steps": 8, "checkpoint_every_steps": 2, "evaluate_every_steps": 2, "keep_checkpoints": 3}


def change(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x01
    path.write_bytes(content)


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def remove(path):
    path.unlink()


pytestmark = [pytest.mark.slow, pytest.mark.parametrize("harm", [change, cut, remove])]


@contextlib.contextmanager
def harmed(path, harm):
    whole = path.read_bytes()
    # An imported model's file is a hard link to its upload, which is to stay as it is.
    path.unlink()
    path.write_bytes(whole)
    harm(path)
    try:
        yield
    finally:
        if path.parent.exists():
            path.write_bytes(whole)


def contents(folder):
    return {name: sha256_of(path) for name, path in files_under(folder).items()}


def largest(folder, pattern="**/*"):
    return max((path for path in folder.glob(pattern) if path.is_file()), key=lambda path: path.stat().st_size)


def recordings(folder, seed):
    """Eight clips, and a file that becomes a problem."""
    folder.mkdir()
    for number in range(8):
        (folder / f"{number}.wav").write_bytes(wav(f"{seed} {number}"))
    (folder / "broken.wav").write_text("not sound")
    return folder


def doctor(stack):
    """Its exit status, and the kind and id of each damage."""
    done = stack.run("doctor", "--store", "--json", check=False)
    found = json.loads(done.stdout).get("damage", [])
    assert all(each["finding"] and each["cost"] and each["remedy"] for each in found)
    return done.returncode, {(each["kind"].removeprefix("STORAGE_KIND_"), each.get("id", "")) for each in found}


def trained(stack, dataset_id, base="regressor"):
    return stack.finished(toy_job(stack.client, dataset_id, base, **SETTINGS).id)


def converted(client, model_id, recording):
    return b"".join(chunk.pcm for chunk in client.convert(model_id, recording))


@pytest.fixture(scope="module")
def store(stack):
    return stack.home / "store/projects/default"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return recordings(tmp_path_factory.mktemp("damage") / "recordings", "damage")


@pytest.fixture(scope="module")
def dataset_id(stack, folder):
    return stack.client.dataset_for(folder).id


@pytest.fixture(scope="module")
def job(stack, dataset_id):
    return trained(stack, dataset_id)


@pytest.fixture
def notices():
    return []


@pytest.fixture
def client(stack, notices):
    with Client(stack.record.address, stack.record.token, on_notice=notices.append) as connected:
        yield connected


@pytest.mark.parametrize("use", ["dataset", "conversion", "import"])
def test_an_upload_is_sent_again(stack, client, notices, store, folder, job, tmp_path, harm, use):
    model = client.download_model(job.model_id, tmp_path)[0]
    sent, result = {
        "dataset": (folder / "0.wav", lambda: list(client.list_clips(client.add_dataset(folder).id))),
        "conversion": (folder / "0.wav", lambda: converted(client, job.model_id, folder / "0.wav")),
        "import": (model, lambda: client.import_model(model).files),
    }[use]
    right, upload = result(), store / "uploads" / sha256_of(sent)

    with harmed(upload, harm):
        assert doctor(stack) == (0, {("UPLOADS", upload.name)})
        assert result() == right
        assert sha256_of(upload) == upload.name
    assert notices == [f"The server's copy of {sent.name} was damaged or gone, so it is sent again."]


def test_a_part_of_a_cut_upload_is_sent_again(stack, client, store, tmp_path, harm):
    (large := tmp_path / "large.bin").write_bytes(content := harm.__name__.encode() * (PART_BYTES // 2))
    first = UploadFileRequest(sha256=sha256_of(large), size_bytes=len(content))
    begun = [UploadFileRequest(data=content[at : at + 2**20]) for at in range(0, PART_BYTES, 2**20)]
    api = Connection(stack.record.address, stack.record.token)
    with contextlib.closing(api), pytest.raises(InvalidInput, match="ended short"):
        api.call(api.datasets.UploadFile, iter([first, *begun]))
    harm(largest(store / "partial-uploads" / first.sha256))

    with pytest.raises(InvalidInput, match="not a model"):
        client.inspect_model(large)
    assert (store / "uploads" / first.sha256).read_bytes() == content


@pytest.mark.parametrize(
    ("part", "refused"),
    [
        ("manifests", {"export", "clips", "problems", "train"}),
        ("shards", {"export", "train"}),
        ("clips", {"export", "clips", "train"}),
        ("problems", {"problems"}),
    ],
)
def test_a_dataset_is_refused_until_it_is_added_again(
    stack, client, notices, store, folder, job, tmp_path, harm, part, refused
):
    def export(dataset_id):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        client.export_dataset(dataset_id, tmp_path / "out")
        return contents(tmp_path / "out")

    def train(dataset_id):
        client.free_storage(caches=True)
        return hashes_of(client, client.train("toy", dataset_id, base="regressor", settings=SETTINGS))

    reads = {
        "export": export,
        "clips": lambda dataset_id: list(client.list_clips(dataset_id)),
        "problems": lambda dataset_id: list(client.list_problems(dataset_id)),
    }
    first = client.add_dataset(folder, name=tmp_path.name, reuse=True).id
    right = {name: read(first) for name, read in reads.items()} | {"train": hashes_of(client, job)}
    harm(largest(store / "datasets" / first / part))

    assert doctor(stack) == (1, {("DATASETS", first)})
    for name, use in (reads | {"train": train}).items():
        if name in refused:
            with pytest.raises(Damaged, match="Add the recordings again"):
                use(first)
        else:
            assert use(first) == right[name]

    second = client.add_dataset(folder, name=tmp_path.name, reuse=True).id
    assert notices == [f"The dataset {first} of these files is damaged, so a new one is prepared."]
    assert {name: read(second) for name, read in reads.items()} == {name: right[name] for name in reads}
    if part == "shards":
        failed = next(client.list_jobs())
        assert hashes_of(client, stack.finished(client.resume_job(failed.id).id)) == right["train"]
    client.delete_dataset(first)


@pytest.mark.parametrize("file", ["manifest.json", "*.distcp"])
def test_a_checkpoint_to_resume_from_gives_way_to_the_one_before(stack, client, store, dataset_id, harm, file):
    job = trained(stack, dataset_id)
    *_, earlier, newest = (each for each in client.list_checkpoints(job.id) if each.kind == CHECKPOINT_KIND_RESUME)
    harm(largest(store / "jobs" / job.id / "checkpoints" / newest.id, f"**/{file}"))

    assert doctor(stack) == (1, {("CHECKPOINTS", job.id)})
    assert client.free_storage(old_checkpoints=True, job_id=job.id).freed_bytes
    job = stack.finished(client.resume_job(job.id, steps=10).id)
    assert (job.state, job.step) == (JOB_STATE_SUCCEEDED, 10)
    assert f"Going on from the checkpoint of step {earlier.step}." in notices_of(client, job)
    client.delete_job(job.id)


@pytest.mark.parametrize("file", ["manifest.json", "*.safetensors"])
@pytest.mark.parametrize("kind", [CHECKPOINT_KIND_BEST, CHECKPOINT_KIND_SPACED], ids=["best", "spaced"])
def test_kept_weights_are_not_exported(stack, client, store, job, harm, kind, file):
    kept = next(each for each in client.list_checkpoints(job.id) if each.kind == kind)

    with harmed(largest(store / "jobs" / job.id / "checkpoints" / kept.id, f"**/{file}"), harm):
        assert doctor(stack) == (1, {("CHECKPOINTS", job.id)})
        with pytest.raises(Damaged, match=kept.id):
            client.export_checkpoint(job.id, kept.id)


def test_a_model_is_refused_until_it_is_made_again(stack, client, store, folder, dataset_id, job, tmp_path, harm):
    # Weights that no inference process has loaded, since one that has would still give the right result.
    early = next(each.id for each in client.list_checkpoints(job.id) if each.kind == CHECKPOINT_KIND_SPACED)
    model = client.export_checkpoint(job.id, early)
    harm(largest(store / "models" / model.id, "**/*.toy"))
    client.free_storage(caches=True)
    remedy = f"Run `voxtune models delete {model.id}`, then export a checkpoint of {job.id} anew"

    assert doctor(stack) == (1, {("MODELS", model.id)})
    assert remedy in stack.error("models", "download", model.id, tmp_path)
    assert remedy in stack.error("convert", model.id, folder / "0.wav", "--out", tmp_path / "out.wav")
    assert remedy in (failed := trained(stack, dataset_id, model.id)).failure.message
    assert (failed.state, list(tmp_path.iterdir())) == (JOB_STATE_FAILED, [])

    client.delete_model(model.id)
    assert client.export_checkpoint(job.id, early).files == model.files
    assert stack.finished(client.resume_job(failed.id).id).state == JOB_STATE_SUCCEEDED


def test_a_model_comes_without_its_report(stack, client, notices, store, dataset_id, tmp_path, harm):
    job = trained(stack, dataset_id)
    client.delete_job(job.id)
    harm(largest(store / "models" / job.model_id, "**/*report.html"))

    assert doctor(stack) == (1, {("MODELS", job.model_id)})
    client.download_model(job.model_id, tmp_path)
    assert contents(tmp_path).keys() == {"regressor.toy", "README.md"}
    assert contents(tmp_path).items() >= hashes_of(client, job).items()
    assert "report.html" in notices[0]
    client.delete_model(job.model_id)


def test_a_sample_is_refused_and_the_report_goes_without_it(stack, client, store, job, tmp_path, harm):
    with harmed(largest(store / "jobs" / job.id / "artifacts", "**/step-0/**/*.wav"), harm):
        assert doctor(stack) == (1, {("ARTIFACTS", job.id)})
        assert re.search("first.wav.* object store", stack.error("jobs", "artifacts", job.id, tmp_path))
        assert not list(tmp_path.iterdir())
        stack.run("jobs", "artifacts", job.id, tmp_path, "--only", "samples/regressor/step-8")
        assert job.id in client.download_report(job.id, tmp_path).read_text()


def test_features_are_computed_again(stack, client, dataset_id, job, harm):
    client.free_storage(caches=True)
    trained(stack, dataset_id)
    harm(largest(stack.home / "cache/features", "*/**/*"))

    assert doctor(stack) == (0, {("CACHES", socket.gethostname())})
    again = trained(stack, dataset_id)
    assert hashes_of(client, again) == hashes_of(client, job)
    assert "The worker's cached features were damaged, so they are made again." in notices_of(client, again)


def test_a_workers_copy_of_a_model_is_fetched_again(stack, client, dataset_id, job, harm):
    client.free_storage(caches=True)
    right = hashes_of(client, trained(stack, dataset_id, job.model_id))
    harm(largest(stack.home / "cache/models", "*/**/*.toy"))

    assert doctor(stack) == (0, {("CACHES", socket.gethostname())})
    again = trained(stack, dataset_id, job.model_id)
    assert hashes_of(client, again) == right
    assert "The worker's cached models were damaged, so they are made again." in notices_of(client, again)


def test_the_stacks_record_is_written_again(stack, job, harm):
    record = stack.home / "run/stack.json"
    whole = record.read_bytes()
    harm(record)

    assert stack.json("jobs", "show", job.id)["id"] == job.id
    wait_until(lambda: record.read_bytes() == whole)


def test_without_its_ledger_the_client_keeps_every_file(stack, job, tmp_path, harm):
    stack.run("models", "download", job.model_id, tmp_path)
    right = contents(tmp_path)
    (tmp_path / "regressor.toy").write_text("changed by hand")
    harm(stack.home / "written.db")

    stack.run("models", "download", job.model_id, tmp_path)
    assert contents(tmp_path)["regressor.toy"] == right["regressor.toy"]
    assert (tmp_path / "regressor.toy.bak").read_text() == "changed by hand"


def test_the_database_is_refused_until_its_backup_takes_its_place(tmp_path, folder, harm):
    stack, database = RealStack(tmp_path, only=()), tmp_path / "voxtune.db"
    with stack:
        dataset = stack.client.add_dataset(folder)
    if harm is change:
        # SQLite notices a page that is broken, and not a value that is changed.
        with database.open("r+b") as file:
            file.seek(4096)
            file.write(b"\xff" * 4096)
    else:
        harm(database)

    said = stack.error("datasets", "list")
    assert f"The database {database} is damaged" in said
    assert "copy voxtune.db.backup" in said
    for path in (database, *tmp_path.glob("voxtune.db-*")):
        path.unlink(missing_ok=True)
    shutil.copy(tmp_path / "voxtune.db.backup", database)
    with stack:
        assert list(stack.client.list_datasets()) == [dataset]
        assert doctor(stack) == (0, set())
