"""Writes a tuned model as the files that GPT-SoVITS loads, each as the version that it is."""

import copy
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from voxtune.errors import Diverged
from voxtune_sovits import upstream_config
from voxtune_sovits.checkpoints import MARKERS, ZIP_SIGNATURE
from voxtune_sovits.model_folder import ModelFolder
from voxtune_sovits.networks.flow import ADAPTED_PREFIX, FlowSynthesizer
from voxtune_sovits.networks.prior import Synthesizer
from voxtune_sovits.networks.token_model import TokenModel
from voxtune_sovits.sources import STAGE1_PREFIX
from voxtune_sovits.versions import Version

STAGE1_FILE, STAGE2_FILE = "gpt.ckpt", "sovits.pth"
ADAPTED_LAYER = re.compile(r"\.attn\.(?:to_[qkv]|to_out\.0)(?=\.)")


def export_stage1(folder: Path, model: TokenModel, version: Version, epoch: int) -> None:
    config = upstream_config.describe_stage1(model.config) | {"version": version.value}
    write_stage1(folder / STAGE1_FILE, model.state_dict(prefix=STAGE1_PREFIX), config, epoch)


def export_stage2(folder: Path, network: Synthesizer, epoch: int, step: int) -> None:
    config = upstream_config.describe_stage2(network.config)
    write_stage2(folder / STAGE2_FILE, network.state_dict(), config, network.config.version, epoch, step)


def export_adapters(folder: Path, network: FlowSynthesizer, rank: int, epoch: int, step: int) -> None:
    config = upstream_config.describe_stage2(network.config)
    write_stage2(folder / STAGE2_FILE, network.adapter_state(), config, network.config.version, epoch, step, rank)


def export_merged(folder: Path, network: FlowSynthesizer, epoch: int, step: int) -> None:
    """For adapters on a user's own network: a LoRA file would be laid over the published one."""
    merged = copy.deepcopy(network).cpu()
    merged.merge_adapters()
    export_stage2(folder, merged, epoch, step)


def carry_over(folder: Path, base: ModelFolder) -> None:
    """A stage that the job has not trained stays as the user's base has it."""
    for file, name in ((base.stage1, STAGE1_FILE), (base.stage2, STAGE2_FILE)):
        if file and not (folder / name).exists():
            shutil.copyfile(file.path, folder / name)


def write_stage1(path: Path, weights: Mapping[str, Tensor], config: Mapping[str, Any], epoch: int) -> None:
    """The keys of `weights` start with `model.`, as they do on disk."""
    content = {"weight": halved(weights), "config": json.loads(json.dumps(config)), "info": f"GPT-e{epoch}"}
    write_atomically(path, content, lambda size: ZIP_SIGNATURE)


def write_stage2(
    path: Path,
    weights: Mapping[str, Tensor],
    config: Mapping[str, Any],
    version: str,
    epoch: int,
    step: int,
    lora_rank: int | None = None,
) -> None:
    if version == "v4" and not lora_rank:
        weights, lora_rank = under_lora_names(weights), 1
    labelled = {**config, "version": version, "model": {**config.get("model", {}), "version": version}}
    content = {
        "weight": halved({key: tensor for key, tensor in weights.items() if not key.startswith("enc_q.")}),
        "config": json.loads(json.dumps(labelled)),
        "info": f"{epoch}epoch_{step}iteration",
    } | ({"lora_rank": int(lora_rank)} if lora_rank else {})
    write_atomically(path, content, lambda size: signature(version, bool(lora_rank), size))


def under_lora_names(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """GPT-SoVITS has no marker for a whole v4, and would take it for v3. So it goes as a LoRA file without adapters.

    Its tensors then replace all of the base's, and the adapters that GPT-SoVITS adds stay at zero.
    """
    return {
        ADAPTED_LAYER.sub(r"\g<0>.base_layer", key).replace("cfm.", ADAPTED_PREFIX): tensor
        for key, tensor in weights.items()
    }


def signature(version: str, is_lora: bool, size: int) -> bytes:
    """GPT-SoVITS takes an unmarked file's version from its size.

    Where that comes out right the file stays a plain zip, which older releases and other tools need.
    """
    by_size = "v1" if size < 82_978 * 1024 else "v2" if size < 700 * 1024**2 else "v3"
    if version == by_size and not is_lora:
        return ZIP_SIGNATURE
    return next(marker for marker, meaning in MARKERS.items() if meaning == (version, is_lora))


def halved(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    # A copy, because saving a view saves all of the storage behind it.
    half = {key: tensor.detach().to("cpu", torch.float16, copy=True) for key, tensor in weights.items()}
    for key, tensor in half.items():
        if not tensor.isfinite().all():
            raise Diverged(f"{key} is not finite in half precision, so it cannot be exported. Lower the learning rate.")
    return half


def write_atomically(path: Path, content: dict[str, Any], first_bytes: Callable[[int], bytes]) -> None:
    """`first_bytes` is given the file's size. Saving to an open file keeps its name away from torch's zip writer."""
    unfinished = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with unfinished.open("xb") as file:
            torch.save(content, file)
            marker = first_bytes(file.tell())
            file.seek(0)
            file.write(marker)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
