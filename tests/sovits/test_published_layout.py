"""The path that the published weights take, with random ones of few layers under the published names."""

import json
from dataclasses import replace

import pytest
import torch
from transformers import BertConfig, BertForMaskedLM, HubertConfig, HubertModel

from tests.sovits.models import CPU, recipe_for, voice
from voxtune.errors import InvalidInput
from voxtune_common.training.recipe import Source
from voxtune_common.vits.convs import with_classic_norm_names
from voxtune_sovits import export, frozen
from voxtune_sovits.architecture import SynthesizerConfig, TokenModelConfig
from voxtune_sovits.features import Extractor, wave_of
from voxtune_sovits.networks.gan import GanSynthesizer
from voxtune_sovits.networks.token_model import TokenModel
from voxtune_sovits.sources import Weights
from voxtune_sovits.upstream_config import describe_stage1, describe_stage2
from voxtune_sovits.versions import Version

V2 = "gsv-v2final-pretrained"
STAGE1 = f"{V2}/s1bert25hz-5kh-longer-epoch=12-step=369668.ckpt"


def save(content, path):
    path.parent.mkdir(exist_ok=True)
    torch.save(content, path)


def save_transformer(model, folder):
    save(with_classic_norm_names(model.state_dict()), folder / "pytorch_model.bin")
    model.config.to_json_file(folder / "config.json")
    return model.eval()


@pytest.fixture
def hubert(models_dir):
    config = HubertConfig(num_hidden_layers=1, intermediate_size=16, conv_dim=[8] * 7, num_conv_pos_embeddings=4)
    return save_transformer(HubertModel(config), models_dir / "chinese-hubert-base")


@pytest.fixture(scope="module")
def generator():
    return GanSynthesizer(replace(SynthesizerConfig(Version.V2), layers=2, filter_width=16, decoder_width=32))


@pytest.fixture
def v2(models_dir, generator):
    save(
        {"weight": generator.state_dict(), "config": describe_stage2(generator.config)},
        models_dir / V2 / "s2G2333k.pth",
    )
    model = TokenModel(TokenModelConfig(width=16, heads=2, layers=1))
    save({"weight": model.state_dict(prefix="model."), "config": describe_stage1(model.config)}, models_dir / STAGE1)
    return model


@torch.no_grad()
def test_tokens_are_the_nearest_rows_of_the_published_codebook(v2, generator, hubert):
    audio = voice(1)
    content = generator.ssl_proj(hubert(torch.from_numpy(audio.samples)[None]).last_hidden_state.mT)[0].T

    tokens = Extractor(Weights(Source("v2")), CPU).tokens(wave_of(audio))

    # The first and last differ by what resampling does to the ends.
    assert torch.equal(tokens[1:-1], torch.cdist(content, generator.codebook).argmin(dim=1)[1:-1])


@torch.no_grad()
def test_bert_features_are_the_third_layer_from_the_end(models_dir):
    folder = models_dir / "chinese-roberta-wwm-ext-large"
    config = BertConfig(vocab_size=6, hidden_size=8, num_hidden_layers=4, num_attention_heads=2, intermediate_size=8)
    model = save_transformer(BertForMaskedLM(config), folder)
    vocabulary = {"[PAD]": 0, "[UNK]": 1, "[CLS]": 2, "[SEP]": 3, "你": 4, "好": 5}
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}}))

    expected = model(torch.tensor([[2, 4, 5, 1, 3]]), output_hidden_states=True).hidden_states[-3][0, 1:-1]

    torch.testing.assert_close(frozen.Bert(smoke=False)("你好吗"), expected)


def test_a_hubert_that_lacks_a_tensor_is_refused_rather_than_left_random(models_dir, hubert):
    weights = hubert.state_dict()
    del weights["encoder.layer_norm.bias"]
    save(weights, models_dir / "chinese-hubert-base" / "pytorch_model.bin")
    with pytest.raises(InvalidInput, match=r"chinese-hubert-base/pytorch_model.bin.*encoder.layer_norm.bias"):
        frozen.load_hubert(smoke=False)


def test_what_a_users_export_lacks_comes_from_the_published_base(v2, generator, tmp_path):
    tuned = GanSynthesizer(generator.config)
    (tmp_path / "mine").mkdir()
    export.export_stage2(tmp_path / "mine", tuned, epoch=1, step=1)

    weights = Weights(Source("mine", folder=tmp_path / "mine"))

    network = weights.gan(to_train=True)
    assert torch.equal(network.dec.conv_pre.weight, tuned.dec.conv_pre.weight.half().float())
    torch.testing.assert_close(network.enc_q.state_dict(), generator.enc_q.state_dict())
    torch.testing.assert_close(weights.token_model().state_dict(), v2.state_dict())


def test_a_half_downloaded_file_of_stage2_is_named_before_stage1_trains(v2, models_dir):
    whole = (models_dir / STAGE1).read_bytes()
    (models_dir / V2 / "s2D2333k.pth").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InvalidInput, match=r"s2D2333k.pth.*cut short"):
        recipe_for("gpt", Source("v2")).build()
