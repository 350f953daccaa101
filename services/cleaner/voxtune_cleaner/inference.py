"""Takes a song apart, for a trainer to convert its vocals."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import torch

from voxtune_cleaner.models.separator import Separator
from voxtune_common.audio import AudioStream, Samples
from voxtune_common.audio.decoding import open_audio
from voxtune_common.audio.signal import resampled_blocks
from voxtune_common.runners.songs import BACKING_GAIN

MAX_SECONDS = 3 * 3600


class SongSplitter:
    def __init__(self, device: torch.device) -> None:
        self._separator = Separator(device)

    def split(self, song: Path, vocals: Path, backing: Path) -> list[str]:
        separator, rate = self._separator, self._separator.rate
        with (
            open_audio(song, MAX_SECONDS) as stream,
            soundfile.SoundFile(vocals, "w", rate, 1, "PCM_24", format="FLAC") as voice,
            soundfile.SoundFile(backing, "w", rate, 2, "PCM_24", format="FLAC") as music,
        ):
            for mix, sung in separator.separated(resampled_blocks(_stereo(stream), stream.rate, rate, channels=2)):
                voice.write(np.clip(sung.mean(axis=1), -1, 1))
                music.write(np.clip((mix - sung) * BACKING_GAIN, -1, 1))
        return [*stream.repairs.notices(), *["The song's channels were mixed down to stereo."] * (stream.channels > 2)]


def load(source: None, device: torch.device) -> SongSplitter:
    return SongSplitter(device)


def _stereo(stream: AudioStream) -> Iterator[Samples]:
    for block in stream.blocks:
        # In surround sound the voice is in the centre, which is neither of the first two.
        rest = block[:, 2:].sum(axis=1, keepdims=True) / 2
        yield np.ascontiguousarray((block[:, [0, min(1, stream.channels - 1)]] + rest) / max(1, stream.channels / 3))
