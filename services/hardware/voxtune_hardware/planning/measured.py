"""Turns the peaks that `voxtune doctor --gpu` measured on a card into the headroom of its plans."""

from dataclasses import replace

from voxtune.internal.v1.selfcheck_pb2 import MeasuredPeak
from voxtune_common.hardware.memory import MemoryModel
from voxtune_hardware.planning.memory_fit import CONFIRMED_HEADROOM, Headroom, Workload
from voxtune_hardware.planning.target import Target

# Of what was taken to what was counted. More is no measurement, and would refuse jobs that fit.
MOST_CREDIBLE_RATIO = 4


def with_measured_peak(workload: Workload, memory: MemoryModel, target: Target) -> Workload:
    if (peak := _find(workload, memory, target)[0]) is None:
        return workload
    update = _share(peak.taken_bytes, peak.counted_bytes)
    if peak.counted_graph_bytes:
        graphs = _share(peak.taken_graph_bytes, peak.counted_graph_bytes)
    else:
        graphs = max(update, workload.headroom.graphs)
    return replace(workload, measured=Headroom(update, graphs))


def basis_of_estimate(workload: Workload, memory: MemoryModel, target: Target) -> str:
    """Follows "the estimated peak, " in a plan's note."""
    margin = f"with {workload.headroom.update:.0%} headroom"
    peak, why_ignored = _find(workload, memory, target)
    if peak:
        return f"{margin}, from what `voxtune doctor --gpu` measured on this card"
    measured_on = workload.figures.measured_on if workload.figures else ""
    basis = f"as measured on {measured_on}, {margin}" if measured_on else f"{margin}, as no GPU has confirmed it"
    return f"{basis} (the result of `voxtune doctor --gpu` is ignored: {why_ignored})" if why_ignored else basis


def _share(taken_bytes: int, counted_bytes: int) -> float:
    """Never under the count, since only one size of batch was measured."""
    return max(1, taken_bytes / counted_bytes) * (1 + CONFIRMED_HEADROOM) - 1


def _find(workload: Workload, memory: MemoryModel, target: Target) -> tuple[MeasuredPeak | None, str]:
    """The peak to plan by, or else why the one that came nearest cannot be used."""
    if not (target.is_cuda and target.count == 1 and workload.trains):
        return None, ""
    if target.measured.damaged:
        return None, "its file is damaged"
    peaks = [each for each in target.measured.peaks if each.key == memory.key]
    for fault, holds in (
        ("it is of another card", lambda peak: peak.card == target.device.name),
        ("it is of another precision", lambda peak: peak.half == workload.half),
        ("it is of another torch", lambda peak: peak.torch_version == target.torch_version),
        ("the model's figures have changed since", lambda peak: peak.figures_digest == memory.digest),
        ("its figures are not credible", _is_credible),
    ):
        if peaks and not (peaks := list(filter(holds, peaks))):
            return None, fault
    return (peaks[-1] if peaks else None), ""


def _is_credible(peak: MeasuredPeak) -> bool:
    return (
        0 < peak.taken_bytes <= MOST_CREDIBLE_RATIO * peak.counted_bytes
        and 0 <= peak.taken_graph_bytes <= MOST_CREDIBLE_RATIO * peak.counted_graph_bytes
    )
