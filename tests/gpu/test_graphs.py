"""Needs a CUDA device. On a machine without the servers' packages: pytest --noconftest tests/gpu"""

import pytest
import torch

from harness.short_runs import RECIPES, WINDOWS, trained
from voxtune.v1.settings_pb2 import PRECISION_FP16
from voxtune_common.training.checkpoint.async_writer import LEAST_BYTES, AsyncWriter
from voxtune_common.training.step.cuda_graphs import CudaGraphCapture

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
GPU = "cuda:0"
PACKAGES = {"f5": "f5_tts", "sensevoice": "funasr", "paraformer": "funasr", "nano": "funasr"}


@pytest.mark.parametrize("name", RECIPES)
def test_graphs_learn_as_eager_updates_do_over_200_updates(name):
    pytest.importorskip(PACKAGES.get(name, "torch"))
    graphed, eager = (
        trained(name, 200, device=GPU, cuda_graphs=True, data_on_device=True),
        trained(name, 200, device=GPU),
    )

    assert graphed.notices == eager.notices
    assert 0 < len(graphed.stepper.graph_cache.graphs) <= 2
    # The draws are the same, so at first only the order of additions differs. A GAN then drifts apart.
    for replayed, run in zip(graphed.losses[:6], eager.losses, strict=False):
        assert replayed == pytest.approx(run, rel=0.02, abs=1e-3)
    for window in WINDOWS:
        assert graphed.mean_loss(window) == pytest.approx(eager.mean_loss(window), rel=0.1, abs=0.02)


@pytest.mark.parametrize("settings", [{"precision": PRECISION_FP16}, {"micro_batch_size": 1}], ids=str)
def test_a_graph_holds_loss_scaling_and_a_split_gan_step(settings):
    graphed, eager = (trained("rvc", 40, device=GPU, cuda_graphs=each, **settings) for each in (True, False))
    assert graphed.stepper.graph_cache.graphs
    assert graphed.mean_loss(slice(20, 40)) == pytest.approx(eager.mean_loss(slice(20, 40)), rel=0.1)


@pytest.mark.parametrize("name", ["sovits-gpt", "sovits-flow", "whisper", "f5", "sensevoice"])
def test_compiled_blocks_in_a_graph_learn_as_eager_ones_do(name):
    pytest.importorskip(PACKAGES.get(name, "torch"))
    tuned, eager = (trained(name, 200, device=GPU, cuda_graphs=each, compile_blocks=each) for each in (True, False))
    assert tuned.notices == eager.notices
    for window in WINDOWS:
        assert tuned.mean_loss(window) == pytest.approx(eager.mean_loss(window), rel=0.1, abs=0.02)


def test_each_replay_draws_what_its_seeds_give_eagerly():
    drawn = torch.zeros(2, 8, device=GPU)

    def update(restart):
        for row in drawn:
            restart()
            row.copy_(torch.rand(8, device=GPU))

    replay = CudaGraphCapture(torch.device(GPU)).capture(update, restarts=2)
    for seeds in ((1, 2), (3, 3), (1, 2)):
        replay(seeds)
        expected = [torch.rand(8, device=GPU, generator=torch.Generator(GPU).manual_seed(seed)) for seed in seeds]
        assert torch.equal(drawn, torch.stack(expected))


def test_training_goes_on_after_cuda_refuses_a_capture():
    class Spoiled(CudaGraphCapture):
        def capture(self, update, restarts):
            def reading(restart):
                update(restart)
                torch.ones((), device=GPU).item()

            return super().capture(reading, restarts)

    fallen_back = trained("sovits-gpt", 8, device=GPU, capture=Spoiled(torch.device(GPU)), cuda_graphs=True)
    assert ["CUDA graph" in notice for notice in fallen_back.notices] == [True]
    assert torch.cuda.current_stream() == torch.cuda.default_stream()
    for after, eager in zip(fallen_back.losses, trained("sovits-gpt", 8, device=GPU).losses, strict=True):
        assert after == pytest.approx(eager, rel=0.02)


def test_a_background_write_holds_what_the_queued_kernels_will_have_computed():
    writer, live, told = AsyncWriter(), torch.zeros(LEAST_BYTES, device=GPU), []
    for _ in range(100):
        live += 1
    writer.write("state", {"a": live}, lambda kept: kept["a"].unique().tolist(), told.append, wait=False)
    live += 1
    writer.finish()
    assert told == [[100]]
