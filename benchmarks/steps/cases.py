"""What is timed: each stage at full size, with the batch that its original tool usually takes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

# On a GPU an epoch has this many updates, enough for several buckets. On a CPU it has one, since each takes seconds.
GPU_EPOCH = 24
ROUNDS = 7


@dataclass(frozen=True)
class Case:
    name: str
    base: str
    stage: str
    # MODULE:FUNCTION in this package, and what it is.
    baseline: str
    described: str
    rows: int
    small_rows: int
    longest_seconds: float
    # Passes in one update, where the original tool accumulates.
    passes: int = 1
    # Whether batches are filled to a number of seconds, so that short clips come in more rows.
    by_seconds: bool = False
    # Updates after which the baseline's work repeats.
    cycle: int = 1
    settings: Mapping[str, object] = field(default_factory=dict)

    @property
    def trainer(self) -> str:
        return self.name.partition("-")[0]

    def answers_to(self, name: str) -> bool:
        return name == self.name or name in self.name.split("-")


@dataclass(frozen=True)
class Job:
    """One case as it was asked for. Both sides get the same."""

    case: Case
    device: str
    small: bool
    least_updates: int | None
    settings: Mapping[str, str]

    @property
    def on_gpu(self) -> bool:
        return self.device == "cuda"

    @property
    def rows(self) -> int:
        return self.case.small_rows if self.small else self.case.rows

    @property
    def epoch(self) -> int:
        return GPU_EPOCH if self.on_gpu else 1

    @property
    def turn(self) -> int:
        """The updates that a side makes before it is the other's turn."""
        return math.lcm(self.epoch, self.case.cycle)

    @property
    def rounds(self) -> int:
        return math.ceil(self.least_updates / self.turn) if self.least_updates else ROUNDS

    @property
    def updates(self) -> int:
        return self.rounds * self.turn

    @property
    def lengths(self) -> list[float]:
        """Evenly spread from the longest down to half of it, or on a CPU to four fifths, as within one bucket."""
        count, spread = self.epoch * self.rows * self.case.passes, 0.5 if self.on_gpu else 0.2
        return [self.case.longest_seconds * (1 - spread * clip / max(1, count - 1)) for clip in range(count)]


_OURS_EAGERLY = "our networks in the original tool's step"
CASES = (
    Case("rvc", "v2-40k", "train", "arranged:rvc", _OURS_EAGERLY, 8, 2, 3.7),
    Case("sovits-gpt", "v2", "gpt", "arranged:gpt", _OURS_EAGERLY, 8, 1, 6.0, passes=4),
    Case("sovits-gan", "v2", "sovits", "arranged:sovits", _OURS_EAGERLY, 8, 2, 6.0),
    Case("sovits-flow", "v4", "sovits", "arranged:flow", _OURS_EAGERLY, 4, 1, 6.0, cycle=10),
    Case("f5", "F5TTS_v1_Base", "train", "official:f5", "f5-tts's Trainer", 4, 1, 8.53, by_seconds=True),
    Case(
        "funasr-sensevoice",
        "sensevoice-small",
        "train",
        "official:funasr",
        "funasr's Trainer",
        12,
        2,
        5.0,
        by_seconds=True,
    ),
    Case(
        "funasr-paraformer",
        "paraformer-zh",
        "train",
        "official:funasr",
        "funasr's Trainer",
        12,
        2,
        5.0,
        by_seconds=True,
    ),
    Case("funasr-nano", "fun-asr-nano", "train", "official:nano", "funasr's Trainer", 8, 2, 5.0, by_seconds=True),
    Case(
        "funasr-whisper",
        "whisper-small",
        "train",
        "official:whisper",
        "transformers' model in a plain loop",
        8,
        1,
        10.0,
        settings={"train_encoder": True, "rehearsal_clips": 0},
    ),
)
