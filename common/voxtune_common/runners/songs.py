"""Mixes a converted voice back into the music that it was taken from."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile

from voxtune_common.audio import Audio, Samples
from voxtune_common.audio.decoding import open_audio
from voxtune_common.runners.answers import at_rate

# The backing is stored at this level: music without its vocals can peak above the whole.
BACKING_GAIN = 0.5
# Above this level the sum is bent toward full scale, which is heard less than a flat peak.
KNEE = 0.9
STEREO_NOTICE = (
    "The recording is in stereo, and all of it is converted, to mono. If it is a song, ask for that (--song): then "
    "only the vocals are converted."
)
# Of the channels' difference against their sum. A voice that was only saved in stereo has hardly any.
STEREO_SHARE, STEREO_BLOCKS = 0.01, 10


def is_stereo(recording: Path) -> bool:
    """Judged by its first minute or so."""
    apart = together = 0.0
    with open_audio(recording) as stream:
        for block in islice(stream.blocks, STEREO_BLOCKS if stream.channels > 1 else 0):
            apart += float(np.square(block[:, 0] - block[:, 1]).sum())
            together += float(np.square(block[:, 0] + block[:, 1]).sum())
    return apart > STEREO_SHARE * together


def mixed(voice: Iterable[Audio | str], backing: Path) -> Iterator[Audio | str]:
    """The result has the backing's rate and length, in [frames, 2]."""
    with soundfile.SoundFile(backing) as music:
        for block in at_rate(voice, music.samplerate):
            if isinstance(block, str):
                yield block
            elif len(under := music.read(len(block.samples), "float32")):
                yield Audio(_limited(under / BACKING_GAIN + block.samples[: len(under), np.newaxis]), music.samplerate)
        for rest in music.blocks(music.samplerate, dtype="float32"):
            yield Audio(_limited(rest / BACKING_GAIN), music.samplerate)


def _limited(samples: Samples) -> Samples:
    level = np.abs(samples)
    bent = np.sign(samples) * (KNEE + (1 - KNEE) * np.tanh((level - KNEE) / (1 - KNEE)))
    return np.where(level > KNEE, bent, samples).astype(np.float32)
