import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from voxtune_common.networks import cpu_linear
from voxtune_common.networks.cpu_linear import HalfWeightLinear, OneDnnProduct, halve_linears, speed_up_linears

needs_amd = pytest.mark.skipif(not cpu_linear.PREFERS_ONEDNN, reason="Only AMD's processors with AVX-512 use oneDNN")


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="This build of torch has no oneDNN")
@settings(max_examples=20)
@given(*[st.integers(2, 70)] * 3, st.lists(st.booleans(), min_size=3, max_size=3).filter(any), st.booleans())
def test_the_product_and_its_gradients_are_torchs(rows, inputs, outputs, trained, with_bias):
    torch.manual_seed(0)
    shapes = (rows, inputs), (outputs, inputs), (outputs,)
    given_ = [torch.randn(shape, requires_grad=each) for shape, each in zip(shapes, trained, strict=True)]
    given_[2] = given_[2] if with_bias or not any(trained[:2]) else None
    wanted, results = [each for each in given_ if each is not None and each.requires_grad], []
    for product in (OneDnnProduct.apply, F.linear):
        made = product(*given_)
        # A sum's gradient is one number repeated, and a transposed one's is not contiguous either.
        losses = made.sum(), made.T.contiguous().square().sum()
        results.append([made, *(torch.autograd.grad(each, wanted, retain_graph=True) for each in losses)])
    torch.testing.assert_close(*results, atol=2e-3, rtol=1e-4)


@needs_amd
def test_a_network_keeps_its_tensors_and_its_numbers_also_when_it_is_recomputed():
    torch.manual_seed(0)
    plain, states = (
        nn.Sequential(nn.Linear(256, 256), nn.ReLU(inplace=True), nn.Linear(256, 8)),
        torch.randn(2, 256, 40).mT,
    )
    network = copy.deepcopy(plain)
    before = dict(network.named_parameters())
    speed_up_linears(network)
    assert [(name, id(each)) for name, each in network.named_parameters()] == [(n, id(e)) for n, e in before.items()]
    assert "OneDnnProduct" in repr(network[0](states).grad_fn.next_functions)
    checkpoint(network, states, use_reentrant=False).square().mean().backward()
    plain(states).square().mean().backward()
    torch.testing.assert_close(*([each.grad for each in side.parameters()] for side in (network, plain)))
    with torch.autocast("cpu", torch.bfloat16):
        assert network[0](states).dtype == torch.bfloat16


@pytest.mark.skipif("fbgemm" not in torch.backends.quantized.supported_engines, reason="It needs an x86 processor")
@torch.no_grad()
def test_only_weights_that_lose_nothing_are_halved():
    torch.manual_seed(0)
    network, states = nn.Sequential(nn.Linear(32, 64).half().float(), nn.Linear(64, 8)), torch.randn(1, 3, 32)
    expected = network(states)
    halve_linears(network)
    assert [type(layer) for layer in network] == [HalfWeightLinear, nn.Linear]
    torch.testing.assert_close(network(states), expected)
