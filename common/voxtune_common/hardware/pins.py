"""What the words of `--device` mean, for a job and for a call that runs a model."""

import re
from collections.abc import Sequence

from voxtune.errors import DoesNotFit, InvalidInput
from voxtune_common.hardware.machine import Device, DeviceKind, Machine


def pinned_devices(pin: str, trainer: str, machines: Sequence[Machine]) -> list[list[Device]]:
    """For each of the trainer's machines, the usable devices that `pin` allows. It raises if none has any."""
    if pin.lower() not in set(DeviceKind):
        return _named_devices(pin, trainer, machines)
    if any(found := usable_devices(machines, kind := DeviceKind(pin.lower()))):
        return found
    if kind is DeviceKind.MPS:
        raise _lacking(trainer, "Apple GPU")
    raise _lacking(trainer, f"CUDA GPU: {why_no_gpu(machines)}")


def usable_devices(machines: Sequence[Machine], *kinds: DeviceKind) -> list[list[Device]]:
    return [[each for each in machine.devices if each.kind in kinds and not each.unusable] for machine in machines]


def no_gpu(trainer: str, machines: Sequence[Machine]) -> DoesNotFit:
    return _lacking(trainer, f"GPU: {why_no_gpu(machines)}")


def why_no_gpu(machines: Sequence[Machine]) -> str:
    reasons = [f"on {each.name}, {each.unusable}" for machine in machines for each in machine.devices if each.unusable]
    reasons += [note for machine in machines for note in machine.notes]
    return "; ".join(dict.fromkeys(reason.rstrip(".") for reason in reasons)) or "there is none"


def pin_entries(pin: str) -> list[str]:
    """A list has commas, or between plain numbers dashes, as Applio writes it: "0-2" is two cards."""
    entries = re.split("[,-]" if re.fullmatch(r"[0-9,\s-]+", pin) and not pin.startswith("-") else ",", pin)
    return list(dict.fromkeys(entry.strip() for entry in entries if entry.strip()))


def _lacking(trainer: str, what: str) -> DoesNotFit:
    return DoesNotFit(f"No {trainer} worker has a usable {what}. Use --device cpu to go without.")


def _named_devices(pin: str, trainer: str, machines: Sequence[Machine]) -> list[list[Device]]:
    named = {device.id: device for device in (_named(entry, trainer, machines) for entry in pin_entries(pin) or [pin])}
    if len(named) > 1 and any(device.kind is DeviceKind.CPU for device in named.values()):
        raise InvalidInput(f"{pin!r} has a CPU among other devices. Name GPUs only, or use --device cpu.")
    usable = ([each for each in machine.devices if each.id in named and not each.unusable] for machine in machines)
    if any(found := [devices if len(devices) == len(named) else [] for devices in usable]):
        return found
    if device := next((device for device in named.values() if device.unusable), None):
        raise DoesNotFit(f"{device.name} cannot be used: {device.unusable}")
    raise DoesNotFit(f"No one worker has all of {pin!r}. Name the GPUs of one machine.")


def _named(entry: str, trainer: str, machines: Sequence[Machine]) -> Device:
    """By id, by the start of one, or by nvidia-smi's number, as in "1" or "cuda:1"."""
    number = entry.lower().removeprefix("cuda:")

    def matches(device: Device) -> bool:
        if number.isdecimal():
            return device.kind is DeviceKind.CUDA and str(device.index) == number
        return device.id.lower().startswith(entry.lower())

    known = {device.id: device for machine in machines for device in machine.devices}
    found = [known[entry]] if entry in known else list(filter(matches, known.values()))
    if len(found) == 1:
        return found[0]
    choices = ", ".join(f"{device.id} ({device.name})" for device in found or known.values())
    problem = "names more than one device" if found else f"is not a device of any {trainer} worker"
    raise DoesNotFit(f"{entry!r} {problem}. Use cpu, cuda, mps{f', or one of: {choices}' * bool(choices)}.")
