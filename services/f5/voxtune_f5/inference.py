"""Tells what a user's F5-TTS files are, and speaks with a model.

Importing the official networks takes seconds, so it waits until the files are known to be F5-TTS's.
"""

from pathlib import Path
from typing import TYPE_CHECKING

import torch

from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import Model
from voxtune_common.trainer import is_smoke
from voxtune_common.training.recipe import Source
from voxtune_common.training.weights import load_strictly
from voxtune_f5.architecture import SAMPLE_RATE
from voxtune_f5.sources import open_source, read_folder
from voxtune_f5.traits import F5Traits

if TYPE_CHECKING:
    from voxtune_f5.speaker import F5Speaker


def load(source: Source, device: torch.device) -> "F5Speaker":
    from voxtune_f5.speaker import F5Speaker, own_voice

    return F5Speaker(open_source(source), own_voice(source.folder) if source.folder else None, device)


def inspect(folder: Path) -> Model | None:
    base = read_folder(folder)
    if base is None or base.checkpoint is None:
        return None
    from voxtune_f5.flow import FlowMatching
    from voxtune_f5.speaker import own_voice

    architecture, tensors = base.architecture, base.checkpoint.tensors
    with torch.device("meta"):
        network = FlowMatching(architecture, len(base.vocabulary))
    load_strictly(network, {name: tensor.to("meta") for name, tensor in tensors.items()}, base.name)
    if broken := next((name for name, tensor in tensors.items() if not tensor.float().isfinite().all()), None):
        raise InvalidInput(f"{base.name} is from a run that diverged: {broken} is not finite. Use an earlier one.")

    voice = own_voice(folder)
    traits = F5Traits(
        smoke=is_smoke(architecture.name),
        backbone=architecture.backbone,
        dim=architecture.dim,
        depth=architecture.depth,
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        assumed=base.assumed,
    )
    details = {
        "backbone": architecture.backbone,
        "dim": architecture.dim,
        "depth": architecture.depth,
        "parameters": traits.parameters,
        "tokens": len(base.vocabulary),
        "weights": ": ".join(filter(None, (base.name, base.checkpoint.choice))),
        "voice": f"{voice.audio.seconds:.1f} s of its own" if voice else "none of its own, so F5-TTS's example",
        "assumed": base.assumed,
    }
    return Model(
        trainer="f5",
        version=architecture.name,
        sample_rate=SAMPLE_RATE,
        license=base.license,
        traits=traits.to_struct(),
        details={key: str(value) for key, value in details.items() if value},
    )
