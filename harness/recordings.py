"""Whole recordings made of the public clips, and sounds in which nobody speaks. All at 16 kHz."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxtune_common.audio import Samples, decode, encode_wav, resample
from voxtune_funasr.scores.error_rates import error_rates

RATE = 16_000


@dataclass(frozen=True)
class Recording:
    samples: Samples
    text: str
    # Of each clip's first sound within 30 dB of its peak.
    starts: Sequence[float] = ()

    def written(self, path: Path) -> Path:
        path.write_bytes(encode_wav(self.samples, RATE))
        return path

    def wer(self, hypothesis: str) -> float:
        return error_rates([self.text], [hypothesis], ["en"])["wer"]


def joined(clips: Sequence[tuple[Path, str]], pauses: Sequence[float]) -> Recording:
    parts, starts = [], []
    for (path, _), pause in zip(clips, pauses, strict=True):
        audio = decode(path)
        samples = resample(audio.samples, audio.rate, RATE)
        starts.append((sum(map(len, parts)) + int((np.abs(samples) > np.abs(samples).max() / 30).argmax())) / RATE)
        parts += [samples, np.zeros(int(pause * RATE), np.float32)]
    return Recording(np.concatenate(parts), " ".join(text for _, text in clips), starts)


def digits(speech: Path, seed: int, count: int = 40, pauses: tuple[float, float] = (0.3, 0.8)) -> Recording:
    folder, random = speech / "digits/test", np.random.default_rng(seed)
    rows = [row.split("|") for row in (folder / "metadata.csv").read_text(encoding="utf-8").splitlines()]
    clips = [(folder / rows[place][0], rows[place][1]) for place in random.permutation(len(rows))[:count]]
    return joined(clips, random.uniform(*pauses, count).tolist())


def reading(speech: Path, first: int, last: int, pause: float = 0.5) -> Recording:
    """LJ Speech's clips with these numbers, which follow one another in a book."""
    rows = (speech / "ljspeech/metadata.csv").read_text(encoding="utf-8").splitlines()[first - 1 : last]
    clips = [(speech / f"ljspeech/wavs/{row.split('|')[0]}.wav", row.split("|")[-1]) for row in rows]
    return joined(clips, [pause] * len(clips))


def without_speech(seconds: int, seed: int = 0) -> dict[str, Samples]:
    random, time = np.random.default_rng(seed), np.arange(seconds * RATE) / RATE
    white = random.standard_normal(len(time))
    pink = np.fft.irfft(np.fft.rfft(white) / np.sqrt(np.maximum(np.fft.rfftfreq(len(time), 1 / RATE), 20)))
    notes = 220 * 2 ** (random.choice([0, 3, 5, 7, 10, 12], (3, 4 * seconds)).repeat(RATE // 4, axis=1) / 12)
    plucked = sum(np.sin(2 * np.pi * notes * partial * time) / partial for partial in (1, 2, 3, 4))
    sounds = {
        "white noise": white,
        "pink noise": pink,
        "hum": np.sign(np.sin(2 * np.pi * 60 * time)) + 0.01 * white,
        "music": np.sum(plucked, axis=0) * np.exp(-8 * (time % 0.25)) + white * np.exp(-60 * (time % 0.5)),
    }
    scaled = {name: (0.05 * sound / sound.std()).astype(np.float32) for name, sound in sounds.items()}
    return {"silence": np.zeros(len(time), np.float32), **scaled}
