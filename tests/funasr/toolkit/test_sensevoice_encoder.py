import pytest
import torch
from funasr.models.sense_voice.model import SenseVoiceEncoderSmall

from voxtune_common.training.weights import same_every_time
from voxtune_funasr.toolkit.sensevoice_encoder import sensevoice_encoder

SHAPE = {"output_size": 16, "attention_heads": 2, "linear_units": 24}


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"num_blocks": 1, "tp_blocks": 1},
        {"num_blocks": 3, "tp_blocks": 2, "kernel_size": 5, "sanm_shfit": 1, "dropout_rate": 0.3},
        {"tp_blocks": 1, "input_layer": "conv2d", "normalize_before": False, "concat_after": True, "unknown": 1},
    ],
)
def test_a_seed_gives_the_official_encoders_weights_and_output(config):
    with same_every_time():
        official = SenseVoiceEncoderSmall(input_size=10, **SHAPE, **config).eval()
    with same_every_time():
        ours = sensevoice_encoder(10, SHAPE | config).eval()
    features, lengths = torch.randn(2, 9, 10), torch.tensor([9, 9])

    assert list(ours.state_dict()) == list(official.state_dict())
    torch.testing.assert_close(ours.state_dict(), official.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(ours(features, lengths), official(features.clone(), lengths)[0])
    for name, module in ours.named_modules():
        for setting in {"eps", "p"} & set(vars(module)):
            assert getattr(module, setting) == getattr(official.get_submodule(name), setting), name
