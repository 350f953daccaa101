"""The entries that a trainer's memory.json must have, and a stage that leads to each."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from voxtune.errors import InvalidInput
from voxtune.internal.v1.fleet_pb2 import Demand
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.v1 import limits_pb2
from voxtune.v1.hardware_pb2 import DescribedGpu
from voxtune.v1.settings_pb2 import PRECISION_FP32, Settings
from voxtune_common.hardware.host import probe_host
from voxtune_common.hardware.memory import MemoryModel
from voxtune_common.trainer import Trainer
from voxtune_hardware.fleet.described import described_device
from voxtune_hardware.planning.pipeline import ANY_DEVICE, Stage, read_demand
from voxtune_hardware.planning.registry import IN_CHECKOUT
from voxtune_hardware.planning.target import Target


@dataclass(frozen=True)
class Case:
    stage: Stage
    target: Target
    memory: MemoryModel


def find_cases(trainer: Trainer) -> dict[str, Case]:
    """By key: the plainest device, settings and base that lead to each entry."""
    cases: dict[str, Case] = {}
    targets = card(1024), Target(probe_host(), ANY_DEVICE)
    for target, settings, base in itertools.product(targets, _choices_of_settings(trainer), trainer.bases):
        demand = Demand(base=ModelSource(trainer=trainer.name, base=base.name), settings=settings)
        try:
            stages = read_demand(demand, IN_CHECKOUT).stages
        except InvalidInput:
            continue
        for stage in stages:
            memory = stage.draft(target.device, PRECISION_FP32).memory
            if memory.row_factor == 1:
                cases.setdefault(memory.key, Case(stage, target, memory))
    return cases


def _choices_of_settings(trainer: Trainer) -> Iterator[Settings]:
    """None, then each value of each of the trainer's settings that has only a few."""
    yield Settings()
    for field in Settings.DESCRIPTOR.fields_by_name[trainer.name].message_type.fields:
        values = list(field.GetOptions().Extensions[limits_pb2.limits].one_of)
        if field.type == field.TYPE_BOOL:
            values = [True, False]
        elif field.enum_type:
            values = [value.number for value in field.enum_type.values if value.number]
        for value in values:
            yield Settings(**{trainer.name: {field.name: [value] if field.is_repeated else value}})


def card(gib: float) -> Target:
    return Target(probe_host(), described_device(DescribedGpu(vram_gib=gib, capability="8.0")), described=True)
