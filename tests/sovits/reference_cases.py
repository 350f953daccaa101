"""Reads the numbers that GPT-SoVITS produced, and rebuilds the seeded weights that it produced them with."""

import json
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from tests.reference_weights import REFERENCE, read_shapes, seeded_tensor

# Buffers that are computed, not learned: a network keeps its own.
COMPUTED = (".rotary_embed.inv_freq", ".filter")


@dataclass(frozen=True)
class Case:
    folder: Path
    spec: dict
    inputs: dict
    outputs: dict

    def shapes(self, index=0):
        return read_shapes(self.folder, self.spec["shapes"][index])


def case_specs(reference):
    return json.loads((reference / "sovits" / "cases.json").read_text(encoding="utf-8"))


def kind_of(name, spec):
    if "dit" in spec:
        return "flow"
    if "g_grad_groups" in spec:
        return "gan"
    if "greedy" in spec:
        return "stage1"
    known = ("mel", "s1_sampling", "s1_scaled_adam", "s2_inputs", "vocoder_v4", "vocoder_v3", "speaker_verification")
    return next((kind for kind in known if name.startswith(kind)), None)


@cache
def cases(kind):
    """Without the folder there is one case, which the `reference` fixture fails."""
    if not REFERENCE.is_dir():
        return [kind]
    is_large = {"flow", "gan", "stage1", "vocoder_v3"}
    return [
        pytest.param(name, marks=[pytest.mark.slow] if kind in is_large and "tiny" not in name else [])
        for name, spec in case_specs(REFERENCE).items()
        if kind_of(name, spec) == kind
    ]


def read_case(reference, name):
    """Inputs and outputs lose their prefixes; half precision and PCM become fp32."""
    folder, spec = reference / "sovits", case_specs(reference)[name]
    tensors = {}
    for field in ("inputs", "file"):
        if field in spec:
            tensors |= load_file(folder / spec[field])

    def under(prefix):
        return {key.removeprefix(prefix): as_fp32(value) for key, value in tensors.items() if key.startswith(prefix)}

    return Case(folder, spec, under("in."), under("out."))


def as_fp32(tensor):
    if tensor.dtype == torch.int16:
        return tensor.float() / 32768
    return tensor.float() if tensor.is_floating_point() else tensor


def shapes_of(state):
    return {key: tuple(tensor.shape) for key, tensor in state.items()}


def fill(module, shapes):
    """Check that the module has exactly these keys and shapes, give it the seeded weights, and switch dropout off."""
    state = module.state_dict()
    assert shapes_of(state) == shapes
    for key, tensor in state.items():
        if not key.endswith(COMPUTED):
            tensor.copy_(seeded_tensor(key, shapes[key]))
    return module.eval()


def assert_matches(got, expected, tolerance=1e-4, what="tensor"):
    assert got.shape == expected.shape, what
    if not expected.is_floating_point():
        assert torch.equal(got, expected), what
        return
    gap, scale = (got.detach() - expected).abs().max().item(), expected.abs().max().item()
    assert gap <= tolerance * scale, f"{what} is off by {gap:.3g}, against a largest value of {scale:.3g}"


def gradient_norms(module, groups):
    """A group is a prefix of keys or, after a star, any part of them."""

    def norm(group):
        gradients = [
            parameter.grad
            for key, parameter in module.named_parameters()
            if parameter.grad is not None and (group[1:] in key if group.startswith("*") else key.startswith(group))
        ]
        return math.sqrt(sum(gradient.double().square().sum().item() for gradient in gradients))

    return torch.tensor([norm(group) for group in groups])
