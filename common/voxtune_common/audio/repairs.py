"""What was put right as a recording was read, and the sentences that say so."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto


class Fault(Enum):
    LATE_START = auto()
    GAPS = auto()
    OVERLAPS = auto()
    JUMPS = auto()
    CANCELLING = auto()
    SCALE = auto()
    SPIKES = auto()


@dataclass(frozen=True)
class Repair:
    fault: Fault
    message: str
    remedy: str


@dataclass
class Tally:
    count: int = 0
    seconds: float = 0
    first_at: float = 0

    def add(self, at: float, seconds: float) -> None:
        self.first_at = self.first_at if self.count else at
        self.count += 1
        self.seconds += seconds

    @property
    def where(self) -> str:
        return (
            f"at {self.first_at:.1f} s"
            if self.count == 1
            else f"in {self.count:,} places from {self.first_at:.1f} s on"
        )


class Repairs:
    def __init__(self) -> None:
        # The silence that was put before the sound. Known once the first block has been read.
        self.late_seconds = 0.0
        self.gaps, self.overlaps, self.jumps = Tally(), Tally(), Tally()
        # The first channel that stood in for a mix that cancelled itself.
        self.lone_channel: int | None = None
        # What the samples were divided by.
        self.full_scale = 1.0
        self.spikes_clipped = False

    def __iter__(self) -> Iterator[Repair]:
        if self.late_seconds:
            message = f"The sound starts {self.late_seconds:.2f} s into the file. Times count from the file's start."
            yield Repair(Fault.LATE_START, message, "Check that any timings are those that a player shows.")
        if self.gaps.count:
            message = f"{self.gaps.seconds:.2f} s of sound is missing {self.gaps.where}, and was filled with silence."
            yield Repair(Fault.GAPS, message, "Check that no words were lost there.")
        if self.overlaps.count:
            message = f"The sound overlaps itself {self.overlaps.where}, so {self.overlaps.seconds:.2f} s was dropped."
            yield Repair(Fault.OVERLAPS, message, "Check that no words were lost there.")
        if self.jumps.count:
            message = (
                f"The file's clock jumps too far to be followed {self.jumps.where}, so the sound was read straight on."
            )
            yield Repair(Fault.JUMPS, message, "Check the times after that.")
        if self.lone_channel is not None:
            used = f"channel {self.lone_channel}, counted from 0," if self.lone_channel else "the first"
            message = f"The recording's channels cancel each other, so {used} was used alone."
            yield Repair(Fault.CANCELLING, message, "Check the recording's wiring.")
        if self.full_scale != 1:
            message = f"The samples go past full scale, so they were divided by {self.full_scale:,.10g}."
            if self.full_scale % 1:
                message = f"The samples reach {self.full_scale:.4g} times full scale, so they were turned down to fit."
            yield Repair(Fault.SCALE, message, "To choose the level yourself, export it with samples from -1 to 1.")
        if self.spikes_clipped:
            message = "A few samples lie far past full scale, and were clipped."
            yield Repair(Fault.SPIKES, message, "Listen for clicks.")

    def notices(self) -> list[str]:
        return [repair.message for repair in self]
