"""Sounds and media files for tests."""

import io

import av
import numpy as np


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
