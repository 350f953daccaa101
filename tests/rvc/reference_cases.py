"""Reads the numbers that Applio produced, and rebuilds the seeded weights that it produced them with."""

import json
from functools import partial

import torch
from safetensors.torch import load_file

from tests import reference_weights
from voxtune_rvc.architecture import HIFI_GAN, REFINEGAN, Variant

FOLDER = reference_weights.REFERENCE / "rvc"
CATALOGUE = json.loads((FOLDER / "cases.json").read_bytes()) if FOLDER.is_dir() else {"configs": {}, "cases": []}


class Case:
    def __init__(self, spec):
        self.spec = spec
        self.params = spec["params"]
        tensors = load_file(FOLDER / spec["file"])
        tensors = {key: value.float() if value.dtype == torch.float16 else value for key, value in tensors.items()}
        self.inputs = {key.removeprefix("in."): value for key, value in tensors.items() if key.startswith("in.")}
        self.outputs = {key.removeprefix("out."): value for key, value in tensors.items() if key.startswith("out.")}

    def __getitem__(self, name):
        return self.inputs[name]

    def weights_named(self, prefix):
        return next(name for name in self.spec["weights"] if name.startswith(prefix))

    @property
    def variant(self):
        config = CATALOGUE["configs"][self.spec["config"]]
        pitch = not any(name.endswith("nof0") for name in self.spec["weights"])
        vocoder = REFINEGAN if any(name.endswith(REFINEGAN) for name in self.spec["weights"]) else HIFI_GAN
        return Variant(config["version"], config["sample_rate"], pitch, vocoder)


read_shapes = partial(reference_weights.read_shapes, FOLDER)


def seeded_weights(name):
    return {key: reference_weights.seeded_tensor(key, shape) for key, shape in read_shapes(name).items()}
