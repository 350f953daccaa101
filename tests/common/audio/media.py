"""Sounds and media files for tests."""

import io

import av
import numpy as np
import soundfile


def tone(seconds, rate, hertz=440, level=0.5):
    return (level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def silent_film():
    """A video with no sound track."""
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as output:
        _add_frame(output, output.add_stream("mpeg4", rate=1, width=16, height=16))
    return file.getvalue()


def _add_frame(output, picture):
    output.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8), format="rgb24")))
    output.mux(picture.encode())


def encoded(samples, rate, container, codec, video=False):
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        picture = output.add_stream("mpeg4", rate=1, width=16, height=16) if video else None
        track = output.add_stream(codec, rate=rate, layout="mono")
        if picture:
            _add_frame(output, picture)
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux(track.encode(frame))
        output.mux(track.encode())
    return file.getvalue()


def filmed(parts, rate, container="matroska", codec="pcm_s16le", seconds=None, **options):
    """A video that starts at 0 and has `parts` as its sound: (time, samples), each of which ends on a whole packet."""
    file = io.BytesIO()
    with av.open(file, "w", format=container, options=options) as output:
        picture = output.add_stream("mpeg4", rate=5, width=16, height=16)
        track = output.add_stream(codec, rate=rate, layout="mono", bit_rate=64_000)
        output.start_encoding()
        packets, sound = [], np.concatenate([samples for _, samples in parts])
        for first in range(0, len(sound), rate // 50):
            frame = av.AudioFrame.from_ndarray(sound[None, first : first + rate // 50], format="flt", layout="mono")
            frame.sample_rate, frame.pts = rate, first
            packets += track.encode(frame)
        packets += track.encode()
        starts = np.cumsum([0] + [len(samples) for _, samples in parts[:-1]]) / rate
        for packet in packets:
            part = max(np.searchsorted(starts, float(packet.pts * packet.time_base) + 1e-6) - 1, 0)
            packet.pts = packet.dts = packet.pts + round((parts[part][0] - starts[part]) / packet.time_base)
        for number in range(round(5 * (seconds or parts[-1][0] + len(parts[-1][1]) / rate))):
            frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8), format="rgb24")
            frame.pts = number
            packets += picture.encode(frame)
        output.mux(sorted(packets + picture.encode(), key=lambda packet: packet.dts * packet.time_base))
    return file.getvalue()


def written(samples, rate, subtype="PCM_16"):
    """A WAV file. samples: [frames], or a list of channels."""
    file = io.BytesIO()
    soundfile.write(file, np.transpose(samples), rate, subtype, format="WAV")
    return file.getvalue()
