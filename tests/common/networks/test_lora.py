import pytest
import torch
from torch import nn

from voxtune_common.networks.lora import LoraLinear, PeftLoraLinear, add_lora, merge_lora, merged_state

LAYERS = pytest.mark.parametrize("layer", [LoraLinear, PeftLoraLinear])


def network(layer=None):
    torch.manual_seed(0)
    made = nn.Sequential()
    made.add_module("q", nn.Linear(4, 3))
    made.add_module("seq", nn.Linear(3, 2, bias=False))
    if layer:
        add_lora(made, ["q"], rank=2, alpha=3, layer=layer)
    return made


def trained(made):
    return {name: each for name, each in made.named_parameters() if each.requires_grad}


@pytest.mark.parametrize(
    ("layer", "shapes"),
    [
        (LoraLinear, {"q.lora_A": (2, 4), "q.lora_B": (3, 2)}),
        (PeftLoraLinear, {"q.lora_A.default.weight": (2, 4), "q.lora_B.default.weight": (3, 2)}),
    ],
)
def test_only_a_targets_adapter_trains_under_the_names_that_checkpoints_have(layer, shapes):
    assert {name: each.shape for name, each in trained(network(layer)).items()} == shapes


@pytest.mark.parametrize(("layer", "drawn_first"), [(LoraLinear, []), (PeftLoraLinear, [(2, 3)])])
def test_a_seed_gives_the_weights_that_it_gives_a_linear_layer(layer, drawn_first):
    down, up = trained(network(layer)).values()
    network()
    expected = [nn.Linear(*shape, bias=False) for shape in (*drawn_first, (4, 2))][-1]
    assert torch.equal(down, expected.weight)
    assert not up.any()


@LAYERS
def test_the_layer_and_both_merges_add_the_scaled_product(layer):
    adapted, plain, states = network(layer), network(), torch.randn(5, 4)
    down, up = trained(adapted).values()
    with torch.no_grad():
        plain.q.weight += 1.5 * up.normal_() @ down

    torch.testing.assert_close(merged_state(adapted), plain.state_dict())
    torch.testing.assert_close(adapted(states), plain(states))
    merge_lora(adapted)
    assert type(adapted.q) is nn.Linear
    torch.testing.assert_close(adapted.state_dict(), plain.state_dict())
