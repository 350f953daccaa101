import pytest
import torch

from voxtune.errors import InvalidInput
from voxtune_common.networks.hubert import build_hubert, load_hubert
from voxtune_common.vits.convs import with_classic_norm_names

CONFIG = {
    "hidden_size": 16,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
    "intermediate_size": 8,
    "conv_dim": [8] * 7,
    "num_conv_pos_embeddings": 2,
}


@pytest.mark.parametrize(("kind", "class_name"), [("hubert", "HubertModel"), ("wav2vec2", "Wav2Vec2Model")])
def test_a_recognisers_half_precision_file_with_the_older_names_gives_its_encoder(kind, class_name):
    config, audio = CONFIG | {"model_type": kind}, torch.randn(1, 2000)
    original = build_hubert(config)
    stored = with_classic_norm_names(original.half().state_dict(prefix=f"{kind}.")) | {"lm_head.bias": torch.ones(3)}

    loaded = load_hubert(config, stored, "mine")

    assert (type(loaded).__name__, loaded.training) == (class_name, False)
    assert torch.equal(loaded(audio).last_hidden_state, original.float()(audio).last_hidden_state)


def test_a_tensor_that_is_missing_or_of_another_shape_is_named():
    weights = build_hubert(CONFIG).state_dict()
    with pytest.raises(InvalidInput, match=r"mine does not fit.*encoder.layer_norm.bias, \[3\] for \[16\]"):
        load_hubert(CONFIG, {**weights, "encoder.layer_norm.bias": torch.ones(3)}, "mine")
    del weights["encoder.layer_norm.bias"]
    with pytest.raises(InvalidInput, match=r"mine lacks encoder.layer_norm.bias"):
        load_hubert(CONFIG, weights, "mine")
