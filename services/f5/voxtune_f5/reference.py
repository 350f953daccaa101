"""The reference recording and its words, which F5-TTS continues in the same voice and at the same pace."""

import statistics
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import as_file, files
from pathlib import PurePosixPath

import numpy as np

from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.audio import Audio, decode, resample
from voxtune_common.training.reference_clips import machine_transcribed, main_speaker, rank_references
from voxtune_f5.architecture import FRAMES_PER_SECOND, SAMPLE_RATE

# F5-TTS's own inference cuts a longer reference, but not its transcript.
UNCUT_SECONDS = 12
LONGEST_SECONDS = 20
SHORTEST_SECONDS = 0.1
PREFERRED_SECONDS = (4, 10)
SLOWEST_BYTES_PER_SECOND = 1

EDGE_LEVEL = 10 ** (-42 / 20)
SILENT_LEVEL = 10 ** (-70 / 20)
LEVEL_WINDOW = SAMPLE_RATE // 100
CLOSING_PAUSE = SAMPLE_RATE // 20


@dataclass(frozen=True)
class Reference:
    audio: Audio
    text: str


def prepare_voice(audio: Audio, text: str) -> Reference:
    """At the model's rate, without silence at its edges, and with a short pause at its end."""
    samples = resample(audio.samples, audio.rate, SAMPLE_RATE)
    windows = np.pad(samples, (0, -len(samples) % LEVEL_WINDOW)).reshape(-1, LEVEL_WINDOW)
    levels = np.sqrt(np.square(windows).mean(axis=1))
    if levels.max(initial=0) < SILENT_LEVEL:
        raise InvalidInput("The voice recording is silent. Use a few seconds of clear speech.")
    # A quiet recording may lie under the usual threshold altogether.
    sounding = np.flatnonzero(levels >= min(EDGE_LEVEL, levels.max() / 10))
    speech = samples[sounding[0] * LEVEL_WINDOW : (sounding[-1] + 1) * LEVEL_WINDOW]

    seconds = len(speech) / SAMPLE_RATE
    if not SHORTEST_SECONDS <= seconds <= LONGEST_SECONDS:
        raise InvalidInput(
            f"The voice recording has {seconds:.2f} s of sound, and F5-TTS takes {SHORTEST_SECONDS} to "
            f"{LONGEST_SECONDS} s. Use a sentence or two, with just their words as the transcript."
        )
    if not SLOWEST_BYTES_PER_SECOND <= len(text.encode()) / seconds <= FRAMES_PER_SECOND:
        raise InvalidInput(
            f"A transcript of {len(text)} characters cannot be what the voice recording says in {seconds:.1f} s. "
            "Give its exact words: F5-TTS takes the pace from them."
        )
    return Reference(Audio(np.pad(speech, (0, CLOSING_PAUSE)), SAMPLE_RATE), text)


def example_voice() -> Reference:
    """The one that F5-TTS's command line uses when it is given none."""
    folder = files("f5_tts") / "infer" / "examples" / "basic"
    text = tomllib.loads((folder / "basic.toml").read_text(encoding="utf-8"))["ref_text"]
    with as_file(folder / "basic_ref_en.wav") as path:
        return prepare_voice(decode(path), text)


def reference_candidates(clips: Sequence[Clip]) -> list[Clip]:
    """The clips that could be a model's voice, best first."""
    if not clips:
        return []
    speaker = main_speaker(clips)
    usual_pace = statistics.median(_pace(clip) for clip in clips if clip.speaker == speaker)
    shortest, longest = PREFERRED_SECONDS
    return rank_references(
        (clip for clip in clips if clip.seconds <= LONGEST_SECONDS),
        speaker,
        last_resort=lambda clip: clip.seconds > UNCUT_SECONDS,
        penalties=(
            lambda clip: round(max(0.0, shortest - clip.seconds, clip.seconds - longest)),
            machine_transcribed,
            lambda clip: not clip.text.rstrip().endswith(tuple(".!?。！？")),
            lambda clip: abs(_pace(clip) - usual_pace),
        ),
    )


def named_clip(clips: Sequence[Clip], name: str) -> Clip:
    def names(clip: Clip) -> tuple[str, ...]:
        path = PurePosixPath(clip.source)
        return clip.id, clip.source, path.name, path.stem

    matches = {clip.id: clip for clip in clips if name in names(clip)}
    if len(matches) != 1:
        raise InvalidInput(
            f"reference_clip {name!r} names {len(matches)} of the clips that are trained on. "
            "Give the id of one that is not held out; `voxtune datasets clips` lists them."
        )
    return matches.popitem()[1]


def _pace(clip: Clip) -> float:
    return len(clip.text.encode()) / clip.seconds
