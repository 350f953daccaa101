"""Uploads and downloads beside each other, over a bad line, and into folders that have files already."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.numpy

from harness.slow_link import SlowLink
from tests.datasets.rig import wav
from voxtune import Client
from voxtune.cards import CARD, SIGNATURE, SPARE_NAME
from voxtune.errors import InvalidInput
from voxtune.files import files_under, sha256_of
from voxtune_orchestrator.api.uploading import PART_BYTES

SIZE = 2 * PART_BYTES + 2**20


def large_model(folder, seed):
    weights = np.frombuffer(random.Random(seed).randbytes(SIZE), np.uint8)
    safetensors.numpy.save_file({"weights": weights}, folder / "regressor.toy")
    return folder / "regressor.toy"


@pytest.fixture(scope="module")
def large(stack, tmp_path_factory):
    return stack.client.import_model(large_model(tmp_path_factory.mktemp("large"), 0))


@pytest.fixture
def link(stack):
    with SlowLink(stack.record.address) as running:
        yield running


def test_uploads_of_one_file_and_deletes_of_what_is_made_of_it_all_succeed(stack, tmp_path):
    path = large_model(tmp_path, 1)

    def import_and_delete(_):
        model = stack.client.import_model(path)
        stack.client.delete_model(model.id)
        return model.files[0].sha256

    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(import_and_delete, range(9))) == {sha256_of(path)}


def test_downloads_into_one_folder_all_succeed_and_leave_no_litter(stack, large, tmp_path):
    with ThreadPoolExecutor(4) as threads:
        written, *others = threads.map(lambda _: stack.client.download_model(large.id, tmp_path), range(4))

    assert others == [written] * 3
    assert set(tmp_path.iterdir()) == set(written)
    assert sha256_of(tmp_path / "regressor.toy") == large.files[0].sha256


def test_a_download_that_is_cut_again_and_again_goes_on(stack, large, link, tmp_path):
    link.cut_after_bytes = SIZE / 3
    with Client(link.address, stack.record.token) as client:
        client.download_model(large.id, tmp_path)

    assert sha256_of(tmp_path / "regressor.toy") == large.files[0].sha256
    assert link.connections > 3
    assert link.bytes_back < 1.5 * SIZE


@pytest.mark.parametrize("kept_part_is_damaged", [False, True])
def test_a_download_that_was_stopped_goes_on_in_the_next_command(stack, large, tmp_path, kept_part_is_damaged):
    def stop_halfway(progress):
        if progress.done > SIZE / 2:
            raise KeyboardInterrupt

    client = Client(stack.record.address, stack.record.token, on_progress=stop_halfway)
    with client, pytest.raises(KeyboardInterrupt):
        client.download_model(large.id, tmp_path)
    (part,) = tmp_path.glob(".*/0")
    assert not list(tmp_path.glob("[!.]*"))
    if kept_part_is_damaged:
        part.write_bytes(bytes(part.stat().st_size))

    seen = []
    with Client(stack.record.address, stack.record.token, on_progress=seen.append) as client:
        written = client.download_model(large.id, tmp_path)
    assert (min(each.done for each in seen) < SIZE / 2) == kept_part_is_damaged
    assert sha256_of(tmp_path / "regressor.toy") == large.files[0].sha256
    assert set(tmp_path.iterdir()) == set(written)


def test_a_file_that_is_removed_before_it_is_sent_is_named(stack, tmp_path):
    (recording := tmp_path / "gone.wav").write_bytes(wav("removed meanwhile"))
    client = Client(stack.record.address, stack.record.token, on_progress=lambda _: recording.unlink(missing_ok=True))
    with client, pytest.raises(InvalidInput, match=r"gone\.wav could not be read.*removed"):
        client.add_dataset(tmp_path)


def test_a_card_replaces_an_earlier_card_but_not_the_users_own_readme(stack, two_stage_job, tmp_path):
    def download():
        return {path.name for path in stack.client.download_model(two_stage_job.model_id, tmp_path)} & {
            CARD,
            SPARE_NAME,
        }

    (tmp_path / CARD).write_text(f"The card of an earlier release.\n{SIGNATURE}\n")
    assert download() == download() == {CARD}
    (tmp_path / CARD).write_text("My own notes")
    assert download() == {SPARE_NAME}
    assert (tmp_path / CARD).read_text() == "My own notes"
    assert not list(tmp_path.glob("*.bak"))


def test_commands_keep_what_they_would_destroy_and_say_so(stack, two_stage_job, tmp_path):
    for name in ("a.wav", "gan.toy", "page.html"):
        (tmp_path / name).write_text("mine")

    assert (
        "It is kept as a.wav.bak" in stack.run("jobs", "report", two_stage_job.id, "--out", tmp_path / "a.wav").stderr
    )
    assert "It is kept as gan.toy.bak" in stack.run("models", "download", two_stage_job.model_id, tmp_path).stderr
    stack.client.download_report(two_stage_job.id, tmp_path / "page.html")
    mine = {name for name, path in files_under(tmp_path).items() if path.read_bytes() == b"mine"}
    assert mine == {"a.wav.bak", "gan.toy.bak"}
