"""Faults that are planted in the device cost a job its speed, and no more."""

import pytest
import torch
from torch.utils.data._utils.pin_memory import pin_memory

from harness.posing.state import GPU
from tests.common.training.test_loop import weights_of
from voxtune.errors import Diverged, VoxtuneError
from voxtune.plan_notes import notes_of
from voxtune.v1.settings_pb2 import PRECISION_FP32
from voxtune_common.hardware.host import probe_host
from voxtune_common.training.checkpoint.async_writer import LEAST_BYTES, MOST_OF_FREE_MEMORY, AsyncWriter
from voxtune_common.training.data.loader import HostBatches
from voxtune_common.training.pinning import pinning

SETTINGS = {"steps": 12, "checkpoint_every_steps": 4, "cuda_graphs": True, "data_on_device": True}


def illegal_access(*_):
    raise torch.AcceleratorError("CUDA error: an illegal memory access was encountered")


def refusal_as_on_wsl():
    raise torch.AcceleratorError("CUDA error: out of memory")


def test_after_a_cuda_error_the_job_goes_on_from_its_checkpoint_with_no_speedups_and_no_pinning(rig, data, gpu):
    def strike_once_saved(update):
        if update.checkpoint.saved.checkpoint.id.endswith("resume-4-1"):
            gpu.before_operator = illegal_access

    job = rig.job("toy", data, base="regressor", **SETTINGS)
    job.attempt(strike_once_saved)
    assert gpu.pins and gpu.replays
    gpu.before_operator, gpu.pins, gpu.replays = lambda _: None, 0, 0
    job.run()

    assert (job.job.attempt, gpu.pins, gpu.replays) == (2, 0, 0)
    assert job.notices[-2:] == [
        "Attempt 1 was cut short. The GPU gave an error (AcceleratorError: CUDA error: an illegal memory access was "
        "encountered). The next attempt goes without cuda_graphs, data_on_device, pinned_memory, which is slower.",
        "Going on from the checkpoint of step 4.",
    ]
    assert [note.value for note in notes_of(job.job.plan) if note.setting == "cuda_graphs"] == ["false"]
    unbroken = rig.train("toy", data, base="regressor", **SETTINGS)
    torch.testing.assert_close(weights_of(job), weights_of(unbroken), rtol=0, atol=0)


def test_a_cuda_error_that_comes_again_at_once_fails_the_job(rig, data, gpu):
    gpu.before_operator = illegal_access
    job = rig.job("toy", data, base="regressor", **SETTINGS)
    with pytest.raises(VoxtuneError, match=r"The GPU gave an error .*illegal memory access"):
        job.run()
    assert job.job.attempt == 2


@pytest.mark.parametrize("error", [RuntimeError("cutlassF: no kernel found to launch!"), AssertionError("stride")])
def test_an_error_that_does_not_name_cuda_gets_the_same_second_attempt(rig, data, gpu, error):
    def strike(_):
        gpu.before_operator = lambda _: None
        raise error

    gpu.before_operator = strike
    job = rig.train("toy", data, base="regressor", **SETTINGS)
    assert (job.job.attempt, gpu.replays) == (2, 0)


def test_after_fp16_diverges_the_job_ends_in_fp32(rig, data, gpu):
    job = rig.train("toy", data, base="loud", precision="fp16", micro_batch_size=4, **SETTINGS)

    assert not job.record.overflowed and not job.record.demand.settings.common.HasField("micro_batch_size")
    assert (job.job.attempt, job.job.plan.precision) == (2, PRECISION_FP32)
    assert job.notices[0] == (
        "Attempt 1 was cut short. Training stopped giving finite numbers in fp16. "
        "The next attempt is in fp32, which is slower."
    )


def test_what_diverges_in_fp32_too_fails_and_is_advised_no_other_precision(rig, data, gpu):
    job = rig.job("toy", data, base="poisoned", precision="fp16", steps=2)
    with pytest.raises(Diverged, match=r"lower learning_rate\.$"):
        job.run()
    assert job.job.attempt == 2


def test_a_system_that_refuses_to_pin_memory_costs_no_attempt(rig, data, gpu):
    gpu.before_pinning = refusal_as_on_wsl
    assert rig.train("toy", data, base="heavy", steps=4, checkpoint_every_steps=2).job.attempt == 1


@pytest.mark.parametrize(("room", "pins"), [(1.5, 0), (2.5, 1)])
def test_buffers_are_pinned_only_if_they_fit_once_rounded_up(gpu, room, pins):
    live, told = {"a": torch.ones(LEAST_BYTES + 1, dtype=torch.uint8, device=GPU)}, []
    writer = AsyncWriter(writers=round(MOST_OF_FREE_MEMORY * probe_host().free_memory_bytes / (room * LEAST_BYTES)))
    with pinning(allowed=True):
        writer.write("state", live, lambda kept: kept["a"].device.type, told.append, wait=False)
        writer.finish()
    assert (told, gpu.pins) == (["cpu"], pins)


def test_a_loaders_thread_hands_on_batches_that_it_could_not_pin(gpu):
    gpu.before_pinning, batches = refusal_as_on_wsl, HostBatches([[{"frames": torch.ones(2)}]])
    with pinning(allowed=True):
        assert pin_memory(batches).streams[0][0]["frames"].tolist() == [1, 1]
