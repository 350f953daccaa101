import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from voxtune_common.vits.convs import NormedConv
from voxtune_common.vits.cpu_convs import use_product
from voxtune_common.vits.discriminators import TimeConv


def multiplies(layer, x):
    """Whether it becomes a product, after checking that its output and gradients stay the same."""
    use_product(other := copy.deepcopy(layer), fewest_channels=3)
    results = []
    for each in (layer, other):
        made = each(x.requires_grad_())
        results.append([made, *torch.autograd.grad(made.square().sum(), [x, *each.parameters()])])
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-4)
    return "Convolution" not in made.grad_fn.name()


@settings(max_examples=25)
@given(st.integers(1, 6), st.integers(1, 4), st.integers(0, 3), st.integers(6, 20), st.booleans())
def test_a_product_gives_what_a_wide_convolution_gives(kernel, stride, padding, length, bias):
    torch.manual_seed(0)
    conv = nn.Conv1d(3, 4, kernel, stride, padding, bias=bias)
    assert multiplies(NormedConv(conv), torch.randn(2, 3, length))
    assert multiplies(TimeConv(3, 4, kernel, stride), torch.randn(2, 3, 5, length))


@pytest.mark.parametrize(
    "conv",
    [
        nn.Conv1d(4, 4, 3, groups=2),
        nn.Conv1d(4, 4, 3, dilation=2),
        nn.Conv1d(4, 2, 3),
        nn.ConvTranspose1d(4, 4, 3),
        nn.Conv2d(4, 4, 3),
        nn.Conv2d(4, 4, (1, 3), stride=(2, 1)),
        nn.Conv2d(4, 4, (1, 3), padding=1),
    ],
    ids=repr,
)
def test_other_convolutions_stay_as_they_are(conv):
    assert not multiplies(NormedConv(conv), torch.randn(2, 4, *[9] * len(conv.stride)))
