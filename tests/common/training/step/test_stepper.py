import pytest
import torch

from harness.operators import Watch
from tests.training_rig import settings_for
from voxtune_common.training.batches import collate
from voxtune_common.training.checkpoint.state import read_state, state_of, write_state
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.recipe import Context, Source
from voxtune_common.training.step.micro_batch import MicroBatch
from voxtune_common.training.step.optimizers import FIRST_LOSS_SCALE
from voxtune_common.training.step.stepper import SETTLING_BATCHES, Stepper
from voxtune_toy.recipe import create


def toy(base="steady-gan", stage="gan", **settings):
    torch.manual_seed(0)
    settings = settings_for("toy", {"learning_rate": 0.01} | settings)
    recipe = create(Context(stage, settings, Source(base), torch.device("cpu")))
    stepper = Stepper(recipe, recipe.build())
    examples = [recipe.synthetic_example(seconds) for seconds in (1, 2, 0.5, 1.5)]
    return recipe, stepper, examples


def pieces_of(recipe, examples, count=1, seed=0):
    counts = recipe.counts(examples)
    return [MicroBatch(collate(examples[n::count], {}), seed + n, counts, len(examples)) for n in range(count)]


def copy_of(stepper):
    return {name: tensor.detach().clone() for name, tensor in stepper.weights.items()}


@pytest.mark.parametrize(("optimizer", "reads"), [("adamw", False), ("adamw_8bit", True)])
def test_a_fused_update_reads_nothing_back_to_the_host(optimizer, reads):
    recipe, stepper, examples = toy(precision="fp16", max_grad_norm=1, ema_decay=0.9, optimizer=optimizer)
    stepper.update(pieces_of(recipe, examples, 2), 0, 1.0)
    seen = Watch()
    with seen.watching():
        stepper.update(pieces_of(recipe, examples, 2), 1, 1.0)
    assert bool(seen.host_reads) == reads


@pytest.mark.parametrize("count", [1, 2])
def test_an_update_is_what_a_plain_gan_step_does(count):
    recipe, stepper, examples = toy(max_grad_norm=0.05, weight_decay=0.1)
    plain, _, _ = toy()
    batch, frames = collate(examples, {}), sum(len(example.tensors["frames"]) for example in examples)
    turns = [
        (plain.discriminator, plain.discriminator_losses, {"betas": (0.8, 0.99)}),
        (plain.generator, plain.generator_losses, {}),
    ]
    optimizers = [torch.optim.AdamW(net.parameters(), 0.005, weight_decay=0.1, **more) for net, _, more in turns]
    for step in range(3):
        stepper.update(pieces_of(recipe, examples, count), step, 0.5)
        shared = plain.forward(batch)
        for (net, losses, _), optimizer in zip(turns, optimizers, strict=True):
            optimizer.zero_grad()
            (sum(losses(shared).values()) / frames).backward()
            torch.nn.utils.clip_grad_norm_(net.parameters(), 0.05)
            optimizer.step()

    torch.testing.assert_close(recipe.generator.state_dict(), plain.generator.state_dict(), rtol=0, atol=2e-5)
    torch.testing.assert_close(recipe.discriminator.state_dict(), plain.discriminator.state_dict(), rtol=0, atol=2e-5)


def test_a_split_gan_step_shows_both_phases_the_same_draws():
    recipe, stepper, examples = toy(base="gan")
    made = []
    recipe.generator.register_forward_hook(lambda _module, _inputs, output: made.append(output.detach()))
    stepper.update(pieces_of(recipe, examples[:1] * 2, 2), 0, 1.0)

    assert torch.equal(made[0], made[2])
    assert torch.equal(made[1], made[3])
    assert not torch.equal(made[0], made[1])


@pytest.mark.parametrize("optimizer", ["adamw", "adamw_8bit"])
def test_a_non_finite_gradient_is_skipped_and_lowers_the_loss_scale(optimizer):
    recipe, stepper, examples = toy("poisoned", "regressor", precision="fp16", optimizer=optimizer)
    before = copy_of(stepper)
    for step in range(1, 4):
        stepper.update(pieces_of(recipe, examples), step, 1.0)

    torch.testing.assert_close(copy_of(stepper), before, rtol=0, atol=0)
    assert stepper.skipped_in_a_row() == 3
    assert stepper.optimizers["generator"].loss_scale == 2**13


@pytest.mark.parametrize("settings", [{"optimizer": "adamw_8bit"}, {"precision": "fp16", "ema_decay": 0.5}], ids=str)
def test_saved_state_goes_on_bit_for_bit(tmp_path, settings):
    (recipe, unbroken, examples), (_, resumed, _) = toy("gan", **settings), toy("gan", **settings)
    for step in range(6):
        unbroken.update(pieces_of(recipe, examples, seed=step), step, 1.0)
    tensors, layout = state_of(unbroken)
    write_state(tensors, tmp_path, Ranks())
    read_state(resumed, tmp_path, layout, Ranks())
    for stepper in (unbroken, resumed):
        stepper.update(pieces_of(recipe, examples, seed=6), 6, 1.0)

    torch.testing.assert_close((copy_of(resumed), resumed.ema), (copy_of(unbroken), unbroken.ema), rtol=0, atol=0)


@pytest.mark.parametrize("loudness", [1, 10, 30])
def test_fp16_applies_its_very_first_update_however_large_the_gradients(loudness):
    recipe, stepper, examples = toy(precision="fp16")
    _, exact, _ = toy()
    for example in examples:
        example.tensors["frames"] *= loudness * 30
    for each in (stepper, exact):
        each.update(pieces_of(recipe, examples), 0, 1.0)

    assert stepper.optimizers["generator"].loss_scale < FIRST_LOSS_SCALE
    assert [int(optimizer.streak) for optimizer in stepper.optimizers.values()] == [1, 1]
    assert stepper.take_losses() == pytest.approx(exact.take_losses(), rel=0.01)


def test_forward_passes_that_keep_overflowing_collapse_the_scale():
    recipe, stepper, examples = toy("poisoned", "regressor", precision="fp16")
    for step in range(SETTLING_BATCHES):
        assert not stepper.scale_has_collapsed()
        stepper.update(pieces_of(recipe, examples), step, 1.0)
    assert stepper.scale_has_collapsed()


def test_a_first_batch_that_overflows_costs_fp16_one_update():
    (recipe, stepper, examples), (_, _, too_loud) = toy(precision="fp16"), toy()
    for example, other in zip(examples, too_loud, strict=True):
        example.tensors["frames"] *= 900
        other.tensors["frames"] *= 1e8
    stepper.update(pieces_of(recipe, too_loud), 0, 1.0)
    stepper.update(pieces_of(recipe, examples), 1, 1.0)

    assert [int(optimizer.streak) for optimizer in stepper.optimizers.values()] == [1, 1]
    assert not stepper.scale_has_collapsed()


def test_state_that_fp16_saved_goes_on_in_fp32_without_its_loss_scale(tmp_path):
    (recipe, half, examples), (_, resumed, _), (_, exact, _) = toy(precision="fp16"), toy(), toy()
    for stepper in (half, exact):
        stepper.update(pieces_of(recipe, examples), 0, 1.0)
    tensors, layout = state_of(half)
    write_state(tensors, tmp_path, Ranks())
    read_state(resumed, tmp_path, layout, Ranks())
    for stepper in (resumed, exact):
        stepper.update(pieces_of(recipe, examples), 1, 1.0)

    moments = [[v.norm() for k, v in state_of(each)[0].items() if k.endswith("exp_avg")] for each in (resumed, exact)]
    torch.testing.assert_close(*moments, rtol=0.1, atol=0)
