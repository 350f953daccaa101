"""The reference clip: a few seconds of the voice, with its text, which a model needs each time that it speaks."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.audio import Audio, decode_voice, encode_wav
from voxtune_common.training.reference_clips import machine_transcribed, main_speaker, rank_references, unusual_length

AUDIO_FILE, TEXT_FILE = "reference.wav", "reference.json"
# GPT-SoVITS refuses a reference outside these lengths.
SHORTEST_SECONDS, LONGEST_SECONDS = 3, 10
LONGEST_ACCEPTED_SECONDS = 60


@dataclass(frozen=True)
class Reference:
    audio: Audio
    text: str
    language: str
    # What was put right as its recording was read.
    notices: tuple[str, ...] = ()

    @classmethod
    def from_recording(cls, path: Path, text: str, language: str) -> "Reference":
        audio, notices = decode_voice(path, LONGEST_ACCEPTED_SECONDS)
        return cls(audio, text.strip(), language, tuple(notices))

    @classmethod
    def find(cls, folder: Path) -> "Reference | None":
        path = next(iter(sorted(folder.rglob(AUDIO_FILE))), None)
        if path is None:
            return None
        if not path.with_name(TEXT_FILE).exists():
            return cls.from_recording(path, "", "")
        try:
            words = json.loads(path.with_name(TEXT_FILE).read_bytes())
            text, language = words["text"].strip(), words.get("language", "").strip()
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InvalidInput(f'{TEXT_FILE} must be JSON like {{"text": "Hello.", "language": "en"}}.') from error
        return cls.from_recording(path, text, language)

    def write(self, folder: Path) -> None:
        """A short clip is lengthened with silence, so that GPT-SoVITS takes it."""
        samples, rate = self.audio.samples, self.audio.rate
        silence = max(0, int((SHORTEST_SECONDS + 0.01) * rate) - len(samples))
        (folder / AUDIO_FILE).write_bytes(encode_wav(np.pad(samples, (0, silence)), rate))
        words = json.dumps({"text": self.text, "language": self.language}, ensure_ascii=False, indent=2)
        (folder / TEXT_FILE).write_text(words + "\n", encoding="utf-8")


def best_clip(clips: Sequence[Clip]) -> Clip:
    """One that GPT-SoVITS accepts, by the main speaker, with a transcript that no recogniser guessed."""
    return rank_references(
        clips,
        main_speaker(clips),
        last_resort=lambda clip: clip.seconds > LONGEST_SECONDS,
        penalties=(lambda clip: clip.seconds < SHORTEST_SECONDS, machine_transcribed, unusual_length),
    )[0]
