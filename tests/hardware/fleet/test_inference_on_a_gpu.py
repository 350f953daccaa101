"""Who gets the GPU for inference, and what follows a fault on it. The driver is the stand-in, and the device poses.

Every new process costs seconds, so each test leaves the next a model on the GPU where it can.
"""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from harness.posing import posing_variables
from tests.datasets.rig import wav
from tests.hardware.fleet.driver import new_driver
from tests.hardware.made_up import T4
from tests.real_stack import TOY_TRAINER, RealStack, has_ended, wait_until
from tests.stand_in_driver import CARDS
from tests.system.toy_jobs import toy_job
from voxtune import Client
from voxtune.errors import DoesNotFit, InvalidInput, VoxtuneError, WrongState
from voxtune.v1.jobs_pb2 import JOB_STATE_SUCCEEDED, JobSpec, TrainingSet
from voxtune_common.hardware.machine import MIB

pytestmark = pytest.mark.slow
ON_GPU, ON_CPU = ([f"{number} on {kind}" for number in range(4)] for kind in ("cuda", "cpu"))
MOVED = ON_GPU[:2] + ON_CPU[2:]


class OneCard:
    """A stack with one GPU, and a toy model that meets the trouble that a call asks for."""

    def __init__(self, stack, driver, recordings):
        self.stack, self.driver, self.notices = stack, driver, []
        self.client = Client(stack.record.address, stack.record.token, on_notice=self.notices.append)
        self.dataset_id, self.recording = self.client.dataset_for(recordings).id, stack.home / "short.wav"
        self.recording.write_bytes(wav("short", seconds=0.5, rate=16000))
        self.model_id = self.toy_model("troubled")

    def toy_model(self, name):
        safetensors.numpy.save_file({"weight": np.zeros(1)}, weights := self.stack.home / f"{name}.toy")
        return self.client.import_model(weights, trainer="toy").id

    def segments(self, trouble="", device="", model_id=None):
        found = self.client.transcribe(model_id or self.model_id, self.recording, language=trouble, device=device)
        return (segment.text for segment in found)

    def transcribe(self, *arguments, **named):
        return list(self.segments(*arguments, **named))

    @contextlib.contextmanager
    def call_in_progress(self):
        """It waits on the GPU halfway. Gives its chunks, which are complete after the block."""
        (gate := self.stack.home / "go").unlink(missing_ok=True)
        chunks = self.client.convert(self.model_id, self.recording, speaker=f"wait for {gate}")
        received = [next(chunks), next(chunks)]
        self.notices.clear()
        try:
            yield received
        finally:
            gate.touch()
        received += chunks

    def pcm_on_cpu(self):
        return b"".join(chunk.pcm for chunk in self.client.convert(self.model_id, self.recording, device="cpu"))

    @property
    def holder(self):
        return self.client.list_devices().devices[0].holder

    def logged(self):
        return [json.loads(line) for line in self.stack.log.read_text().splitlines() if line.startswith("{")]

    def gpu_processes(self):
        return [e["pid"] for e in self.logged() if e["event"] == "inference process started" and e["device"] == T4]

    def fill_the_card(self):
        """With the model. Gives the process that holds it."""
        self.show_free(CARDS[T4].total_mib)
        assert self.transcribe() == ON_GPU
        self.show_free(100)
        assert self.holder == "inference"
        return self.gpu_processes()[-1]

    def show_free(self, mib):
        self.driver.install(replace(CARDS[T4], used_mib=CARDS[T4].total_mib - mib))
        wait_until(lambda: {each.devices[0].free_bytes for each in self.client.list_devices().workers} == {mib * MIB})


@pytest.fixture(scope="module")
def running(tmp_path_factory, babble_folder):
    driver = new_driver(tmp_path_factory)
    driver.install(CARDS[T4])
    variables = posing_variables("t4", TOY_TRAINER) | driver.environment
    variables["VOXTUNE_INFERENCE_IDLE_SECONDS"] = "3600"
    with RealStack(tmp_path_factory.mktemp("home"), only=("funasr", "rvc"), **variables) as stack:
        one_card = OneCard(stack, driver, babble_folder)
        with one_card.client:
            yield one_card


@pytest.fixture
def one_card(running):
    running.notices.clear()
    return running


def test_the_commands_take_the_devices_that_train_takes(one_card, tmp_path):
    model, recording, out = one_card.model_id, one_card.recording, tmp_path / "out.wav"
    for device in ("cuda", " CUDA:0 ", "0", one_card.driver.uuid(0)[:8]):
        assert one_card.transcribe(device=device) == ON_GPU
    assert one_card.stack.json("transcribe", model, recording, "--device", "cpu")["transcripts"][0]["text"].endswith(
        "3 on cpu"
    )
    assert "'1' is not a device of any toy worker" in one_card.stack.error(
        "say", model, "1", "--out", out, "--device=1"
    )
    assert "has a usable Apple GPU" in one_card.stack.error("convert", model, recording, "--out", out, "--device=mps")
    assert not one_card.notices


def test_a_refusal_keeps_the_process(one_card):
    assert one_card.transcribe() == ON_GPU
    before = one_card.gpu_processes()
    with pytest.raises(InvalidInput, match="A toy refuses"):
        one_card.transcribe("refusal")
    assert (one_card.transcribe(), one_card.gpu_processes()) == (ON_GPU, before)


def test_an_assert_ends_the_process_even_behind_a_refusal_and_fails_only_a_call_that_named_the_gpu(one_card):
    with pytest.raises(VoxtuneError, match=r"failed on Tesla T4\. .*device-side assert.* Leave --device out"):
        one_card.transcribe("hidden assert", device="cuda")
    assert has_ended(one_card.gpu_processes()[-1])

    assert one_card.transcribe("assert") == MOVED
    (notice,) = one_card.notices
    assert notice.startswith("The model failed on Tesla T4, so the rest runs on the CPU.") and "assert" in notice
    assert has_ended(one_card.gpu_processes()[-1])


def test_a_conversion_that_runs_out_of_memory_is_finished_on_the_cpu_with_nothing_repeated(one_card):
    pcm = b"".join(
        each.pcm for each in one_card.client.convert(one_card.model_id, one_card.recording, speaker="memory")
    )

    assert one_card.notices == ["A toy converts.", "Tesla T4 ran out of memory, so the rest runs on the CPU."]
    assert pcm == one_card.pcm_on_cpu()


def test_speech_whose_process_dies_goes_on_with_the_next_piece(one_card):
    chunks = one_card.client.synthesize(one_card.model_id, "1 2 3 4", language="crash")

    assert np.frombuffer(b"".join(each.pcm for each in chunks), "<i2").tolist() == [1, 1, 1, 2, 2, 2, 3, 3, 4, 4]
    assert "killed by SIGKILL" in one_card.notices[0]


def test_a_model_that_does_not_fit_is_tried_on_the_gpu_once_unless_that_is_named(one_card):
    huge, before = one_card.toy_model("huge"), len(one_card.gpu_processes())

    assert [one_card.transcribe(model_id=huge) for _ in range(2)] == [ON_CPU, ON_CPU]
    assert one_card.notices == [
        "Tesla T4 ran out of memory, so this runs on the CPU.",
        "The model did not fit in the memory of Tesla T4, so this runs on the CPU.",
    ]
    assert len(one_card.gpu_processes()) == before + 1
    with pytest.raises(DoesNotFit, match=r"Tesla T4 ran out of memory\. Leave --device out"):
        one_card.transcribe(model_id=huge, device="0")


def test_another_service_gets_the_gpu_from_an_idle_model_and_never_from_one_in_use(one_card):
    def convert_with_rvc():
        return list(one_card.client.convert("rvc/smoke", one_card.recording, device="cuda"))

    with ThreadPoolExecutor() as threads, one_card.call_in_progress():
        toy = one_card.gpu_processes()[-1]
        waiting = threads.submit(one_card.transcribe, device="cuda")
        with pytest.raises(WrongState, match="Tesla T4 is in use by another model"):
            convert_with_rvc()
        assert (one_card.transcribe(device="cpu"), waiting.done()) == (ON_CPU, False)
    assert (waiting.result(), one_card.gpu_processes()[-1], one_card.notices) == (ON_GPU, toy, [])

    assert list(one_card.client.convert("rvc/smoke", one_card.recording))
    assert (has_ended(toy), has_ended(one_card.gpu_processes()[-1]), one_card.notices) == (True, False, [])


def test_a_dead_worker_holds_nothing_though_it_is_still_listed(one_card):
    one_card.stack.services()["rvc"].kill()

    assert (one_card.transcribe(), one_card.notices) == (ON_GPU, [])


def test_a_job_on_the_cpu_leaves_the_model_loaded(one_card):
    inference = one_card.fill_the_card()

    job = one_card.stack.finished(toy_job(one_card.client, one_card.dataset_id, "regressor", steps=1).id)

    assert job.state == JOB_STATE_SUCCEEDED
    assert (one_card.holder, has_ended(inference)) == ("inference", False)


@contextlib.contextmanager
def job_on_the_card(one_card, trainer, base):
    client, data = one_card.client, [TrainingSet(dataset_id=one_card.dataset_id)]
    job = client.create_job(JobSpec(trainer=trainer, base=base, training_sets=data))
    try:
        wait_until(lambda: one_card.holder == job.id)
        wait_until(lambda: list(client.job_logs(job.id)))
        yield job
    finally:
        client.cancel_job(job.id)
    one_card.stack.finished(job.id)


def test_a_job_takes_the_card_from_another_services_idle_model(one_card):
    inference = one_card.fill_the_card()

    with job_on_the_card(one_card, "funasr", "smoke") as job:
        assert has_ended(inference)
        with pytest.raises(WrongState, match="Tesla T4 is in use by a job"):
            one_card.transcribe(device="cuda")
        assert (one_card.transcribe(), one_card.notices) == (ON_CPU, ["Every GPU is in use, so this runs on the CPU."])

    about_either = [e["event"] for e in one_card.logged() if e.get("pid") == inference or e.get("job_id") == job.id]
    assert about_either.index("model released") < about_either.index("attempt started")
    assert one_card.holder == ""


def test_a_call_that_loses_the_card_to_a_job_is_finished_on_the_cpu(one_card):
    inference = one_card.fill_the_card()

    with one_card.call_in_progress() as chunks, job_on_the_card(one_card, "toy", "regressor"):
        assert has_ended(inference)

    assert one_card.notices == ["A job has taken Tesla T4, so the rest runs on the CPU."]
    assert b"".join(each.pcm for each in chunks) == one_card.pcm_on_cpu()
