"""Reads the faults of a release 0.1.0 worker, which sends only text, in wording that can no longer change."""

from voxtune_common.hardware.machine import GpuFault


def fault_in_note(note: str) -> GpuFault:
    cause, _, remedy = note.partition("; ")
    return GpuFault(cause, remedy)


def fault_in_unusable(unusable: str) -> GpuFault:
    cause, _, remedy = unusable.removesuffix(".").partition(". ")
    return GpuFault(cause, remedy)
