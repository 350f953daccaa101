"""What CUDA graphs need of a step and of the loop, shown on a CPU with a capture that behaves like them."""

import pytest
import torch

from harness.operators import Watch
from harness.short_runs import ONE_BUCKET, RECIPES, WINDOWS, trained
from tests.common.training.step.fake_capture import FakeGraphCapture
from tests.training_rig import settings_for
from voxtune_common.trainer import load_trainer, trainer_names
from voxtune_common.training.data.loader import Loader
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.recipe import Context, Source
from voxtune_common.training.step.stepper import Stepper
from voxtune_toy.recipe import Gan


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_is_captured_once_for_a_bucket_and_replays_as_it_runs(name):
    """A read of a value fails the capture, a shape that varies adds a graph, and frozen Python changes weights."""
    replayed, eager = (
        trained(name, 2, lengths=ONE_BUCKET, capture=each, cuda_graphs=True) for each in (FakeGraphCapture(), None)
    )

    assert not [notice for notice in replayed.notices if "CUDA graph" in notice]
    assert len(replayed.stepper.graph_cache.graphs) == 1
    assert replayed.losses == eager.losses
    torch.testing.assert_close(replayed.weights, eager.weights, rtol=0, atol=0)
    for optimizer in eager.stepper.optimizers.values():
        assert all(optimizer.inner.state.get(each) for each in optimizer.parameters), "a parameter has no gradient"


@pytest.mark.slow
def test_replayed_updates_give_the_eager_loss_curve_over_200_updates():
    replayed, eager = (
        trained("sovits-gpt", 200, capture=FakeGraphCapture(), data_on_device=True, cuda_graphs=True),
        trained("sovits-gpt", 200, cuda_graphs=True),
    )
    assert len(replayed.stepper.graph_cache.graphs) == 2
    assert eager.mean_loss(WINDOWS[-1]) < eager.mean_loss(WINDOWS[0]) / 2
    assert replayed.losses == eager.losses


def test_no_trainer_is_left_out_of_that():
    assert {trainer for trainer, *_ in RECIPES.values()} == set(trainer_names()) - {"toy"}
    smoke_bases = {base.name for base in load_trainer("funasr").bases if base.name.startswith("smoke")}
    assert {base for trainer, base, *_ in RECIPES.values() if trainer == "funasr"} == smoke_bases


@pytest.mark.parametrize(
    "read",
    [float, bool, torch.Tensor.tolist, torch.Tensor.numpy, torch.nonzero, torch.unique, lambda x: x[x > 0]],
    ids=["float", "bool", "tolist", "numpy", "nonzero", "unique", "mask"],
)
def test_each_way_to_read_a_value_is_seen(read):
    watch, value = Watch(), torch.ones(1)
    with watch.watching():
        value[value.long() - 1] * 2
        assert not watch.host_reads
        read(value)
    assert watch.host_reads


class Telling(Gan):
    """Keeps each update's noise where a test can see it, and may do what a graph cannot hold."""

    reads, drifts, updates = False, False, 0

    def build(self):
        self.noise_drawn = torch.zeros(())
        return super().build()

    def generator_losses(self, batch):
        self.noise_drawn.copy_(torch.rand(()))
        if self.reads and batch["frames"].shape[1] < 30:
            batch["made"].sum().item()
        # A number from the host, which a graph keeps as it was at the capture.
        weight = 1 + self.updates if self.drifts else 1
        return {name: weight * loss for name, loss in super().generator_losses(batch).items()}


def toy_run(steps, capture=None, reads=False, drifts=False, **settings):
    torch.manual_seed(0)
    notices, drawn, losses = [], [], []
    settings = settings_for("toy", {"learning_rate": 0.01, "batch_size": 3, "seed": 1} | settings)
    recipe = Telling(Context("gan", settings, Source("gan"), torch.device("cpu"), notify=notices.append))
    recipe.reads, recipe.drifts = reads, drifts
    examples = [recipe.synthetic_example(seconds * share) for seconds in (0.5, 2) for share in (0.7, 0.9, 1, 1, 1, 1)]
    stepper = Stepper(recipe, recipe.build(), capture=capture)
    for step, update in enumerate(Loader(recipe, examples, [1.0] * len(examples), Ranks()).updates(range(steps))):
        recipe.updates = step
        stepper.update(update.micro_batches, step, rate_factor=1 - step / steps)
        drawn.append(recipe.noise_drawn.item())
        losses.append(stepper.take_losses())
    return {"weights": stepper.weights, "ema": stepper.ema, "drawn": drawn, "losses": losses}, notices, stepper


@pytest.mark.parametrize(
    ("steps", "settings"),
    [
        (40, {"ema_decay": 0.99, "data_on_device": True}),
        (12, {"micro_batch_size": 2, "max_grad_norm": 0.1}),
        (12, {"precision": "fp16"}),
    ],
    ids=str,
)
def test_replays_follow_the_rate_the_counts_the_average_and_the_seed_of_each_update(steps, settings):
    replayed, notices, stepper = toy_run(steps, FakeGraphCapture(), **settings)
    eager, _, _ = toy_run(steps, **settings | {"data_on_device": False})

    assert (len(stepper.graph_cache.graphs), notices) == (2, [])
    assert len(set(replayed["drawn"])) == steps
    torch.testing.assert_close(replayed, eager, rtol=0, atol=0)


def test_a_capture_that_fails_gives_way_to_eager_updates_with_one_notice_and_no_harm():
    # The long bucket comes first and is captured. The short one fails after the discriminator's turn.
    fallen_back, (notice,), stepper = toy_run(12, FakeGraphCapture(), reads=True)

    assert notice.startswith("The update could not be captured in a CUDA graph (RuntimeError: read")
    assert not stepper.graph_cache.graphs
    torch.testing.assert_close(fallen_back, toy_run(12)[0], rtol=0, atol=0)


@pytest.mark.parametrize("settings", [{}, {"precision": "fp16", "micro_batch_size": 2}], ids=str)
def test_a_graph_whose_first_replay_is_wrong_is_dropped_before_it_has_changed_a_weight(settings):
    fallen_back, (notice,), stepper = toy_run(12, FakeGraphCapture(), drifts=True, **settings)

    assert notice.startswith("A CUDA graph did not give the losses of an ordinary update (error was ")
    assert not stepper.graph_cache.graphs
    torch.testing.assert_close(fallen_back, toy_run(12, drifts=True, **settings)[0], rtol=0, atol=0)
