"""Small random models, saved as Applio and RVC WebUI save theirs."""

import numpy as np
import torch

from voxtune_common.vits.discriminators import Discriminator
from voxtune_rvc.architecture import REFINEGAN, Variant, smoke_size
from voxtune_rvc.networks.generator import Generator
from voxtune_rvc.retrieval import build_index

V2 = Variant("v2", 32_000, pitch=True)
REFINED = Variant("v2", 32_000, True, REFINEGAN)


def generator_weights(size):
    torch.manual_seed(0)
    return dict(Generator(size).state_dict())


def with_new_names(weights):
    prefix = "parametrizations.weight.original"
    return {key.replace("weight_g", f"{prefix}0").replace("weight_v", f"{prefix}1"): v for key, v in weights.items()}


def voice_contents(variant=V2, **fields):
    size = smoke_size(variant)
    config = [size.bins, 32, 16, 16, 32, 2, 2, 3, 0, "1", [3], [[1, 3, 5]], list(size.upsample_rates), 64]
    config += [list(size.upsample_kernels), 109, 16, variant.sample_rate]
    weights = {key: tensor.half() for key, tensor in generator_weights(size).items() if "enc_q" not in key}
    return {"weight": weights, "config": config, "version": variant.version, "f0": int(variant.pitch), **fields}


def save_voice(path, variant=V2, **fields):
    torch.save(voice_contents(variant, **{"embedder_model": "smoke", "pitch_method": "yin"} | fields), path)


def save_checkpoint(path, weights):
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save({"model": weights, "iteration": 3, "optimizer": {"state": {}}, "learning_rate": 1e-4}, path)


def save_pair(generator_path, discriminator_path, size):
    weights = (
        generator_weights(size),
        dict(Discriminator(size.periods, size.discriminator_narrowing, size.resolutions).state_dict()),
    )
    save_checkpoint(generator_path, weights[0])
    save_checkpoint(discriminator_path, weights[1])
    return weights


def save_index(path, width=768):
    path.write_bytes(build_index([np.random.default_rng(0).standard_normal((50, width))]))
