"""Model folders as they are published, left by FunASR's trainer or uploaded, and the ones that we write."""

import base64
import json
import shutil

import pytest
import torch
import yaml

from tests.funasr.toolkit.models import CPU, SMOKE_BASES, built, edit_config, exported, noise, official, source_of
from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import TranscribeRequest
from voxtune_common.audio import encode_wav
from voxtune_funasr import inference
from voxtune_funasr.plan import TRAINER


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    return {base: exported(built(base), tmp_path_factory.mktemp(base)) for base in SMOKE_BASES}


@pytest.fixture
def copy_of(originals, tmp_path):
    return lambda family, to="model": shutil.copytree(originals[f"smoke-{family}"], tmp_path / to)


def weights_in(folder):
    return torch.load(folder / "model.pt", weights_only=True)


def assert_holds(made, folder):
    torch.testing.assert_close(dict(made.network.state_dict()), weights_in(folder), rtol=0, atol=0)


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def settings_text(folder):
    return "".join(path.read_text() for path in folder.rglob("*config*.*"))


@pytest.mark.parametrize(
    ("base", "family", "repository"),
    [
        ("sensevoice-small", "sensevoice", "FunAudioLLM/SenseVoiceSmall"),
        ("paraformer-zh", "paraformer", "funasr/paraformer-zh"),
        ("fun-asr-nano", "nano", "FunAudioLLM/Fun-ASR-Nano-2512"),
    ],
)
def test_a_published_base_is_read_from_the_models_dir_and_its_export_stands_alone(
    base, family, repository, copy_of, tmp_path, monkeypatch
):
    monkeypatch.setenv("VOXTUNE_MODELS_DIR", str(tmp_path / "models"))
    published = copy_of(family, f"models/{repository}")
    training = {"dataset_conf": {"sos": "${model_conf.sos}"}, "optim": "adamw", "model_conf.sos": 1}
    edit_config(published, {**training, "frontend_conf.cmvn_file": None, "frontend_conf.dither": 1.0})
    (published / "README.md").write_text("---\nlicense: other\nlicense_name: model-license\n---\n# A model\n")
    (published / "requirements.txt").write_text("a-package\n")
    torch.save({name: tensor + 1 for name, tensor in weights_in(published).items()}, published / "model.pt")

    made = built(base)
    assert_holds(made, published)
    export = exported(made, tmp_path / "export")
    shutil.rmtree(tmp_path / "models")
    moved = export.rename(tmp_path / "elsewhere")

    theirs = official(moved)
    torch.testing.assert_close(theirs.model.state_dict(), made.network.state_dict(), rtol=0, atol=0)
    assert (theirs.kwargs["dataset_conf"]["sos"], theirs.kwargs["frontend"].dither) == (1, 0)
    assert str(tmp_path) not in settings_text(moved)
    assert not (moved / "requirements.txt").exists()
    assert inference.inspect(moved).license == "model-license"


def test_a_folder_left_by_funasrs_trainer_loads_with_its_own_weights_and_exports_them_alone(copy_of, tmp_path):
    folder, base = copy_of("paraformer"), copy_of("paraformer", "base")
    (folder / "configuration.json").unlink()
    tuned = {name: tensor + 1 for name, tensor in weights_in(folder).items()}
    moments = [{name: tensor.clone() for name, tensor in tuned.items()} for _ in range(2)]
    state = {f"module._orig_mod.{name}": tensor for name, tensor in tuned.items()}
    torch.save({"epoch": 3, "state_dict": state, "optimizer": moments}, folder / "model.pt")
    paths = {"tokenizer_conf.token_list": "/gone/base/tokens.json", "frontend_conf.cmvn_file": r"C:\base\am.mvn"}
    edit_config(folder, {**paths, "init_param": str(base / "model.pt")})

    export = exported(built(folder), tmp_path / "export")
    torch.testing.assert_close(weights_in(export), tuned, rtol=0, atol=0)
    assert (export / "model.pt").stat().st_size == pytest.approx((base / "model.pt").stat().st_size, rel=0.01)
    assert "base" not in settings_text(export)


def test_tied_weights_are_stored_once(originals):
    state = weights_in(originals["smoke-nano"])
    assert state["llm.lm_head.weight"].data_ptr() == state["llm.model.embed_tokens.weight"].data_ptr()


def test_a_folder_is_found_inside_an_upload_and_other_tools_files_are_not_claimed(copy_of, tmp_path):
    copy_of("sensevoice", "upload/my model")
    model = inference.inspect(tmp_path / "upload")
    assert (model.version, model.sample_rate) == ("SenseVoiceSmall", 16000)
    assert TRAINER.may_own(["my model/config.yaml", "my model/model.pt"])
    built(tmp_path / "upload")

    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "config.yaml").write_text("model:\n  name: F5TTS_v1_Base\n")
    assert inference.inspect(tmp_path / "other") is None


def test_files_saved_by_windows_editors_give_the_same_model(copy_of, tmp_path):
    clean, edited = copy_of("paraformer"), copy_of("paraformer", "edited")
    for name in ("config.yaml", "configuration.json", "am.mvn", "seg_dict", "tokens.json"):
        text = (edited / name).read_text(encoding="utf-8")
        (edited / name).write_text(text + "\n\n", encoding="utf-8-sig", newline="\r\n")
    recording = tmp_path / "noise.wav"
    recording.write_bytes(encode_wav(noise(1).samples, 16000))
    with torch.no_grad():
        heard = [
            list(inference.load(source_of(folder), CPU).transcribe(recording, TranscribeRequest()))
            for folder in (clean, edited)
        ]
    assert heard[0][0].text
    assert heard[0] == heard[1]
    official(exported(built(edited), tmp_path / "export"))


def test_what_names_code_or_a_download_is_neither_followed_nor_passed_on(copy_of, tmp_path):
    folder = copy_of("nano")
    (folder / "model.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit_config(
        folder,
        {
            "trust_remote_code": True,
            "remote_code": str(folder / "model.py"),
            "vad_model": "named-model",
            "audio_encoder_conf.hub": "ms",
            "llm_conf.load_kwargs": {"attn_implementation": "named-kernel"},
            "model_conf.normalize": "named-class",
            "dataset_conf.index_ds": "${oc.env:HOME}",
            "dataset_conf.noise": "/named/noise.scp",
        },
    )
    edit_json(folder / "llm/config.json", auto_map={"AutoConfig": "named.Config"}, _attn_implementation="named-kernel")
    edit_json(folder / "llm/tokenizer_config.json", tokenizer_file="/named/tokenizer.json")

    export = exported(built(folder), tmp_path / "export")
    assert not (tmp_path / "ran").exists()
    assert not (export / "model.py").exists()
    for word in ("named", "remote_code", "hub", "oc.env"):
        assert word not in settings_text(export)


@pytest.mark.parametrize("where", ["config.yaml", "configuration.json"])
@pytest.mark.parametrize("relative", [True, False])
def test_a_path_outside_the_folder_is_never_opened(copy_of, tmp_path, where, relative):
    folder = copy_of("sensevoice")
    (folder / "bpe.model").rename(tmp_path / "outside.model")
    named = "../outside.model" if relative else str(tmp_path / "outside.model")
    edit_json(folder / "configuration.json", file_path_metas={})
    if where == "config.yaml":
        edit_config(folder, {"tokenizer_conf.bpemodel": named})
    else:
        edit_json(folder / where, file_path_metas={"tokenizer_conf": {"bpemodel": named}})
    with pytest.raises(InvalidInput, match=r"lies outside the model's folder\. Copy outside\.model into"):
        inference.inspect(folder)


def write(name, content):
    return lambda folder: (folder / name).write_bytes(content)


def remove(name):
    return lambda folder: (folder / name).unlink()


def configure(**changes):
    return lambda folder: edit_config(folder, {key.replace("__", "."): value for key, value in changes.items()})


def reweigh(change):
    return lambda folder: torch.save(change(weights_in(folder)), folder / "model.pt")


def repeat_aliases(folder):
    lines = [f"  a{level}: &a{level} [{', '.join([f'*a{level - 1}' if level else '0'] * 9)}]" for level in range(9)]
    with (folder / "config.yaml").open("a") as config:
        config.write("train_conf:\n" + "\n".join(lines))


@pytest.mark.parametrize(
    ("family", "damage", "cause"),
    [
        ("sensevoice", remove("model.pt"), "names model.pt, which is not in the model's folder"),
        ("sensevoice", remove("am.mvn"), "names am.mvn, which is not in the model's folder"),
        ("sensevoice", write("am.mvn", b"<Nnet>\n"), "am.mvn lacks 560 shifts and scales"),
        ("sensevoice", write("bpe.model", b"version https://git-lfs"), "bpe.model cannot be used"),
        ("paraformer", write("model.pt", b"version https://git-lfs"), "model.pt"),
        ("paraformer", write("tokens.json", b'["a", "b"'), "tokens.json.* cannot be used"),
        ("paraformer", write("config.yaml", b"model: [Paraformer"), "config.yaml cannot be read"),
        ("paraformer", write("config.yaml", b""), "config.yaml holds no keys"),
        ("paraformer", write("config.yaml", b"model: !!python/name:os.getcwd"), "config.yaml cannot be read"),
        ("paraformer", write("config.yaml", b" " * (5 << 20)), "config.yaml is over 4 MiB"),
        ("paraformer", repeat_aliases, "stands for over 200,000 values"),
        ("paraformer", configure(train_conf__again="${train_conf}"), "refers to itself"),
        ("paraformer", configure(model="SeacoParaformer"), "model: SeacoParaformer, and Voxtune runs only"),
        ("paraformer", configure(model="iic/speech_paraformer"), "where a training run found its base"),
        ("paraformer", configure(encoder="ConformerEncoder"), "encoder: ConformerEncoder.*only with SANMEncoder"),
        ("paraformer", configure(frontend_conf__fs=8000), "fs: 8000.*only with 16000"),
        ("paraformer", configure(encoder_conf="wide"), "encoder_conf in config.yaml must hold keys"),
        ("paraformer", configure(encoder_conf__num_blocks=10**9), "num_blocks: 1000000000, and the most is 256"),
        ("paraformer", configure(encoder_conf__attention_heads=7), "config.yaml cannot be used"),
        ("paraformer", configure(encoder_conf__linear_units=96), r"of another shape \(such as encoder"),
        ("paraformer", reweigh(lambda state: {f"net.{key}": each for key, each in state.items()}), "missing"),
        ("paraformer", reweigh(lambda state: {"optimizer": {}}), "holds no state dict"),
        ("nano", reweigh(lambda state: {k: each for k, each in state.items() if "llm" not in k}), r"such as llm\."),
        ("nano", remove("llm/tokenizer.json"), "has no llm/tokenizer.json"),
        ("nano", write("llm/config.json", b'{"model_type": "llama"}'), "not of a Qwen3 model"),
    ],
)
def test_a_damaged_or_foreign_folder_is_refused_with_the_cause(copy_of, family, damage, cause):
    folder = copy_of(family)
    damage(folder)
    with pytest.raises(InvalidInput, match=cause):
        inference.inspect(folder)


@pytest.fixture
def nano_with_timestamps(copy_of):
    """As published: a bf16 language model, and a CTC head that the official class builds."""
    folder = copy_of("nano")
    ranks = (f"{base64.b64encode(bytes([byte])).decode()} {byte}\n" for byte in range(256))
    (folder / "multilingual.tiktoken").write_text("".join(ranks))
    paths = json.loads((folder / "configuration.json").read_text())["file_path_metas"]
    paths["dataset_conf"] = {"ctc_tokenizer_conf": {"vocab_path": "multilingual.tiktoken"}}
    edit_json(folder / "configuration.json", file_path_metas=paths)
    head = {
        "ctc_decoder": "Transformer",
        "ctc_decoder_conf": {"downsample_rate": 1, "ffn_dim": 32, "llm_dim": 64, "n_layer": 1},
        "ctc_vocab_size": 256,
        "dataset_conf": {"ctc_tokenizer": "SenseVoiceTokenizer", "ctc_tokenizer_conf": {"vocab_path": None}},
    }
    edit_config(folder, {**head, "llm_conf.llm_dtype": "bf16"})
    (folder / "model.pt").unlink()
    torch.save(official(folder).model.state_dict(), folder / "model.pt")
    return folder


def test_nanos_timestamp_head_is_exported_as_it_came(nano_with_timestamps, tmp_path):
    theirs = official(exported(built(nano_with_timestamps), tmp_path / "export")).model
    base = {name: tensor.float() for name, tensor in weights_in(nano_with_timestamps).items()}
    torch.testing.assert_close(dict(theirs.state_dict()), base, rtol=0, atol=0)
    assert theirs.ctc_decoder is not None


@pytest.mark.parametrize("fault", ["lacks 20 of its 22 tensors", "audio encoder, which this job changed"])
def test_a_timestamp_head_that_would_mislead_is_reported_and_left_out(nano_with_timestamps, tmp_path, fault):
    if "lacks" in fault:
        reweigh(lambda state: {k: each for k, each in state.items() if "ctc_decoder" not in k})(nano_with_timestamps)
    notices = []
    made = built(nano_with_timestamps, notices=notices)
    if "changed" in fault:
        made.network.audio_encoder.tp_norm.bias.data += 1e-4
    export = exported(made, tmp_path / "export")
    assert fault in notices[0]
    assert not any(name.startswith("ctc") for name in weights_in(export))
    assert "ctc_decoder" not in yaml.safe_load((export / "config.yaml").read_bytes())
    assert official(export).model.ctc_decoder is None
