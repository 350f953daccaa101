import json
import os
from enum import StrEnum
from pathlib import PosixPath

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from voxtune.errors import Diverged, InvalidInput
from voxtune_sovits.checkpoints import ForeignFile, Kind, read_checkpoint, read_weights, unpickle
from voxtune_sovits.export import signature, write_stage1, write_stage2

STAGE1 = {"model.ar_text_embedding.word_embeddings.weight": torch.full((732, 2), 0.1)}
FLOW = {
    "cfm.estimator.proj_out.weight": torch.ones(100, 2),
    "cfm.estimator.transformer_blocks.0.attn.to_out.0.bias": torch.ones(2),
}
LORA = {"cfm.base_model.model.estimator.transformer_blocks.0.attn.to_q.lora_A.default.weight": torch.ones(4, 2)}


def gan(symbols=732, width=512, pro=False):
    weights = {"enc_p.text_embedding.weight": torch.ones(symbols, 2), "dec.conv_pre.weight": torch.ones(width, 1, 1)}
    return weights | ({"sv_emb.weight": torch.ones(4, 1)} if pro else {})


def saved(folder, content):
    torch.save(content, folder / "voice.pth")
    return folder / "voice.pth"


@pytest.mark.reference
def test_every_upstream_sample_is_named_and_read_whole(reference):
    folder = reference / "sovits" / "checkpoints"
    samples = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    assert samples
    for name, expected in samples.items():
        checkpoint = read_checkpoint(folder / name)
        for field in expected.keys() & {"kind", "version", "symbols", "lora_rank"}:
            assert getattr(checkpoint, field) == expected[field], (name, field)
        assert checkpoint.info == (expected["info"] or ""), name
        assert checkpoint.weights.keys() == expected["tensors"].keys(), name
        for key, tensor in checkpoint.weights.items():
            assert list(tensor.shape) == expected["tensors"][key]["shape"]
            assert tensor.double().sum().item() == pytest.approx(expected["tensors"][key]["sum"], abs=1e-3)
        if "utils.HParams" in expected["pickled_globals"]:
            assert isinstance(checkpoint.config["model"], dict), name


@pytest.mark.parametrize(
    ("version", "weights", "rank", "first_bytes"),
    [
        ("v1", gan(322), None, b"PK"),
        ("v2", gan(), None, b"01"),
        ("v2Pro", gan(pro=True), None, b"05"),
        ("v2ProPlus", gan(width=8, pro=True), None, b"06"),
        ("v3", FLOW, None, b"02"),
        ("v4", FLOW, None, b"04"),
        ("v3", LORA, 4, b"03"),
        ("v4", LORA, 4, b"04"),
    ],
)
def test_export_carries_its_marker_and_reads_back(tmp_path, version, weights, rank, first_bytes):
    path = tmp_path / "voice.pth"
    write_stage2(path, weights | {"enc_q.pre.weight": torch.ones(1)}, {"data": {"hop": 640}}, version, 8, 96, rank)
    checkpoint = read_checkpoint(path)
    assert path.read_bytes()[:2] == first_bytes
    assert (checkpoint.kind, checkpoint.version, checkpoint.lora_rank) == (Kind.S2_EXPORT, version, rank)
    assert (checkpoint.info, checkpoint.config["data"]) == ("8epoch_96iteration", {"hop": 640})
    assert checkpoint.weights.keys() == weights.keys()
    assert {tensor.dtype for tensor in checkpoint.weights.values()} == {torch.float16}


def test_a_whole_v4_has_the_names_of_the_network_that_peft_has_wrapped(tmp_path):
    write_stage2(tmp_path / "voice.pth", FLOW, {}, "v4", 1, 1)
    _, content = unpickle(tmp_path / "voice.pth")
    assert content["lora_rank"] == 1
    assert list(content["weight"]) == [
        "cfm.base_model.model.estimator.proj_out.weight",
        "cfm.base_model.model.estimator.transformer_blocks.0.attn.to_out.0.base_layer.bias",
    ]


@pytest.mark.parametrize(
    ("version", "kibibytes", "first_bytes"),
    [
        ("v1", 82_942, b"PK"),
        ("v1", 82_978, b"00"),
        ("v2", 83_014, b"PK"),
        ("v2", 82_977, b"01"),
        ("v3", 768_000, b"PK"),
    ],
)
def test_full_size_export_is_marked_only_where_its_size_would_mislead(version, kibibytes, first_bytes):
    assert signature(version, False, kibibytes * 1024) == first_bytes


@pytest.mark.parametrize("name", ["声音 é.ckpt", ".ckpt", "no-suffix", "x" * 250 + ".ckpt"])
def test_stage1_export_is_plain_data_under_any_name(tmp_path, name):
    label = StrEnum("Label", ["v2"]).v2
    write_stage1(tmp_path / name, STAGE1, {"data": {"max_sec": 54}, "version": label}, epoch=3)
    content = torch.load(tmp_path / name, weights_only=True)
    assert (content["info"], content["config"]) == ("GPT-e3", {"data": {"max_sec": 54}, "version": "v2"})
    checkpoint = read_checkpoint(tmp_path / name)
    assert (checkpoint.stage, checkpoint.version, checkpoint.symbols) == (1, None, "v2")
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_weights_beyond_half_precision_leave_the_earlier_export_alone(tmp_path):
    path = tmp_path / "voice.ckpt"
    write_stage1(path, STAGE1, {}, epoch=1)
    with pytest.raises(Diverged, match=r"model\.alpha"):
        write_stage1(path, STAGE1 | {"model.alpha": torch.tensor([1e6])}, {}, epoch=2)
    assert read_checkpoint(path).info == "GPT-e1"


def test_failed_write_leaves_no_partial_file(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(IsADirectoryError):
        write_stage1(tmp_path / "taken", STAGE1, {}, epoch=1)
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


@pytest.mark.parametrize(
    ("content", "version"),
    [
        ({"weight": gan(322), "config": {"version": "v2"}}, "v1"),
        ({"weight": gan(width=768, pro=True), "config": {"version": "v2"}}, "v2ProPlus"),
        ({"weight": gan(width=8, pro=True), "config": {"model": {"version": "v2ProPlus"}}}, "v2ProPlus"),
        ({"weight": FLOW, "config": {"version": "v3"}, "info": "pretrained_s2G_v4"}, "v4"),
        ({"weight": FLOW, "config": [1, 2]}, None),
        ({"model": gan(pro=True), "iteration": 4}, "v2Pro"),
    ],
)
def test_unmarked_file_is_known_by_its_shapes_before_its_label(tmp_path, content, version):
    assert read_checkpoint(saved(tmp_path, content)).version == version


def test_lightning_resume_file_is_read_despite_its_pickled_folder(tmp_path):
    settings = {"config": {"model": {"n_layer": 24}}, "output_dir": PosixPath("logs/voice")}
    checkpoint = read_checkpoint(saved(tmp_path, {"state_dict": STAGE1, "hyper_parameters": settings}))
    assert (checkpoint.kind, checkpoint.config) == (Kind.S1_RESUME, {"model": {"n_layer": 24}})


def test_discriminator_is_not_taken_for_a_voice(tmp_path):
    path = saved(tmp_path, {"weight": {"discriminators.0.conv_post.bias": torch.ones(1)}})
    assert read_checkpoint(path).kind is Kind.S2_DISCRIMINATOR


@pytest.mark.parametrize("first_bytes", [b"PK", b"05"])
def test_pickled_code_is_refused_and_never_run(tmp_path, first_bytes):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = saved(tmp_path, {"weight": gan(), "config": MakesFolder()})
    path.write_bytes(first_bytes + path.read_bytes()[2:])
    with pytest.raises(InvalidInput, match="runs no pickled code"):
        read_checkpoint(path)
    assert not (tmp_path / "ran").exists()


def test_config_that_holds_itself_or_multiplies_is_refused(tmp_path):
    circular, doubling = {}, [0]
    circular["again"] = circular
    for _ in range(60):
        doubling = [doubling, doubling]
    for config in (circular, {"model": doubling}):
        with pytest.raises(InvalidInput, match=r"config in voice\.pth"):
            read_checkpoint(saved(tmp_path, {"weight": gan(), "config": config}))


@pytest.mark.parametrize(
    "content",
    [
        [1, 2],
        {"weight": {}},
        {"weight": {"dec.conv_pre.weight": "text"}},
        {"model": {"encoder.weight": torch.ones(1)}},
        {"weight": {"dec.conv_pre.weight": torch.ones(1), "emb_g.weight": torch.ones(1)}, "version": "v2"},
    ],
)
def test_other_models_are_refused_by_name(tmp_path, content):
    with pytest.raises(ForeignFile, match=r"voice\.pth is not a GPT-SoVITS checkpoint"):
        read_checkpoint(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<html>Not found</html>", "right file"),
    ],
)
def test_failed_download_says_what_to_do(tmp_path, data, cause):
    (tmp_path / "voice.pth").write_bytes(data)
    with pytest.raises(InvalidInput, match=cause):
        read_checkpoint(tmp_path / "voice.pth")


@given(fraction=st.floats(0, 0.98))
def test_file_cut_anywhere_is_refused(tmp_path_factory, fraction):
    path = tmp_path_factory.getbasetemp() / "cut.pth"
    write_stage2(path, gan(pro=True), {}, "v2Pro", 1, 1)
    path.write_bytes(path.read_bytes()[: int(fraction * path.stat().st_size)])
    with pytest.raises(InvalidInput, match=r"cut\.pth"):
        read_checkpoint(path)


def test_supporting_weights_are_read_bare_or_from_their_key(tmp_path):
    assert read_weights(saved(tmp_path, FLOW)).keys() == FLOW.keys()
    assert read_weights(saved(tmp_path, {"generator": FLOW}), "generator").keys() == FLOW.keys()
    with pytest.raises(InvalidInput, match="under 'generator'"):
        read_weights(saved(tmp_path, FLOW), "generator")
