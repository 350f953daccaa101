"""Finds the cards to check, or says why there is none."""

import importlib.util
import os
import subprocess
import sys
from dataclasses import replace

from voxtune.errors import InvalidInput, Unavailable
from voxtune.v1.hardware_pb2 import Worker
from voxtune_common.hardware.machine import GIB, Device, DeviceKind, Machine, size_text
from voxtune_common.hardware.messages import machine_from
from voxtune_common.worker import pipes

# A desktop takes up to about this much of a card, and no more of its time.
DESKTOP_BYTES, DESKTOP_SHARE, DESKTOP_UTILIZATION = 2 * GIB, 0.2, 0.5
LISTING_SECONDS = 120
# So that a number names the card that it does in nvidia-smi.
CARD_ORDER = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}


def find_machine() -> Machine:
    if not importlib.util.find_spec("torch"):
        raise Unavailable("torch is not installed here. Install a trainer's extra, or run this in a trainer's image.")
    if importlib.util.find_spec("pynvml"):
        from voxtune_common.hardware.probe import probe

        return probe()
    # In another process, which takes its CUDA contexts with it.
    command = [sys.executable, "-P", "-m", f"{__package__}.torch_cards"]
    try:
        listing = subprocess.run(command, env=os.environ | CARD_ORDER, capture_output=True, timeout=LISTING_SECONDS)
    except subprocess.TimeoutExpired:
        raise Unavailable(f"torch did not list the GPUs in {LISTING_SECONDS} s. See what nvidia-smi says.") from None
    if listing.returncode:
        last_lines = listing.stderr.decode(errors="replace").splitlines()[-5:]
        raise Unavailable("\n  ".join(["torch cannot list the GPUs:", *last_lines]))
    return machine_from(pipes.decode(listing.stdout.splitlines()[-1], Worker))


def idle_cards(machine: Machine, wanted: str) -> Machine:
    """With only the card to check, and after it another to share a job with, if there is one."""
    cards = [device for device in machine.devices if device.kind is DeviceKind.CUDA]
    if not cards:
        why = "; ".join(machine.notes) or "these checks are of CUDA"
        raise Unavailable(f"There is no NVIDIA GPU to check: {why}. `voxtune smoke` tries the devices that there are.")
    named = [card for card in cards if _answers_to(card, wanted)]
    if not named:
        choices = ", ".join(f"{card.index} ({card.name})" for card in cards)
        raise InvalidInput(f"--device {wanted} is no GPU of this machine. Use one of: {choices}.")
    if all(map(_obstacle, named)):
        raise Unavailable(" ".join(map(_obstacle, named)))
    first = next(card for card in named if not _obstacle(card))
    others = [card for card in cards if card != first and not _obstacle(card)]
    return replace(machine, devices=(first, *sorted(others, key=lambda card: card.name != first.name)[:1]))


def _answers_to(card: Device, wanted: str) -> bool:
    name = wanted.strip().lower().removeprefix("cuda").removeprefix(":")
    return str(card.index) == name if name.isdecimal() else card.id.lower().startswith(name)


def _obstacle(card: Device) -> str:
    title, held = f"{card.name} (cuda:{card.index})", card.total_bytes - card.free_bytes
    if card.unusable:
        return f"{title} cannot be used: {card.unusable}"
    if not card.unified_memory and held > max(DESKTOP_BYTES, DESKTOP_SHARE * card.total_bytes):
        use = f"{size_text(held)} of its {size_text(card.total_bytes)} is taken"
    elif (card.utilization or 0) > DESKTOP_UTILIZATION:
        use = f"it is computing {card.utilization:.0%} of the time"
    else:
        return ""
    return f"{title} is busy: {use}. `voxtune devices` and nvidia-smi show by what. Run this when it is free."
