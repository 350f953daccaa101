import json

import pytest
import torch
import yaml
from safetensors.torch import save_file

from tests.f5 import official
from voxtune.errors import InvalidInput
from voxtune_common.training.recipe import Source
from voxtune_f5.inference import inspect
from voxtune_f5.network import load_network
from voxtune_f5.sources import open_source


@pytest.fixture(scope="module")
def model():
    return official.lively(official.cfm())


@pytest.fixture(scope="module")
def other():
    return official.lively(official.cfm())


def save(content, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    (save_file if path.suffix == ".safetensors" else torch.save)(content, path)


def loaded(folder, ema=None):
    base = open_source(Source("mine", folder=folder), ema)
    return load_network(base, base.vocabulary).state_dict()


def architecture_in(folder):
    return open_source(Source("mine", folder=folder)).architecture


LAYOUTS = {
    "model_500.pt": lambda model, other: official.training_checkpoint(other, model, update=500, ema_step=500),
    "published.safetensors": lambda model, _: official.average_of(model, 1_250_000),
    "bare.safetensors": lambda model, _: model.state_dict(),
    "pruned.pt": lambda model, _: {"ema_model_state_dict": model.state_dict()},
    "compiled.pt": lambda model, _: {f"module._orig_mod.{key}": each for key, each in model.state_dict().items()},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_saved_weights_and_never_random_ones(tmp_path, model, other, name):
    save(LAYOUTS[name](model, other), tmp_path / name)
    torch.testing.assert_close(loaded(tmp_path), model.state_dict(), rtol=0, atol=0)
    found = inspect(tmp_path)
    assert (found.version, found.sample_rate, found.details["tokens"]) == ("custom DiT", 24000, "2545")
    assert int(found.details["parameters"]) == sum(parameter.numel() for parameter in model.parameters())
    assert "no commercial use" in found.license


def test_half_precision_weights_are_trained_in_full_precision(tmp_path, model):
    halved = {key: each.half() for key, each in model.state_dict().items()}
    save(halved, tmp_path / "model.safetensors")
    torch.testing.assert_close(loaded(tmp_path), {key: each.float() for key, each in halved.items()}, rtol=0, atol=0)


def test_an_average_that_never_left_its_base_gives_way_to_the_online_weights(tmp_path, model, other):
    save(official.training_checkpoint(model, other, update=1000, ema_step=1_251_000), tmp_path / "model_last.pt")
    assert "online weights, because the average is still 99%" in inspect(tmp_path).details["weights"]
    torch.testing.assert_close(loaded(tmp_path), model.state_dict())
    torch.testing.assert_close(loaded(tmp_path, ema=True), other.state_dict())


def test_of_a_runs_folder_the_newest_checkpoint_is_taken(tmp_path, model, other):
    save(official.average_of(other), tmp_path / "pretrained_model_1250000.safetensors")
    for update, weights in ((900, other), (1000, model)):
        save(official.training_checkpoint(weights, weights, update, update), tmp_path / f"model_{update}.pt")
    (tmp_path / "._model_1000.pt").write_bytes(b"Mac OS X")
    torch.testing.assert_close(loaded(tmp_path), model.state_dict())


@pytest.mark.parametrize("names", [("anna.pt", "ben.pt"), ("anna/model_last.pt", "ben/model_100.pt")])
def test_two_models_at_once_are_refused(tmp_path, model, names):
    for name in names:
        save(model.state_dict(), tmp_path / name)
    with pytest.raises(InvalidInput, match="Import one at a time"):
        inspect(tmp_path)


def config_text(mel_spec=None, **changes):
    return yaml.safe_dump({"model": {"backbone": "DiT", "arch": official.TINY | changes, "mel_spec": mel_spec}})


@pytest.mark.parametrize(
    ("name", "beside"),
    [
        ("mine.pt", {"mine.yaml": "\ufeff" + config_text(**official.BEFORE_V1).replace("\n", "\r\n")}),
        ("mine.pt", {"setting.json": json.dumps({"exp_name": "F5TTS_Base"})}),
        ("F5TTS_Base/mine.pt", {}),
        ("model_1200000.pt", {}),
    ],
)
def test_the_older_design_is_told_from_v1_though_their_tensors_are_alike(tmp_path, model, name, beside):
    save(model.state_dict(), tmp_path / name)
    for file, text in beside.items():
        (tmp_path / file).write_bytes(text.encode())
    found = architecture_in(tmp_path)
    assert (found.text_mask_padding, found.pe_attn_head) == (False, 1)
    assert "assumed" not in inspect(tmp_path).details


def test_saved_mel_filters_are_dropped_and_mark_the_older_design(tmp_path, model):
    filters = {"ema_model.mel_spec.mel_stft.mel_scale.fb": torch.ones(513, 100)}
    save(official.average_of(model) | filters, tmp_path / "old.safetensors")
    torch.testing.assert_close(loaded(tmp_path), model.state_dict())
    assert architecture_in(tmp_path).pe_attn_head == 1


def test_a_bare_file_is_taken_for_v1_and_says_so(tmp_path, model):
    save(model.state_dict(), tmp_path / "mine.pt")
    assert architecture_in(tmp_path).text_mask_padding
    assert "F5TTS_Base.yaml" in inspect(tmp_path).details["assumed"]


@pytest.mark.parametrize("name", ["F5TTS_v1_Base", "F5TTS_Base", "E2TTS_Base", "F5TTS_v1_Small", "E2TTS_Small"])
def test_a_full_size_checkpoint_is_named_for_its_preset(tmp_path, name):
    config = official.preset(name)
    with torch.device("meta"):
        shapes = official.cfm(config["backbone"], config["arch"]).state_dict()
    save({key: torch.zeros(()).expand(each.shape) for key, each in shapes.items()}, tmp_path / "model_last.pt")
    (tmp_path / "config.yaml").write_text((official.PACKAGE / "configs" / f"{name}.yaml").read_text())
    assert architecture_in(tmp_path).name == name


def test_a_grown_embedding_needs_its_own_vocabulary(tmp_path):
    vocabulary = tmp_path / "vocab.txt"
    vocabulary.write_text(official.VOCABULARY_FILE.read_text(encoding="utf-8") + "क\n", encoding="utf-8")
    save(official.cfm(vocabulary_file=vocabulary).state_dict(), tmp_path / "hindi.pt")
    assert inspect(tmp_path).details["tokens"] == "2546"
    vocabulary.unlink()
    with pytest.raises(InvalidInput, match=r"for 2546 tokens, but the published vocabulary has 2545.*vocab\.txt"):
        inspect(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.yaml", config_text(dim=1024), "another model's"),
        ("config.yaml", config_text({"mel_spec_type": "bigvgan"}), "changes mel_spec_type"),
        ("config.yaml", config_text(text_mask_padding="perhaps"), "true or false"),
        ("config.yaml", "model:\n\tarch: 1", "line 2 is not valid YAML"),
        ("config.yaml", "model: {arch: 3}", "settings by name"),
        ("setting.json", "[]", "exp_name"),
        ("vocab.txt", " \na\n".encode("utf-16"), "Save it as UTF-8"),
        ("vocab.txt", b"a" * (2**20 + 1), "over 1 MiB"),
        ("reference.wav", b"RIFF", "needs its words"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_wrong_file_beside_the_weights_is_named(tmp_path, model, name, content, message):
    save(model.state_dict(), tmp_path / "mine.pt")
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InvalidInput, match=message):
        inspect(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transformer.proj_out.bias": None}, "1 missing"),
        ({"transformer.proj_out.weight": None}, "lacks transformer.proj_out.weight"),
        ({"transformer.lora_a": torch.zeros(1)}, "1 unexpected"),
        ({"transformer.proj_out.bias": torch.full((100,), torch.nan)}, "diverged"),
    ],
)
def test_weights_that_do_not_fit_are_refused(tmp_path, model, change, message):
    save({key: each for key, each in (model.state_dict() | change).items() if each is not None}, tmp_path / "mine.pt")
    with pytest.raises(InvalidInput, match=message):
        inspect(tmp_path)


@pytest.mark.parametrize("name", ["mine.pt", "mine.safetensors"])
def test_a_cut_download_is_refused(tmp_path, model, name):
    save(model.state_dict(), tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-2000])
    with pytest.raises(InvalidInput, match=r"(?i)fetch it again"):
        inspect(tmp_path)


def test_pickled_code_is_not_run(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    save({"model_state_dict": Marker()}, tmp_path / "mine.pt")
    with pytest.raises(InvalidInput, match="no pickled code"):
        inspect(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [{"encoder.weight": torch.zeros(2)}, [1, 2], {"model_state_dict": torch.zeros(2)}])
def test_another_tools_weights_are_not_claimed(tmp_path, content):
    save(content, tmp_path / "model.pt")
    assert inspect(tmp_path) is None
