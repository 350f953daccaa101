"""What each trainer says that it needs, and the original tools' installations."""

import os

import pytest
import torch

from tests.loopback_hub import status
from tests.training_rig import settings_for
from voxtune.errors import InvalidInput, Unavailable
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.config import Config
from voxtune_common.published.download import TRIES
from voxtune_common.training.recipe import Context, Source
from voxtune_common.training.sources import published_needs
from voxtune_sovits.published import loading_needs
from voxtune_sovits.sources import Weights

PAIR = ["pretrained_v2/f0G40k.pth", "pretrained_v2/f0D40k.pth"]
CONTENTVEC = [f"Resources/embedders/contentvec/{name}" for name in ("config.json", "pytorch_model.bin")]
HUBERT = [f"chinese-hubert-base/{name}" for name in ("config.json", "pytorch_model.bin")]
BERT = [f"chinese-roberta-wwm-ext-large/{name}" for name in ("config.json", "tokenizer.json", "pytorch_model.bin")]
V2_PRO = ["s1v3.ckpt", "v2Pro/s2Gv2Pro.pth", *HUBERT, "sv/pretrained_eres2netv2w24s4ep4.ckpt", "v2Pro/s2Dv2Pro.pth"]
V4 = ["s1v3.ckpt", "gsv-v4-pretrained/s2Gv4.pth", "gsv-v4-pretrained/vocoder.pth", *HUBERT]
F5 = "F5TTS_v1_Base/model_1250000.safetensors"
INSTALLATIONS = {
    "Applio": [
        *(f"rvc/models/pretraineds/hifi-gan/f0{network}40k.pth" for network in "GD"),
        *(f"rvc/models/embedders/contentvec/{name}" for name in ("config.json", "pytorch_model.bin")),
        "rvc/models/predictors/rmvpe.pt",
    ],
    "WebUI": [
        *(f"assets/{path}" for path in PAIR),
        *(f"assets/hubert_base/{name}" for name in ("config.json", "pytorch_model.bin")),
        "assets/rmvpe/rmvpe.pt",
    ],
    "GPT-SoVITS": [f"GPT_SoVITS/pretrained_models/{path}" for path in (*V2_PRO, *BERT)],
}


def needs(trainer, base, stage="", text="hello", **settings):
    context = Context(stage, settings_for(trainer, settings), Source(base), torch.device("cpu"), [Clip(text=text)])
    return published_needs(trainer, context)


@pytest.mark.parametrize(
    ("trainer", "base", "options", "paths"),
    [
        ("rvc", "v2-40k", {}, [*PAIR, *CONTENTVEC, "rmvpe.pt"]),
        ("rvc", "pretrained", {"sample_rate": 40000, "pitch_method": "yin"}, PAIR + CONTENTVEC),
        ("rvc", "v1-48k", {"pitch_guidance": False}, ["pretrained/G48k.pth", "pretrained/D48k.pth", *CONTENTVEC]),
        (
            *("rvc", "pretrained", {}),
            [*(path.replace("40", rate) for path in PAIR for rate in ("32", "40", "48")), *CONTENTVEC, "rmvpe.pt"],
        ),
        ("rvc", "scratch", {}, [*CONTENTVEC, "rmvpe.pt"]),
        ("sovits", "v2Pro", {}, V2_PRO + BERT),
        ("sovits", "v2Pro", {"stage": "gpt"}, V2_PRO),
        ("sovits", "v2Pro", {"stage": "gpt", "text": "你好"}, V2_PRO + BERT),
        ("sovits", "v2Pro", {"stage": "gpt", "text": "今日は"}, V2_PRO),
        ("sovits", "v2Pro", {"stage": "gpt", "stages": "gpt"}, V2_PRO[:4]),
        (
            *("sovits", "v4", {"stage": "sovits", "stages": "sovits"}),
            V4,
        ),
        ("sovits", "v4", {"stage": "gpt", "stages": "gpt"}, V4),
        ("f5", "F5TTS_v1_Base", {}, [F5, "config.yaml", "pytorch_model.bin"]),
        ("f5", "F5TTS_v1_Base", {"stage": "train"}, [F5]),
        *((trainer, "smoke", {}, []) for trainer in ("f5", "rvc", "sovits", "funasr")),
    ],
)
def test_a_base_needs(trainer, base, options, paths):
    assert sorted(path for need in needs(trainer, base, **options) for path in need.name.split(", ")) == sorted(paths)


@pytest.mark.parametrize("stages", ["gpt", "sovits", "both"])
@pytest.mark.parametrize("base", ["v1", "v2", "v2Pro", "v2ProPlus", "v3", "v4"])
def test_a_job_begins_with_all_that_loading_its_export_will_need(base, stages):
    assert set(loading_needs(Weights(Source(base)))) <= set(needs("sovits", base, "gpt", stages=stages))


@pytest.mark.parametrize("tool", INSTALLATIONS)
@pytest.mark.parametrize("place", ["elsewhere", "models", "models/tool"])
def test_an_installation_serves_in_place(hub, finder, tmp_path, tool, place):
    files = {tmp_path / place / path for path in INSTALLATIONS[tool]}
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    wanted = needs("sovits", "v2Pro") if tool == "GPT-SoVITS" else needs("rvc", "v2-40k")
    found = finder(installations=[tmp_path / place] if place == "elsewhere" else []).find_all(wanted)
    assert {file for each in found for file in each.need.files_in(each.folder)} == files
    assert not hub.requests


def test_installations_are_listed_as_in_path_and_a_mistyped_one_is_named(finder, tmp_path):
    listed = os.pathsep.join([str(tmp_path), str(tmp_path / "Aplio")])
    assert Config(installations=listed).installations == [tmp_path, tmp_path / "Aplio"]
    with pytest.raises(InvalidInput, match=r"VOXTUNE_INSTALLATIONS names .*Aplio, which is not a folder"):
        finder(installations=listed).find_all(needs("rvc", "v2-40k"))


@pytest.mark.parametrize("how", ["find_all", "check_all"])
def test_all_that_is_missing_is_named_at_once_across_repositories(hub, finder, tmp_path, how):
    hub.commit("lj1995/VoiceConversionWebUI", {})
    hub.faults["list"] += [status(503)] * TRIES
    webui = tmp_path / "models/lj1995/VoiceConversionWebUI"
    (webui / "pretrained_v2").mkdir(parents=True)
    (webui / PAIR[0]).touch()
    with pytest.raises(Unavailable, match="VOXTUNE_INSTALLATIONS") as failure:
        getattr(finder(), how)(needs("rvc", "v2-40k"))
    assert str(failure.value).split("\n  ")[1:] == [
        f"f0D40k.pth in {webui}/pretrained_v2",
        f"config.json, pytorch_model.bin in {tmp_path}/models/IAHispano/Applio/Resources/embedders/contentvec",
        f"rmvpe.pt in {webui}",
    ]
    assert len(hub.requests) == (TRIES if how == "find_all" else 0)
