"""A trainer's recipe with random weights and the planner's settings, built with no service running."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module

import torch

from voxtune.fields import TRAINERS, set_field
from voxtune.internal.v1.fleet_pb2 import Demand
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.v1.clips_pb2 import DatasetSummary
from voxtune.v1.settings_pb2 import Settings
from voxtune_common.hardware.host import probe_host
from voxtune_common.hardware.machine import Device, DeviceKind, Version
from voxtune_common.training.recipe import Context, Recipe, Source
from voxtune_hardware.planning.fit_stage import plan_stage
from voxtune_hardware.planning.pipeline import ANY_DEVICE, read_demand
from voxtune_hardware.planning.registry import Registry
from voxtune_hardware.planning.target import Target

# By module and not by entry point, since nothing need be installed on a machine that is only borrowed.
IN_CHECKOUT = Registry(lambda: TRAINERS, lambda name: import_module(f"voxtune_{name}.plan").TRAINER)


def planned_recipe(
    trainer: str,
    base: str,
    stage_name: str,
    values: Mapping[str, object],
    lengths: Sequence[float],
    device: torch.device,
    notify: Callable[[str], None] = print,
) -> Recipe:
    settings = Settings()
    for name, value in values.items():
        set_field([settings.common, getattr(settings, trainer)], name, value, trainer)
    # Enough clips that no trainer lowers the batch for want of them.
    clips = 4 * len(lengths)
    data = DatasetSummary(
        clip_count=clips, transcribed_count=clips, seconds=4 * sum(lengths), longest_seconds=max(lengths)
    )
    demand = Demand(base=ModelSource(trainer=trainer, base=base), settings=settings, training=[data])
    stages = read_demand(demand, IN_CHECKOUT).stages
    stage = next(each for each in stages if each.name == stage_name)
    plan = plan_stage(stage, Target(probe_host(), _described(device))).plan
    context = Context(stage_name, plan.settings, Source(base), device, notify=notify, random_weights=True)
    torch.manual_seed(0)
    recipe: Recipe = import_module(f"voxtune_{trainer}.recipe").create(context)
    return recipe


def _described(device: torch.device) -> Device:
    if device.type == "cpu":
        return ANY_DEVICE
    free, total = torch.cuda.mem_get_info(device)
    capability = Version(*torch.cuda.get_device_capability(device))
    return Device("", DeviceKind.CUDA, torch.cuda.get_device_name(device), total, free, capability)
