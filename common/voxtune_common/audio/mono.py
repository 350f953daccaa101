"""The one way from a file to samples: mono, within full scale, and on the clock that a player shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from voxtune_common.audio.decoding import open_audio
from voxtune_common.audio.mixing import Mixer
from voxtune_common.audio.repairs import Fault
from voxtune_common.audio.scale import Scale, find_scale
from voxtune_common.audio.signal import Audio, Samples
from voxtune_common.audio.stream import AudioStream, NoSuchChannel


@contextmanager
def open_mono(
    source: Path | BinaryIO, max_seconds: float | None = None, channel: int | None = None
) -> Iterator[AudioStream]:
    """Read one channel of a seekable file, or else their mix, in constant memory.

    Opening it and reading its blocks both raise BadAudio.
    """
    with open_audio(source, max_seconds) as stream:
        if channel is not None and channel >= stream.channels:
            cause = f"The audio has no channel {channel}: it has {stream.channels}, counted from 0."
            raise NoSuchChannel(cause, "Correct the channel.")
        if not stream.any_scale:
            yield replace(stream, blocks=_mono(stream, channel))
            return
        scale = find_scale(_mono(stream, channel))
    with open_audio(source, max_seconds) as stream:
        stream.repairs.full_scale, stream.repairs.spikes_clipped = scale.full, scale.clips_spikes
        blocks = _mono(stream, channel)
        yield replace(stream, blocks=blocks if scale == Scale() else scale.applied(blocks))


def decode(source: Path | BinaryIO, max_seconds: float | None = None) -> Audio:
    """The whole of a file. Raises BadAudio."""
    with open_mono(source, max_seconds) as stream:
        return Audio(np.concatenate(list(stream.blocks)), stream.rate)


def decode_voice(source: Path | BinaryIO, max_seconds: float | None = None) -> tuple[Audio, list[str]]:
    """A sample of a voice, to which it is nothing when the sound starts, and notices of what was put right in it."""
    with open_mono(source, max_seconds) as stream:
        audio = Audio(np.concatenate(list(from_first_sound(stream))), stream.rate)
    return audio, [repair.message for repair in stream.repairs if repair.fault is not Fault.LATE_START]


def from_first_sound(stream: AudioStream) -> Iterator[Samples]:
    """The blocks without the silence that stands for a late start."""
    position = 0
    for block in stream.blocks:
        late = round(stream.repairs.late_seconds * stream.rate)
        if position + len(block) > late:
            yield block[max(late - position, 0) :]
        position += len(block)


def _mono(stream: AudioStream, channel: int | None) -> Iterator[Samples]:
    if channel is None and stream.channels > 1:
        return Mixer(stream.rate, stream.repairs).mixed(stream.blocks)
    return (np.ascontiguousarray(block[:, channel or 0]) for block in stream.blocks)
