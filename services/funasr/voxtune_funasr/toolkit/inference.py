"""Loads a SenseVoice, Paraformer or Fun-ASR-Nano model for transcribing, and tells what its folder holds."""

import re
from pathlib import Path

import torch

from voxtune.v1.models_pb2 import Model
from voxtune_common.networks.cpu_linear import speed_up_linears
from voxtune_common.training.loaded import Recogniser
from voxtune_common.training.recipe import Source
from voxtune_funasr.toolkit.bases import SAMPLE_RATE
from voxtune_funasr.toolkit.checkpoints import ModelFolder, open_folder
from voxtune_funasr.toolkit.sources import open_family, open_source
from voxtune_funasr.toolkit.transcriber import ToolkitTranscriber
from voxtune_funasr.traits import toolkit_traits


def load(source: Source, device: torch.device) -> Recogniser:
    family = open_source(source)
    network = family.load_network().to(device).eval()
    speed_up_linears(network)
    return ToolkitTranscriber(family, network, family.default_style(), family.window_lengths())


def inspect(root: Path) -> Model:
    folder = open_folder(root)
    family = open_family(folder)
    parameters = sum(parameter.numel() for parameter in family.load_network().parameters())
    details = {"parameters": str(parameters), "language": family.default_style().language}
    details["window_seconds"] = f"{family.window_lengths().longest:g}"
    return Model(
        version=folder.architecture.value,
        sample_rate=SAMPLE_RATE,
        traits=toolkit_traits(parameters).to_struct(),
        details={name: value for name, value in details.items() if value},
        license=_stated_licence(folder),
    )


def _stated_licence(folder: ModelFolder) -> str:
    """From the header of the model card. A licence that the hub does not list is "other", with its name beside it."""
    if folder.card is None:
        return ""
    with folder.card.open(encoding="utf-8-sig", errors="replace") as card:
        stated = dict(re.findall(r"^(license|license_name): *[\"']?([^\"'\n]{1,200})", card.read(8192), re.MULTILINE))
    return str(stated.get("license_name") or stated.get("license", "")).strip()
