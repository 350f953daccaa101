"""What both sides of a case are given, and what they give back."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from voxtune_common.audio import Audio, decode, encode_wav
from voxtune_common.training.hub import Need

EXAMPLE = Path(__file__).parents[2] / "examples/pharmacy/train"
WORDS = ("the", "ferry", "left", "harbour", "after", "seven", "rain", "came", "down", "we", "went", "below", "islands")


@dataclass(frozen=True)
class Piece:
    seconds: float
    # Samples, or a transcript.
    content: np.ndarray | str


# It is given the round's number. Each round has another length, since a new length costs more than a known one.
Run = Callable[[int], Iterable[Piece]]


@dataclass(frozen=True)
class Given:
    folder: Path
    is_long: bool
    steps: int

    @property
    def published(self) -> Path:
        return self.folder / "published"

    @property
    def model(self) -> Path:
        return _made(self.folder / "model")

    @property
    def recording(self) -> Path:
        return self.folder / "speech.wav"

    def shortened(self, number: int) -> Path:
        """The recording without its last 0.37 s for each round."""
        samples, rate = soundfile.read(self.recording)
        soundfile.write(path := self.folder / "shortened.wav", samples[: -1 - int(0.37 * (number % 16) * rate)], rate)
        return path

    def place_of(self, need: Need, name: str) -> Path:
        path = self.published / need.repository / need.folder / name
        return _made(path.parent) / path.name

    def record(self, seconds: float) -> tuple[Audio, str]:
        """The example's sentences end to end, as many as reach this length."""
        parts, texts = list[Audio](), []
        for row in (EXAMPLE / "metadata.csv").read_text().splitlines():
            if sum(part.seconds for part in parts) < seconds:
                name, text = row.split("|")
                parts.append(decode(EXAMPLE / name))
                texts.append(text)
        audio = Audio(np.concatenate([part.samples for part in parts]), parts[0].rate)
        self.recording.write_bytes(encode_wav(audio.samples, audio.rate))
        return audio, " ".join(texts)


def phrases(number: int, count: int, words: int) -> list[str]:
    draws = random.Random(number)
    return [" ".join(draws.choices(WORDS, k=words)) for _ in range(count)]


def sounds(answers: Iterable[Audio | str]) -> Iterator[Piece]:
    return (Piece(each.seconds, each.samples) for each in answers if not isinstance(each, str))


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder
