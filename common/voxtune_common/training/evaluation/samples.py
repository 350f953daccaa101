"""Keeps what each scoring gave to hear or to read: WAV files for the user, and a few of them for the report."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from voxtune.internal.v1.samples_pb2 import Samples, Take
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.audio import Audio, encode_wav
from voxtune_common.reporting import samples_path
from voxtune_common.training.data.selection import Selection
from voxtune_common.training.evaluation.previews import preview_of
from voxtune_common.training.recipe import Sound
from voxtune_common.worker.attempt import Attempt

T = TypeVar("T")

MOST_SOUNDS = 3
MOST_READINGS = 200
READINGS_WITH_SOUND = 8


def spread(items: Sequence[T], count: int) -> list[T]:
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def recording_of(clip: Clip, selection: Selection) -> Audio:
    """Of a held-out clip, or of a training clip, which is scored where no other is usable."""
    for part in next(iter(selection.evaluation.values())):
        if clip in part.clips:
            return next(part.corpus.audio([clip]))[1]
    return selection.read_audio(clip)


class SampleWriter:
    """The recordings are the same at every step, so they are kept only with the base's samples."""

    def __init__(self, attempt: Attempt, selection: Selection) -> None:
        self._attempt, self._selection = attempt, selection

    def keep(self, step: int, sounds: Mapping[str, Sound], readings: Iterable[tuple[Clip, Take]]) -> None:
        stage, kept = self._attempt.assignment.stage.name, Samples()
        for name, sound in sounds.items():
            wav = encode_wav(sound.audio.samples, sound.audio.rate)
            self._attempt.save_artifact(f"samples/{stage}/step-{step}/{name}.wav", wav)
        for name, sound in list(sounds.items())[:MOST_SOUNDS]:
            sample = kept.samples.add(name=name, clip=sound.clip, take=Take(preview=preview_of(sound.audio)))
            if sound.recording:  # It is only a part of the clip, so those are not its words.
                sample.clip.ClearField("text")
            if not step and sound.clip:
                sample.recording.CopyFrom(preview_of(sound.recording or recording_of(sound.clip, self._selection)))
        read = [kept.samples.add(name=c.id, clip=c, take=take) for c, take in spread(list(readings), MOST_READINGS)]
        for sample in spread(read, 0 if step else READINGS_WITH_SOUND):
            sample.recording.CopyFrom(preview_of(recording_of(sample.clip, self._selection)))
        if kept.samples:
            self._attempt.save_artifact(samples_path(stage, step), kept.SerializeToString())
