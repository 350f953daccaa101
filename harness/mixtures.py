"""Seeded noise and music under the public clips, and conversations and audiobooks made of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxtune_common.audio import Samples, decode, encode_wav, resample

NOISES = ("white", "pink", "hum", "music")
DIGIT_SPEAKERS = ("george", "nicolas", "yweweler")


def read(path: Path, rate: int) -> Samples:
    audio = decode(path)
    return resample(audio.samples, audio.rate, rate)


def written(path: Path, samples: Samples, rate: int) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_wav(samples, rate))
    return path


def lj(speech: Path, number: int, rate: int) -> Samples:
    return read(speech / f"ljspeech/wavs/LJ001-{number:04}.wav", rate)


def lj_texts(speech: Path) -> list[str]:
    return [row.split("|")[-1] for row in (speech / "ljspeech/metadata.csv").read_text(encoding="utf-8").splitlines()]


def counting(speech: Path, speaker: str, take: int, rate: int) -> Samples:
    """From zero to nine. The takes are 5 to 14."""
    return np.concatenate([read(speech / f"digits/train/{d}_{speaker}_{take}.flac", rate) for d in range(10)])


def stranger(speech: Path, rate: int) -> Samples:
    return read(next(speech.glob("other/librispeech*.flac")), rate)


def noise(kind: str, length: int, rate: int, seed: int = 0) -> Samples:
    random, time = np.random.default_rng(seed), np.arange(length) / rate
    if kind == "white":
        sound = random.standard_normal(length)
    elif kind == "pink":
        hertz = np.maximum(np.fft.rfftfreq(length, 1 / rate), 20)
        sound = np.fft.irfft(np.fft.rfft(random.standard_normal(length)) / np.sqrt(hertz), length)
    elif kind == "hum":
        sound = sum(np.sin(2 * np.pi * 50 * k * time + random.uniform(0, 6.28)) / k for k in range(1, 11))
    else:
        sound = _music(length, rate, random)
    return np.asarray(sound, np.float32)


def noisy(clean: Samples, rate: int, kind: str, snr: float, seed: int = 0) -> Samples:
    """The ratio is of the whole signals' power. The sum is scaled down only if it would clip."""
    other = noise(kind, len(clean), rate, seed)
    mixed = clean + other * np.sqrt(np.mean(clean**2) / np.mean(other**2) / 10 ** (snr / 10))
    return np.asarray(mixed / max(1, np.abs(mixed).max() / 0.99), np.float32)


def si_sdr(estimate: Samples, clean: Samples) -> float:
    given, wanted = (each.astype(np.float64) - each.mean() for each in (estimate, clean))
    target = wanted * (given @ wanted) / (wanted @ wanted)
    return float(10 * np.log10((target @ target) / ((given - target) @ (given - target))))


def glide(rate: int, seconds: int = 8) -> Samples:
    """A sung vowel from 80 to 800 Hz, with vibrato."""
    time = np.arange(seconds * rate) / rate
    pitch = 80 * 10 ** (time / seconds) * 2 ** (30 / 1200 * np.sin(2 * np.pi * 5.5 * time))
    phase, tone = 2 * np.pi * np.cumsum(pitch) / rate, np.zeros(len(time))
    for k in range(1, 41):
        formants = 1 + sum(4 / (1 + ((k * pitch - centre) / 120) ** 2) for centre in (700, 1200, 2600))
        tone += np.sin(k * phase) * formants / k**1.5 * (k * pitch < 0.45 * rate)
    return np.asarray(0.5 * tone / np.abs(tone).max(), np.float32)


@dataclass(frozen=True)
class Conversation:
    samples: Samples
    rate: int
    # For each 10 ms: whose turn sounds in it, within 35 dB of that turn's peak. Empty in pauses.
    sounding: np.ndarray

    def shares(self, spans: Sequence[tuple[float, float]]) -> dict[str, float]:
        """Of each speaker's sound, how much lies in these starts and lengths."""
        inside = np.zeros(len(self.sounding), bool)
        for start, seconds in spans:
            inside[max(0, round(start * 100)) : max(0, round((start + seconds) * 100))] = True
        return {str(name): float(inside[self.sounding == name].mean()) for name in np.unique(self.sounding) if name}

    def is_pause(self, moment: float) -> bool:
        frame = int(moment * 100)
        return frame >= len(self.sounding) or not self.sounding[max(0, frame - 1) : frame + 2].all()


def conversation(turns: Sequence[tuple[str, Samples]], rate: int, pauses: Sequence[float] = (0.3,)) -> Conversation:
    """All at one level, with the pauses in rotation."""
    parts, sounding, hop = [], list[str](), rate // 100
    for number, (name, samples) in enumerate(turns):
        padded = np.pad(samples * (0.06 / samples.std()), (0, int(pauses[number % len(pauses)] * rate)))
        parts.append(np.pad(padded, (0, -len(padded) % hop)))
        power = np.square(parts[-1]).reshape(-1, hop).mean(axis=1)
        sounding += [name * bool(loud) for loud in power > power.max() * 10**-3.5]
    whole = np.concatenate(parts)
    return Conversation(np.asarray(whole / max(1, np.abs(whole).max()), np.float32), rate, np.array(sounding, object))


def _music(length: int, rate: int, random: np.random.Generator) -> np.ndarray:
    """Chords, bass, a plucked tune, a kick and a hi-hat at 120 beats a minute."""
    beat = rate // 2
    time = np.arange(beat) / rate
    fade = np.minimum(1, np.minimum(time, time[::-1]) / 0.01)

    def note(midi: int, partials: int, decay: float) -> np.ndarray:
        hertz = 440 * 2 ** ((midi - 69) / 12)
        return (
            sum(np.sin(2 * np.pi * hertz * k * time) / k for k in range(1, partials + 1)) * np.exp(-decay * time) * fade
        )

    chords, beats = [(57, 60, 64), (53, 57, 60), (48, 52, 55), (55, 59, 62)], []
    kick = np.sin(2 * np.pi * (50 * time + 3 * (1 - np.exp(-30 * time)))) * np.exp(-15 * time)
    for index in range(length // beat + 1):
        chord = chords[index // 4 % 4]
        hat = np.roll(np.diff(random.standard_normal(beat + 1)) * np.exp(-60 * time), beat // 2)
        tune = note(random.choice(chord) + 12, 5, 6)
        beats.append(
            0.4 * sum(note(m, 8, 1) for m in chord) + 0.7 * note(chord[0] - 12, 3, 2) + tune + kick + 0.3 * hat
        )
    return np.concatenate(beats)[:length]
