"""The real services on a machine whose driver is the stand-in. Jobs are placed, and cancelled before they need CUDA."""

from dataclasses import replace

import pytest

from tests.datasets.rig import wav
from tests.hardware.fleet.driver import new_driver
from tests.hardware.made_up import A100, PASCAL, RTX_3090, T4
from tests.real_stack import RealStack, wait_until
from tests.stand_in_driver import CARDS
from voxtune.errors import DoesNotFit
from voxtune.internal.v1.work_pb2 import FALLBACK_FP32
from voxtune.v1.common_pb2 import ERROR_REASON_DIVERGED
from voxtune.v1.hardware_pb2 import VERDICT_PROBLEM
from voxtune.v1.jobs_pb2 import JobSpec, TrainingSet
from voxtune.v1.settings_pb2 import PRECISION_BF16, PRECISION_FP16, Placement
from voxtune_common.config import Config
from voxtune_orchestrator.state.database import Database, database_url
from voxtune_orchestrator.state.fallbacks import fall_back
from voxtune_orchestrator.state.tasks import editing, find_task

pytestmark = pytest.mark.slow
MIXED = [CARDS[name] for name in (A100, PASCAL, RTX_3090, T4)]
FULL = [replace(card, used_mib=card.total_mib - 100) for card in MIXED]


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return new_driver(tmp_path_factory)


@pytest.fixture(scope="module")
def fleet(driver, tmp_path_factory):
    driver.install(*FULL)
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


def test_a_job_that_overflowed_in_fp16_fails_where_no_card_holds_fp32(fleet, driver, spec):
    def overflow(connection):
        with editing(find_task(connection, job.id, lock=True)) as task:
            task.emit(notice=fall_back(task, FALLBACK_FP32))

    job = fleet.client.create_job(spec("funasr", "whisper-small", placement=Placement(device=driver.uuid(3))))
    database = Database(database_url(Config(home=fleet.home)))
    try:
        driver.install(*FULL[:3], replace(CARDS[T4], total_mib=1024))
        wait_until(lambda: "needs about" in fleet.client.get_job(job.id).wait.refusal)
        with database.transaction(writing=True) as connection:
            overflow(connection)
        failure = fleet.finished(job.id).failure
    finally:
        database.close()
        driver.install(*FULL)
        wait_until(lambda: fleet.client.list_devices().devices[3].total_bytes > 2**30)
    assert failure.reason == ERROR_REASON_DIVERGED
    assert "no device can hold fp32: funasr needs about" in failure.message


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
