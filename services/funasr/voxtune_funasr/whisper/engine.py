"""What runs Whisper's networks for a transcript: torch or CTranslate2."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from torch import Tensor

# The encoder has a state for every 20 ms.
POSITION_SECONDS = 0.02


@dataclass(frozen=True)
class Decoded:
    # Without the end token.
    tokens: list[int]
    # The mean over those and the end token.
    log_probability: float
    no_speech_probability: float
    overran: bool


@dataclass(frozen=True)
class Alignment:
    # The encoder's position at which each token begins, and that at which the last one ends.
    positions: Sequence[int]
    probabilities: Sequence[float]


class Engine(Protocol):
    """`encoded` is whatever the same engine's `encode` gave, for each window."""

    def encode(self, mels: Sequence[Tensor]) -> list[Any]: ...

    def detect_language(self, encoded: Sequence[Any]) -> str: ...

    def decode(self, encoded: Sequence[Any], prompt: list[int], limits: Sequence[int], beams: int) -> list[Decoded]:
        """`limits` are the most tokens for each window."""

    def align(self, encoded: Any, language: str, tokens: list[int], positions: int) -> Alignment:
        """Of one window, in which that many positions hold sound."""
