"""Made-up recordings and quick options, with which a trainer's whole job can be tried. This needs no gRPC."""

import math
import secrets
import wave
from array import array
from pathlib import Path
from typing import Any

from voxtune.v1.models_pb2 import SynthesizeRequest

RATE = 16_000
WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight")
CLIP_SECONDS = 3.2
SAMPLING_STEPS = 2


def write_recordings(folder: Path) -> list[Path]:
    """Hummed syllables, with a pitch and a rhythm of their own in each clip."""
    folder.mkdir()
    # Each run's files are its own, so that one which cleans up takes nothing from another.
    mark = list(secrets.token_bytes(8))
    for number, word in enumerate(WORDS):
        pitch, syllables, samples = 110 + 17 * number, 1.5 + number / 3, array("h", mark)
        for moment in (n / RATE for n in range(round(CLIP_SECONDS * RATE))):
            phase = 2 * math.pi * pitch * (moment + 0.02 * moment**2)
            loudness = 0.15 + abs(math.sin(math.pi * syllables * moment))
            samples.append(
                round(6000 * loudness * (math.sin(phase) + math.sin(2 * phase) / 2 + math.sin(5 * phase) / 4))
            )
        with wave.open(str(folder / f"{word}.wav"), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(samples.tobytes())
    rows = [f"{word}.wav|This is clip number {word} of the test.|{bytes(mark).hex()}" for word in WORDS]
    (folder / "metadata.csv").write_text("\n".join(["file|text|speaker", *rows]))
    return sorted(folder.glob("*.wav"))


def quick_options(trainer: str) -> dict[str, Any]:
    options = SynthesizeRequest.DESCRIPTOR.fields_by_name.get(trainer)
    has_steps = options and options.message_type and "steps" in options.message_type.fields_by_name
    return {trainer: {"steps": SAMPLING_STEPS}} if has_steps else {}
