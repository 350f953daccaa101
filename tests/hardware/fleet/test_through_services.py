"""The real services on a machine whose driver is the stand-in. Jobs are placed, and cancelled before they need CUDA."""

import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from tests.datasets.rig import wav
from tests.hardware.made_up import A100, PASCAL, RTX_3090, T4
from tests.real_stack import TOY_TRAINER, RealStack, has_ended, wait_until
from tests.stand_in_driver import CARDS, StandInDriver
from tests.system.toy_jobs import toy_job
from voxtune.errors import DoesNotFit
from voxtune.v1.hardware_pb2 import VERDICT_PROBLEM
from voxtune.v1.jobs_pb2 import JOB_STATE_SUCCEEDED, JobSpec, TrainingSet
from voxtune.v1.settings_pb2 import PRECISION_BF16, PRECISION_FP16, Placement
from voxtune_common.hardware.machine import MIB, Version
from voxtune_common.hardware.torch_build import installed_torch

pytestmark = pytest.mark.slow
MIXED = [CARDS[name] for name in (A100, PASCAL, RTX_3090, T4)]


def new_driver(tmp_path_factory):
    build = installed_torch()
    if not build.has_kernels_for(Version(7, 5)) or build.has_kernels_for(Version(6, 1)):
        pytest.skip("Needs a CUDA build of torch without Pascal kernels, such as the default one on Linux")
    return StandInDriver(tmp_path_factory.mktemp("driver") / "lib")


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return new_driver(tmp_path_factory)


@pytest.fixture(scope="module")
def fleet(driver, tmp_path_factory):
    driver.install(*(replace(card, used_mib=card.total_mib - 100) for card in MIXED))
    with RealStack(tmp_path_factory.mktemp("home"), HF_HUB_OFFLINE="1", **driver.environment) as running:
        yield running


@pytest.fixture(scope="module")
def spec(fleet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for number in range(24):
        (folder / f"{number}.wav").write_bytes(wav(str(number), seconds=3, rate=16000))
        (folder / f"{number}.txt").write_text(f"this is what clip number {number} says")
    data = [TrainingSet(dataset_id=fleet.client.dataset_for(folder).id)]
    return lambda trainer, base, **more: JobSpec(trainer=trainer, base=base, training_sets=data, **more)


def test_described_card_is_planned_from_the_command_line(fleet):
    plan = fleet.json("plan", "funasr", "--gpu", "Tesla T4", "--vram", "16", "--capability", "7.5")
    assert (plan["precision"], plan["optimizer"]) == ("PRECISION_FP16", "OPTIMIZER_ADAMW")
    assert 0 < int(plan["estimated_peak_bytes"]) < 15360 * 2**20


def test_card_without_kernels_is_listed_diagnosed_and_refused(fleet, driver, spec):
    devices = fleet.client.list_devices().devices
    assert [device.id for device in devices[:4]] == [driver.uuid(index) for index in range(4)]
    assert [device.name for device in devices if device.unusable] == [PASCAL]
    (problem,) = [
        check for check in fleet.client.diagnose() if (check.subject, check.verdict) == ("gpu", VERDICT_PROBLEM)
    ]
    assert "CUDA 12.6 build" in problem.remedy
    with pytest.raises(DoesNotFit, match="no kernels"):
        fleet.client.create_job(spec("funasr", "smoke", placement=Placement(device=driver.uuid(1))))


def test_mixed_queue_waits_for_memory_then_goes_by_priority_and_best_fit(fleet, driver, spec):
    client = fleet.client
    specs = {
        "small": spec("funasr", "smoke"),
        "large": spec("funasr", "whisper-large-v3"),
        "outranked": spec("rvc", "smoke"),
        "urgent bf16": spec("f5", "smoke", priority=5, settings={"common": {"precision": PRECISION_BF16}}),
    }
    ids = {name: client.create_job(each).id for name, each in specs.items()}
    try:
        for job_id in ids.values():
            wait_until(lambda job_id=job_id: "another program" in client.get_job(job_id).waiting_for)
        driver.install(*MIXED)
        wait_until(lambda: "in use by another job" in client.get_job(ids["outranked"]).waiting_for)

        def holders():
            return {device.name: device.holder for device in client.list_devices().devices if device.holder}

        wait_until(lambda: len(holders()) == 3)
        assert holders() == {RTX_3090: ids["urgent bf16"], T4: ids["small"], A100: ids["large"]}
        small = client.get_job(ids["small"]).plan
        assert (small.precision, small.stages[0].fixed) == (PRECISION_FP16, True)
    finally:
        for name in ("outranked", "small", "large", "urgent bf16"):
            client.cancel_job(ids[name])


class OneCard:
    """A stack with one GPU, and a toy model that runs on it without calling CUDA."""

    def __init__(self, stack, driver, recordings):
        self.stack, self.client, self.driver = stack, stack.client, driver
        self.dataset_id, self.recording = self.client.dataset_for(recordings).id, recordings / "0.wav"
        safetensors.numpy.save_file({"weight": np.zeros(1)}, weights := stack.home / "regressor.toy")
        self.model_id = self.client.import_model(weights, trainer="toy").id

    @property
    def holder(self):
        return self.client.list_devices().devices[0].holder

    def logged(self):
        return [json.loads(line) for line in self.stack.log.read_text().splitlines() if line.startswith("{")]

    def load_the_model(self):
        """It then fills the card. Gives the process that holds it."""
        self._show_free(CARDS[T4].total_mib)
        assert [chunk.notice for chunk in self.client.convert(self.model_id, self.recording)] == [""]
        self._show_free(100)
        started = [entry for entry in self.logged() if entry["event"] == "inference process started"][-1]
        assert (started["device"], self.holder) == (T4, "inference")
        return started["pid"]

    def _show_free(self, mib):
        self.driver.install(replace(CARDS[T4], used_mib=CARDS[T4].total_mib - mib))
        wait_until(lambda: {each.devices[0].free_bytes for each in self.client.list_devices().workers} == {mib * MIB})


@pytest.fixture(scope="module")
def one_card(tmp_path_factory, babble_folder):
    driver = new_driver(tmp_path_factory)
    driver.install(CARDS[T4])
    variables = {"PYTHONPATH": str(TOY_TRAINER), "VOXTUNE_INFERENCE_IDLE_SECONDS": "3600", **driver.environment}
    with RealStack(tmp_path_factory.mktemp("home"), **variables) as running:
        yield OneCard(running, driver, babble_folder)


@pytest.mark.parametrize(("trainer", "base"), [("toy", "regressor"), ("funasr", "smoke")], ids=["own", "other"])
def test_a_job_takes_the_card_from_an_idle_model_of_its_own_or_another_service(one_card, trainer, base):
    client, inference = one_card.client, one_card.load_the_model()

    data = [TrainingSet(dataset_id=one_card.dataset_id)]
    job = client.create_job(JobSpec(trainer=trainer, base=base, training_sets=data))
    try:
        wait_until(lambda: one_card.holder == job.id)
        wait_until(lambda: list(client.job_logs(job.id)))
        assert has_ended(inference)
    finally:
        client.cancel_job(job.id)

    one_card.stack.finished(job.id)
    about_either = [e["event"] for e in one_card.logged() if e.get("pid") == inference or e.get("job_id") == job.id]
    assert about_either.index("model released") < about_either.index("attempt started")
    assert one_card.holder == ""


def test_a_job_on_the_cpu_leaves_the_model_loaded(one_card):
    inference = one_card.load_the_model()

    job = one_card.stack.finished(toy_job(one_card.client, one_card.dataset_id, "regressor", steps=1).id)

    assert job.state == JOB_STATE_SUCCEEDED
    assert (one_card.holder, has_ended(inference)) == ("inference", False)
