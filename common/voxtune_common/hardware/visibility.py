"""CUDA_VISIBLE_DEVICES, which NVML ignores."""

import re
from collections.abc import Mapping, Sequence

from voxtune_common.hardware.machine import Device, GpuFault
from voxtune_common.hardware.nvidia import Card


def visible_devices(cards: Sequence[Card], environment: Mapping[str, str]) -> tuple[list[Device], list[GpuFault]]:
    """The devices that the variable allows, in its order, and why any card is missing."""
    value = environment.get("CUDA_VISIBLE_DEVICES")
    if value is None or not cards:
        return [device for card in cards for device in card.devices], [card.fault for card in cards if card.fault]
    if value.strip() in ("", "-1"):
        return [], [GpuFault(f"CUDA_VISIBLE_DEVICES={value!r} hides every GPU")]

    devices: list[Device] = []
    faults: list[GpuFault] = []
    entries = [entry.strip() for entry in value.strip().removesuffix(",").split(",")]
    for entry in entries:
        card = _named_by(entry, cards)
        if card is None:
            faults.append(GpuFault(f"CUDA_VISIBLE_DEVICES ends at {entry!r}, which does not name exactly one GPU"))
            break
        if any(device in devices for device in card.devices):
            return [], [GpuFault(f"CUDA_VISIBLE_DEVICES names {entry!r} twice, which hides every GPU")]
        devices += card.devices
        faults += [card.fault] if card.fault else []

    mixed = len({card.devices[0].name for card in cards if card.devices}) > 1
    if mixed and devices and entries[0][0].isdigit() and environment.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID":
        cause = (
            "CUDA_VISIBLE_DEVICES was read in nvidia-smi's order, though CUDA by default puts the fastest card first"
        )
        faults.append(GpuFault(cause, "give UUIDs to be sure"))
    return devices, faults


def _named_by(entry: str, cards: Sequence[Card]) -> Card | None:
    if number := re.match(r"[0-9]+", entry):  # CUDA ignores what follows the digits.
        return cards[int(number[0])] if int(number[0]) < len(cards) else None
    if entry.startswith("GPU-"):
        matches = [card for card in cards if card.uuid.startswith(entry)]
    elif entry.startswith("MIG-"):
        matches = [Card(card.uuid, (part,)) for card in cards for part in card.devices if part.id.startswith(entry)]
    else:
        return None
    return matches[0] if len(matches) == 1 else None
