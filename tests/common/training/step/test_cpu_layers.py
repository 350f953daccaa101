import copy

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from voxtune_common.training.step.cpu_layers import FEWEST_NUMBERS, CpuDropout, speed_up_training
from voxtune_common.vits.cpu_convs import PREFERS_PRODUCTS
from voxtune_common.vits.discriminators import Discriminator
from voxtune_common.vits.losses import discriminator_loss


@pytest.mark.parametrize("rate", [0.001, 0.1, 0.5, 0.9])
def test_dropout_drops_its_share_of_each_draws_four_numbers_independently_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    left = CpuDropout(rate)(torch.ones(2**18, 4))
    dropped = (left == 0).double()
    error = 5 * (rate * (1 - rate) / len(left)) ** 0.5

    assert dropped.mean(dim=0).tolist() == pytest.approx([rate] * 4, abs=error)
    assert left.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-3)
    torch.testing.assert_close(dropped.T.corrcoef(), torch.eye(4).double(), rtol=0, atol=0.01)


@pytest.mark.parametrize(("rate", "training", "value"), [(0, True, 1), (1, True, 0), (0.5, False, 1)])
def test_dropout_at_its_ends_and_in_scoring_is_torchs(rate, training, value):
    assert CpuDropout(rate).train(training)(torch.ones(FEWEST_NUMBERS)).unique().tolist() == [value]


def test_a_recomputed_dropout_drops_the_same_numbers_in_any_layout():
    states = torch.ones(261, 257).T.requires_grad_()
    left = checkpoint(lambda each: CpuDropout(0.3)(each).square(), states, use_reentrant=False)
    left.sum().backward()
    torch.testing.assert_close(states.grad, 2 * left)


def test_every_use_of_a_dropout_layer_is_replaced_and_one_that_was_off_stays_off():
    shared = nn.Dropout(0.2)
    speed_up_training(network := nn.Sequential(shared, shared, nn.Dropout(0.3).eval()))
    assert [(type(each), each.p, each.training) for each in network] == [
        *[(CpuDropout, 0.2, True)] * 2,
        (CpuDropout, 0.3, False),
    ]


@pytest.mark.skipif(not PREFERS_PRODUCTS, reason="Only a CPU with AVX2 and no AVX-512 multiplies for convolutions")
def test_a_discriminator_keeps_its_loss_and_its_gradients():
    torch.manual_seed(0)
    plain, (real, fake) = Discriminator([3], narrowing=2), torch.randn(2, 1, 1, 600)
    speed_up_training(network := copy.deepcopy(plain))
    results = []
    for each in (network, plain):
        loss = discriminator_loss(each, real, fake).sum()
        results.append([loss, *torch.autograd.grad(loss, [*each.parameters()])])

    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-3)
    assert network(real)[1][4].stride(1) == 1 != plain(real)[1][4].stride(1)
