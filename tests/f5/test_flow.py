import pytest
import torch

from harness.operators import Watch
from tests.f5 import official
from voxtune_f5.architecture import PRESETS, Architecture
from voxtune_f5.flow import FlowMatching

E2 = {**official.TINY, **official.BEFORE_V1, "text_dim": 100, "conv_layers": 0}
FLAVOURS = {
    "v1": ("DiT", official.TINY),
    "before v1": ("DiT", {**official.TINY, **official.BEFORE_V1}),
    "unusual": ("DiT", {**official.TINY, "conv_layers": 0, "qk_norm": "rms_norm", "long_skip_connection": True}),
    "e2": ("UNetT", E2),
}
LENGTHS = [40, 23, 31]


def batch_of(frames=40):
    generator = torch.Generator().manual_seed(1)
    mel, text = torch.zeros(3, frames, 100), torch.full((3, frames), -1, dtype=torch.int32)
    for row, length in enumerate(LENGTHS):
        mel[row, :length] = torch.randn(length, 100, generator=generator)
        text[row, : length // 3] = torch.randint(2545, (length // 3,), generator=generator)
    return {"mel": mel, "text": text, "mel_lengths": torch.tensor(LENGTHS)}


def network_of(flavour, **options):
    backbone, arch = FLAVOURS[flavour]
    return FlowMatching(Architecture(backbone, **arch), 2545, **options)


@pytest.mark.parametrize("flavour", FLAVOURS)
@pytest.mark.parametrize(("prompt_drop", "condition_drop"), [(0, 0), (1, 0), (0, 1)])
def test_loss_and_gradients_equal_the_official_forward(flavour, prompt_drop, condition_drop):
    theirs = official.lively(
        official.cfm(*FLAVOURS[flavour], audio_drop_prob=prompt_drop, cond_drop_prob=condition_drop)
    )
    ours = network_of(flavour, prompt_drop=prompt_drop, condition_drop=condition_drop)
    ours.load_state_dict(theirs.state_dict())
    batch = batch_of()

    torch.manual_seed(7)
    loss = ours(batch)["flow"] / sum(LENGTHS)
    loss.backward()
    torch.manual_seed(7)
    # Our draws for the two drops, which the official model takes from Python. The rest, dropout too, then line up.
    torch.rand(2, 3)
    expected, _, _ = theirs(batch["mel"], batch["text"][:, :13].long(), lens=batch["mel_lengths"])
    expected.backward()

    torch.testing.assert_close(loss, expected, rtol=1e-6, atol=0)
    gradients = {name: parameter.grad for name, parameter in ours.named_parameters()}
    assert all(gradient is not None for gradient in gradients.values())
    wanted = {name: parameter.grad for name, parameter in theirs.named_parameters()}
    torch.testing.assert_close(gradients, wanted, rtol=1e-4, atol=1e-7)


def test_conditions_are_dropped_as_often_as_in_the_official_trainer():
    torch.manual_seed(0)
    draws = network_of("v1").draw(torch.zeros(20_000, 1, 1))
    assert draws.drop_text.float().mean() == pytest.approx(0.2, abs=0.01)
    assert draws.drop_prompt.float().mean() == pytest.approx(0.2 + 0.8 * 0.3, abs=0.01)
    assert draws.drop_prompt[draws.drop_text].all()


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_a_graph_can_hold_the_step_of_each_backbone(flavour):
    network, watch = network_of(flavour), Watch()
    batch = {"mel": torch.zeros(3, 48, 100), "text": torch.zeros(3, 48, dtype=torch.int32)}
    with watch.watching():
        network(batch | {"mel_lengths": torch.randint(10, 48, (3,))})["flow"].backward()
    assert (watch.host_reads, watch.host_writes) == ({}, 0)
    assert network.transformer.proj_out.weight.grad.shape == (100, 32)


def test_with_masked_attention_a_buckets_padding_changes_nothing():
    def error(network, frames):
        batch = batch_of(frames)
        torch.manual_seed(3)
        draws = network.draw(torch.zeros(3, 64, 100))
        draws = type(draws)(**{**vars(draws), "noise": draws.noise[:, :frames]})
        return network.error(batch["mel"], batch["text"], batch["mel_lengths"], draws).item()

    masked = official.lively(network_of("unusual", mask_attention=True)).eval()
    unmasked = network_of("unusual").eval()
    unmasked.load_state_dict(masked.state_dict())
    assert error(masked, 64) == pytest.approx(error(masked, 40), abs=1e-6)
    assert error(unmasked, 64) != pytest.approx(error(unmasked, 40), abs=1e-6)


@pytest.mark.parametrize("name", [name for name in PRESETS if name != "smoke"])
def test_presets_are_the_official_ones(name):
    config = official.preset(name)
    ours = PRESETS[name].config()
    run_time_choices = {"attn_backend", "attn_mask_enabled", "checkpoint_activations"}
    stated = {key: value for key, value in config["arch"].items() if key not in run_time_choices}
    assert stated.items() <= ours["arch"].items()
    assert (ours["backbone"], ours["mel_spec"]) == (config["backbone"], config["mel_spec"])
    with torch.device("meta"):
        theirs, built = official.cfm(config["backbone"], config["arch"]), FlowMatching(PRESETS[name], 2545)
    assert {key: each.shape for key, each in built.state_dict().items()} == {
        key: each.shape for key, each in theirs.state_dict().items()
    }
