import pytest

from tests.hardware import made_up
from voxtune.errors import DoesNotFit, InvalidInput
from voxtune.internal.v1.fleet_pb2 import Demand, PlannedStage, Seat
from voxtune.v1.settings_pb2 import PRECISION_BF16, PRECISION_FP16, PRECISION_FP32
from voxtune_common.hardware.machine import GIB, Device, DeviceKind, Host, Machine, System, Version
from voxtune_hardware.planning.planner import fix_stage, plan_for_fleet, plan_on

HOST = Host("host", System.LINUX, 8, 32 * GIB, 32 * GIB)
TEN_MINUTES = {"clip_count": 100, "seconds": 600, "longest_seconds": 10, "speaker_count": 1, "bandwidth_hz": 15_000}


def card(name="NVIDIA A16", gib=16, capability="8.6"):
    return Device("GPU-0", DeviceKind.CUDA, name, gib * GIB, gib * GIB * 15 // 16, Version.parse(capability))


def plan(device=None, base="", model=None, data=None, common=None, **rvc):
    device = device or card()
    source = {"trainer": "rvc", "model": {"id": "m-1", **model}} if model else {"trainer": "rvc", "base": base}
    settings = {"common": common or {}, "rvc": rvc}
    demand = Demand(base=source, settings=settings, training=[TEN_MINUTES | (data or {})], weights=[1])
    return plan_on(demand, Machine(HOST, (device,)), [device])


def rvc_of(planned):
    return planned.stages[-1].settings.rvc


def windows_of(planned):
    return planned.x_pad, planned.x_query, planned.x_center, planned.x_max


def own_model(version="v2", rate=40_000, **details):
    return {"version": version, "sample_rate": rate, "details": {"size": "full", "pitch": "true", **details}}


def refined_model(rate, **traits):
    return {"version": "v2", "sample_rate": rate, "traits": {"vocoder": "refinegan", **traits}}


@pytest.mark.parametrize(
    ("device", "precision", "windows", "slice_seconds"),
    [
        (card("NVIDIA GeForce GTX 1650", 4, "7.5"), PRECISION_FP32, (1, 5, 30, 32), 3.0),
        (card("NVIDIA GeForce GTX 1080", 8, "6.1"), PRECISION_FP32, (1, 6, 38, 41), 3.0),
        (card("NVIDIA GeForce RTX 3050 Laptop GPU", 4, "8.6"), PRECISION_BF16, (1, 5, 30, 32), 3.7),
        (card("Tesla V100-SXM2-16GB", 16, "7.0"), PRECISION_FP16, (3, 10, 60, 65), 3.7),
        (card("NVIDIA A16", 16, "8.6"), PRECISION_BF16, (3, 10, 60, 65), 3.7),
        (card("NVIDIA GeForce RTX 4060 Ti 16GB", 16, "8.9"), PRECISION_BF16, (3, 10, 60, 65), 3.7),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_precision_and_memory_decide_windows_and_slices(device, precision, windows, slice_seconds):
    planned = plan(device)
    assert (planned.precision, windows_of(planned), rvc_of(planned).slice_seconds) == (
        precision,
        windows,
        slice_seconds,
    )


def test_a_jobs_precision_comes_before_the_services_default(monkeypatch):
    monkeypatch.setenv("VOXTUNE_RVC_PRECISION", "fp32")
    assert (windows_of(plan()), rvc_of(plan()).slice_seconds) == ((1, 6, 38, 41), 3.0)
    assert windows_of(plan(common={"precision": PRECISION_FP16})) == (3, 10, 60, 65)


@pytest.mark.parametrize(
    ("bandwidth", "rate"),
    [(0, 40_000), (4000, 32_000), (16_000, 32_000), (19_000, 40_000), (22_050, 48_000), (48_000, 48_000)],
)
def test_rate_follows_the_recordings_bandwidth_and_not_their_rate(bandwidth, rate):
    assert rvc_of(plan(data={"bandwidth_hz": bandwidth, "seconds_by_rate": {96_000: 600}})).sample_rate == rate


@pytest.mark.parametrize(
    ("asked", "rate"),
    [
        ({"vocoder": "refinegan", "data": {"bandwidth_hz": 11_000}}, 24_000),
        ({"vocoder": "refinegan", "data": {"bandwidth_hz": 22_000}}, 32_000),
        ({"base": "refinegan-24k"}, 24_000),
        ({"base": "scratch", "vocoder": "refinegan", "sample_rate": 40_000}, 40_000),
        ({"model": refined_model(48_000)}, 48_000),
    ],
)
def test_refinegan_brings_its_rates_loss_and_memory(asked, rate):
    planned = plan(**asked)
    chosen = rvc_of(planned)
    assert (chosen.vocoder, chosen.sample_rate, chosen.multiscale_mel) == ("refinegan", rate, True)
    assert planned.estimated_peak_bytes > GIB
    assert planned.estimated_peak_bytes != plan(sample_rate=max(rate, 32_000)).estimated_peak_bytes


def test_a_base_decides_the_variant():
    chosen = rvc_of(plan(base="v1-48k"))
    assert (chosen.version, chosen.sample_rate, chosen.pitch_guidance) == ("v1", 48_000, True)
    chosen = rvc_of(plan(model=own_model("v1", pitch="false", content_model="spin")))
    assert (chosen.version, chosen.sample_rate, chosen.pitch_guidance) == ("v1", 40_000, False)
    assert chosen.content_model == "spin"


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"base": "v2-40k", "sample_rate": 48_000}, "is v2 at 40 kHz with pitch, but .* v2 at 48 kHz"),
        ({"model": own_model(), "version": "v1"}, "is v2 at 40 kHz with pitch, but .* v1 at 40 kHz"),
        ({"model": own_model(), "pitch_guidance": False}, "with pitch, but .* without pitch"),
        ({"model": own_model(rate=24_000, size="custom")}, "can convert but cannot be trained"),
        ({"sample_rate": 44_100}, "32000, 40000 or 48000"),
        ({"sample_rate": 0}, "32000, 40000 or 48000"),
        ({"sample_rate": 24_000}, "24000 with RefineGAN"),
        ({"base": "v2-32k", "vocoder": "refinegan"}, "is v2 at 32 kHz with pitch, but .* RefineGAN v2"),
        ({"base": "refinegan-32k", "vocoder": "hifi-gan"}, "is RefineGAN v2 at 32 kHz with pitch, but"),
        ({"vocoder": "refinegan", "pitch_guidance": False}, "only as v2 with pitch"),
        ({"vocoder": "refinegan", "sample_rate": 40_000}, "No pair is published"),
        ({"model": refined_model(48_000, has_discriminator=False)}, "No pair is published"),
        ({"content_model": "../models"}, "not a name"),
        ({"voice_name": "../voice"}, "names files"),
        ({"voice_name": "my_trained_voice"}, "Applio would not find"),
        ({"voice_name": "G_man"}, "Applio would not find"),
    ],
)
def test_what_cannot_work_is_refused_before_training(asked, message):
    with pytest.raises(InvalidInput, match=message):
        plan(**asked)


def test_a_content_model_that_the_base_never_heard_is_noted():
    assert any("adapt to spin" in note for note in plan(content_model="spin").notes)
    assert not any("adapt to" in note for note in plan(base="scratch", content_model="spin").notes)


def test_a_run_goes_to_its_end_and_exports_that_unless_the_user_lets_the_score_decide():
    def exports_last(planned):
        return any("The last weights are exported" in note for note in planned.notes)

    assert plan().stages[-1].settings.common.patience == 0
    assert exports_last(plan())
    assert not exports_last(plan(common={"patience": 10}))
    assert not exports_last(plan(common={"average_best": 1}))


def test_a_small_card_splits_the_batch_and_a_tiny_one_is_refused_with_numbers():
    hours = {"seconds": 7200, "clip_count": 1000}
    small, large = (plan(card("GTX", gib, "6.1"), data=hours) for gib in (4, 24))
    ours, theirs = (each.stages[-1].settings.common for each in (small, large))
    assert ours.micro_batch_size < ours.batch_size == theirs.batch_size == theirs.micro_batch_size
    # Weights, gradients and two moments for 108 million parameters.
    assert large.estimated_peak_bytes > 1.61 * GIB
    assert small.estimated_peak_bytes < 4 * GIB
    with pytest.raises(DoesNotFit, match=r"needs about [\d.]+ GiB"):
        plan(card("GTX", 1, "6.1"))


def test_the_conversion_windows_are_noted_once_however_many_attempts_start():
    serving = made_up.worker(service="rvc")
    seat = Seat(worker_id=serving.id, device_ids=[serving.machine.devices[-1].id])
    demand = Demand(base={"trainer": "rvc", "base": "smoke"}, training=[TEN_MINUTES], weights=[1])
    planned = plan_for_fleet(demand, [serving])
    for _ in range(3):
        planned = fix_stage(PlannedStage(demand=demand, plan=planned), [serving], [seat])
    assert sum("Conversion windows" in note for note in planned.notes) == 1
