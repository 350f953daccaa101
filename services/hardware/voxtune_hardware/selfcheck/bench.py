"""What a check has at hand in its process."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch

from voxtune.internal.v1.selfcheck_pb2 import CHECK_VERDICT_OK, CheckOrder, CheckResult
from voxtune_common.hardware.host import probe_host
from voxtune_common.hardware.machine import Device, DeviceKind
from voxtune_common.hardware.messages import device_from
from voxtune_hardware.planning.target import Target


class CheckFailed(Exception):
    """Its text is the row's finding."""


def passed(finding: str, **figures: float) -> CheckResult:
    return CheckResult(verdict=CHECK_VERDICT_OK, finding=finding, figures=figures)


@dataclass(frozen=True)
class Bench:
    order: CheckOrder
    scratch: Path

    @cached_property
    def cards(self) -> list[Device]:
        return [device_from(each) for each in self.order.devices]

    @property
    def device(self) -> torch.device:
        return torch.device("cuda", 0) if self.cards[0].kind is DeviceKind.CUDA else torch.device("cpu")

    @property
    def target(self) -> Target:
        """The first card, with no earlier measurement."""
        return Target(probe_host(), self.cards[0], variables=os.environ)
