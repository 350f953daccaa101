"""A CPU that poses as cuda:0, in place of the GPU driver. It is the one place that replaces torch's functions.

Values are real. Devices, autocast's policy, generators and the rules of a graph's capture are CUDA's, and so are the
errors. It cannot see races between streams, NCCL, or what a real kernel needs or refuses.

It changes a process for good, and needs the pinned CUDA build of torch. Call `driver.install(card)` in a process of
its own, or start one with the variables of `posing_variables(card)`. This file imports no torch.
"""

import os
from dataclasses import dataclass
from pathlib import Path

CARD_VARIABLE = "POSING_CARD"


@dataclass(frozen=True)
class Card:
    name: str
    memory_bytes: int
    capability: tuple[int, int]


CARDS = {"t4": Card("Tesla T4", 15 << 30, (7, 5)), "4090": Card("NVIDIA GeForce RTX 4090", 24 << 30, (8, 9))}


def posing_variables(card: str, *python_path: str | Path) -> dict[str, str]:
    """With these, a process and all that it starts pose as one of CARDS from the moment that they import torch."""
    here = Path(__file__).resolve().parent
    folders = [here / "site", here.parents[1], *python_path]
    return {CARD_VARIABLE: card, "PYTHONPATH": os.pathsep.join(map(str, folders))}
