import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxtune.errors import InvalidInput
from voxtune.internal.v1.fleet_pb2 import Demand
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.v1.clips_pb2 import DatasetSummary
from voxtune.v1.hardware_pb2 import DescribedGpu
from voxtune.v1.models_pb2 import Model
from voxtune.v1.settings_pb2 import OPTIMIZER_ADAMW, OPTIMIZER_ADAMW_8BIT, PRECISION_BF16, Settings
from voxtune_common.hardware.machine import GIB, Device, DeviceKind, Host, Machine, System
from voxtune_common.serving.limits import check_limits
from voxtune_f5.plan import TRAINER
from voxtune_hardware.planning.planner import plan_for_described, plan_on

CPU = Device("cpu", DeviceKind.CPU, "CPU", 64 * GIB, 64 * GIB)
MPS = Device("mps", DeviceKind.MPS, "Apple M2", 32 * GIB, 32 * GIB, unified_memory=True)


def host(system=System.LINUX):
    return Host("worker", system, 32, 64 * GIB, 64 * GIB)


def demand(minutes=10, longest=12, base="", model=None, common=None, **own):
    clips = max(2, int(minutes * 10))
    data = DatasetSummary(clip_count=clips, transcribed_count=clips, seconds=minutes * 60, longest_seconds=longest)
    source = ModelSource(trainer="f5", base=base, model=model)
    return Demand(base=source, settings=Settings(common=common, f5=own), training=[data])


def on_gpu(wanted, gib=24, capability="8.6"):
    return plan_for_described(wanted, DescribedGpu(vram_gib=gib, capability=capability), host(), {}, None)


def on(device, wanted, system=System.LINUX):
    return plan_on(wanted, Machine(host(system), (device,)), [device])


def common_of(plan):
    return plan.stages[-1].settings.common


def test_ten_minutes_get_the_official_rate_and_batch():
    common = common_of(on_gpu(demand()))
    assert (common.learning_rate, common.batch_size, common.max_grad_norm, common.weight_decay) == (1e-5, 64, 1, 0.01)
    assert common.batch_seconds * 24000 / 256 == pytest.approx(3200, abs=10)


@given(
    st.floats(0.5, 60_000), st.none() | st.integers(1, 10**7), st.sampled_from([each.name for each in TRAINER.bases])
)
def test_any_run_leaves_its_warm_up_and_its_average_leaves_the_base(minutes, steps, base):
    plan = on_gpu(demand(minutes, base=base, common={"steps": steps}), gib=80)
    common = common_of(plan)
    check_limits(plan.stages[-1].settings)
    assert common.warmup_steps <= common.steps / 10
    assert common.ema_decay**common.steps < 0.001
    assert common.batch_seconds >= 12


def test_a_run_counted_in_epochs_is_scaled_too():
    common = common_of(on_gpu(demand(common={"epochs": 100, "batch_size": 10})))
    assert (common.warmup_steps, common.HasField("steps"), common.HasField("batch_seconds")) == (50, False, False)


def test_the_official_warm_up_on_a_short_run_is_pointed_out():
    assert any("end within its warm-up" in note for note in on_gpu(demand(common={"warmup_steps": 20000})).notes)


def test_frames_are_turned_into_seconds():
    assert common_of(on_gpu(demand(batch_frames=9375))).batch_seconds == 100


def test_a_plans_own_settings_can_be_given_again():
    first = on_gpu(demand(batch_frames=3200)).stages[-1].settings
    again = demand()
    again.settings.CopyFrom(first)
    assert on_gpu(again).stages[-1].settings == first


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (demand(batch_frames=8), r"batch_frames counts mel frames.*longest clip \(12.0 s\).*1125 or more.*batch_size"),
        (demand(common={"batch_seconds": 4}), "batch_seconds counts seconds.*12 or more"),
        (demand(batch_frames=3200, common={"batch_seconds": 50}), "only one of them"),
        (demand(tokenizer="custom"), "needs its tokens"),
        (demand(vocabulary="data/vocab.txt"), "not its path"),
        (demand(vocabulary=" \na\n", tokenizer="char"), "is for the custom tokenizer"),
    ],
    ids=["frames", "seconds", "both units", "no vocabulary", "a path", "wrong tokenizer"],
)
def test_settings_that_cannot_work_are_refused_before_the_job_starts(wanted, message):
    with pytest.raises(InvalidInput, match=message):
        on_gpu(wanted)


@pytest.mark.parametrize("base", ["", "F5TTS_Base", "E2TTS_Base"])
def test_the_plan_says_that_published_weights_are_not_for_commercial_use(base):
    assert on_gpu(demand(base=base)).base_license.startswith("CC-BY-NC")


def test_training_from_scratch_on_minutes_of_speech_is_warned_of():
    plan = on_gpu(demand(base="F5TTS_v1_Small"))
    assert common_of(plan).learning_rate == 7.5e-5
    assert any("starts from random weights" in note for note in plan.notes)


def test_bf16_is_preferred_since_fp16_overflows():
    assert on_gpu(demand()).precision == PRECISION_BF16


def test_a_small_card_splits_the_same_batch_and_fits():
    small, large = on_gpu(demand(batch_frames=9600), gib=8), on_gpu(demand(batch_frames=9600), gib=80)
    assert common_of(small).batch_seconds == common_of(large).batch_seconds
    assert (
        common_of(small).micro_batch_size < common_of(large).micro_batch_size
        or common_of(small).activation_checkpointing
    )
    assert small.estimated_peak_bytes < 8 * GIB
    # Weights, gradients, two moments and the average, in fp32.
    assert large.estimated_peak_bytes > 20 * 337_096_804


def test_a_users_own_size_of_network_gets_an_estimate_and_its_guess_repeated():
    details = {"backbone": "DiT", "dim": "768", "depth": "24", "parameters": "200000000", "assumed": "Taken for v1."}
    plan = on_gpu(demand(model=Model(id="mine", version="custom DiT", details=details)))
    small, base = (on_gpu(demand(base=name)).estimated_peak_bytes for name in ("F5TTS_v1_Small", "F5TTS_v1_Base"))
    assert small < plan.estimated_peak_bytes < base
    assert "Taken for v1." in plan.notes


@pytest.mark.parametrize("device", [CPU, MPS], ids=["cpu", "mps"])
def test_the_8_bit_optimizer_is_for_cuda_alone(device):
    wanted = demand(common={"optimizer": OPTIMIZER_ADAMW_8BIT})
    assert on_gpu(wanted).optimizer == OPTIMIZER_ADAMW_8BIT
    plan = on(device, wanted)
    assert plan.optimizer == OPTIMIZER_ADAMW
    assert any(note.startswith("optimizer") and "CUDA" in note for note in plan.notes)


def test_workers_follow_the_system_unless_f5_num_workers_is_set(monkeypatch):
    monkeypatch.delenv("F5_NUM_WORKERS", raising=False)
    assert on(MPS, demand(), System.MACOS).loader_workers == on(CPU, demand(), System.WINDOWS).loader_workers == 0
    assert on_gpu(demand()).loader_workers > 0
    monkeypatch.setenv("F5_NUM_WORKERS", "3")
    assert on(MPS, demand(), System.MACOS).loader_workers == 3
