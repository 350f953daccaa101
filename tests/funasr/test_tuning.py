import pytest
import torch
from torch import nn

from voxtune.errors import InvalidInput
from voxtune.v1.funasr_pb2 import FunasrSettings
from voxtune_common.networks.lora import merged_state
from voxtune_common.training.recipe import Phase
from voxtune_funasr.tuning import tune, with_adam_settings


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(
            nn.ModuleDict({"q_proj": nn.Linear(4, 4), "v_proj": nn.Linear(4, 4, bias=False)}) for _ in range(11)
        )
        self.head = nn.Linear(4, 2)

    def forward(self, states):
        for layer in self.layers:
            states = states + layer.v_proj(layer.q_proj(states).tanh())
        return self.head(states)


def tuned(also=(), **settings):
    torch.manual_seed(0)
    network = Network()
    tune(network, FunasrSettings(**settings), ("q_proj", "v_proj"), also)
    return network


def trained(network):
    return {name for name, parameter in network.named_parameters() if parameter.requires_grad}


@pytest.mark.parametrize("typed", [["layers.1", "head"], ["layers.1., head"]])
def test_a_prefix_freezes_whole_parts_of_names(typed):
    frozen = trained(tuned()) - trained(tuned(freeze=typed))
    assert frozen == {f"layers.1.{name}" for name in ("q_proj.weight", "q_proj.bias", "v_proj.weight")} | {
        "head.weight",
        "head.bias",
    }


def test_adapters_go_only_where_nothing_is_frozen():
    network = tuned(lora_rank=2, lora_targets=["v_proj"], freeze=[f"layers.{n}" for n in range(10)], also=["head"])
    assert trained(network) == {"layers.10.v_proj.lora_A", "layers.10.v_proj.lora_B", "head.weight", "head.bias"}


def test_new_adapters_change_nothing():
    states = torch.randn(3, 4)
    assert torch.equal(tuned(lora_rank=2)(states), tuned()(states))


def test_merged_weights_give_the_adapted_output_in_the_original_network():
    adapted, original, states = tuned(lora_rank=2, lora_alpha=3), tuned(), torch.randn(3, 4)
    before, layer = original(states), adapted.layers[0].q_proj
    for name in trained(adapted):
        nn.init.normal_(adapted.get_parameter(name), std=0.2)
    change = merged_state(adapted)["layers.0.q_proj.weight"] - original.layers[0].q_proj.weight
    torch.testing.assert_close(change, 1.5 * layer.lora_B @ layer.lora_A)
    original.load_state_dict(merged_state(adapted))
    torch.testing.assert_close(original(states), adapted(states))
    assert not torch.allclose(original(states), before)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"freeze": ["encoder"]}, "freeze has 'encoder', but no tensor's name starts so. The model has: layers.0"),
        ({"freeze": ["layers", "head"]}, "nothing to train"),
        ({"freeze": ["layers"], "lora_rank": 2}, "Every layer that LoRA adapts .* is frozen"),
        ({"lora_rank": 2, "lora_targets": ["proj"]}, "lora_targets has 'proj'.*named: head, q_proj, v_proj"),
    ],
)
def test_names_that_match_nothing_are_refused(settings, cause):
    with pytest.raises(InvalidInput, match=cause):
        tuned(**settings)


def test_adam_takes_what_is_set_and_keeps_the_rest():
    phase = with_adam_settings(
        Phase("", Network(), dict, betas=(0.8, 0.98)), FunasrSettings(adam_beta1=0, adam_epsilon=1e-6)
    )
    assert (phase.betas, phase.eps) == ((0, 0.98), 1e-6)
