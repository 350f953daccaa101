"""The planner with the four real trainers and their recorded figures."""

import subprocess
import sys

import pytest

from tests.hardware.made_up import A100, PASCAL, T4, demand, gpu, worker
from voxtune.errors import DoesNotFit
from voxtune.internal.v1.fleet_pb2 import PlannedStage, Seat
from voxtune_common.hardware.machine import GIB
from voxtune_common.hardware.memory import MemoryModel
from voxtune_common.hardware.precision import precision_name
from voxtune_hardware.planning.planner import back_off, fix_stage, plan_for_fleet
from voxtune_hardware.planning.registry import INSTALLED

each_trainer = pytest.mark.parametrize("name", ["f5", "rvc", "funasr", "sovits"])


def planned_on(name, base, *cards):
    return plan_for_fleet(demand(base, name), [worker(*cards, service=name)])


@each_trainer
def test_every_base_is_planned_with_an_estimate(name):
    for base in INSTALLED.named(name).bases:
        for stage in planned_on(name, base.name, gpu(A100)).stages:
            assert stage.estimated_peak_bytes, f"{base.name} has not been calibrated for {stage.name}"


@each_trainer
def test_every_base_has_one_batch_on_all_cards_that_hold_it(name):
    for base in INSTALLED.named(name).bases:
        batches = []
        for card in (A100, T4, PASCAL):
            try:
                plan = planned_on(name, base.name, gpu(card))
            except DoesNotFit:
                assert card != A100
                continue
            assert plan.estimated_peak_bytes < gpu(card).total_bytes
            batches.append(
                [(each.settings.common.batch_size, each.settings.common.batch_seconds) for each in plan.stages]
            )
        assert batches == batches[:1] * len(batches), base.name


@each_trainer
def test_job_moves_from_the_cpu_to_a_gpu_with_its_settings_and_backs_off_there(name):
    wanted, plan = demand("", name), planned_on(name, "")
    for index in range(len(plan.stages)):
        attempts = []
        for serving in (worker(service=name), worker(gpu(A100), service=name)):
            stage = PlannedStage(demand=wanted, plan=plan, stage=index)
            seat = Seat(worker_id=serving.id, device_ids=[serving.machine.devices[0].id])
            plan = fix_stage(stage, [serving], [seat])
            attempts.append(plan.stages[index])
        on_cpu, on_gpu = attempts
        assert getattr(on_gpu.settings, name) == getattr(on_cpu.settings, name)
        assert on_gpu.settings.common.micro_batch_size == on_cpu.settings.common.micro_batch_size
        assert on_gpu.estimated_peak_bytes >= on_cpu.estimated_peak_bytes
        lowered = back_off(PlannedStage(demand=wanted, plan=plan, stage=index)).stages[index]
        assert lowered.estimated_peak_bytes < on_gpu.estimated_peak_bytes


@pytest.mark.parametrize(
    ("name", "key", "millions"), [("f5", "F5TTS_v1_Base", 337.1), ("rvc", "v2-40k", 36.46 + 71.41)]
)
def test_recorded_sizes_are_the_published_networks(name, key, millions):
    figures = MemoryModel(INSTALLED.named(name).package, key).figures()
    assert figures.trainable_parameters / 1e6 == pytest.approx(millions, rel=0.005)
    assert figures.weight_bytes == pytest.approx(4e6 * millions, rel=0.05)


def test_hardware_service_plans_without_the_trainers_dependencies():
    script = (
        "import sys, voxtune_hardware.server; from voxtune_common.trainer import load_trainer, trainer_names;"
        "[load_trainer(name) for name in trainer_names()];"
        "print(*{'torch', 'numpy', 'soundfile', 'transformers', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


def test_rvc_fits_a_4_gib_card_and_f5_is_refused_there():
    assert 1.61 * GIB < planned_on("rvc", "", gpu(PASCAL)).estimated_peak_bytes <= 3.5 * GIB
    with pytest.raises(DoesNotFit, match="--device cpu"):
        planned_on("f5", "", gpu(PASCAL))


@pytest.mark.parametrize(
    ("base", "card", "precision"),
    [
        ("paraformer-zh", T4, "fp32"),
        ("fun-asr-nano", T4, "fp32"),
        ("sensevoice-small", T4, "fp16"),
        ("paraformer-zh", A100, "bf16"),
        ("fun-asr-nano", A100, "bf16"),
    ],
)
def test_recognisers_that_overflow_in_fp16_are_not_given_it(base, card, precision):
    assert precision_name(planned_on("funasr", base, gpu(card)).precision) == precision
