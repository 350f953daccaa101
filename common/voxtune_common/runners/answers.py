"""Turns what a model gives into messages, leaving out what an earlier try on another device has already sent."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from voxtune.errors import VoxtuneError
from voxtune.files import CHUNK_BYTES
from voxtune.internal.v1.inference_pb2 import InferResponse
from voxtune.v1.models_pb2 import AudioChunk, TranscriptSegment
from voxtune_common.audio.signal import Audio


def transcript(segments: Iterable[TranscriptSegment], resume_from: int) -> Iterator[InferResponse]:
    position = 0
    for segment in segments:
        if segment.notice:
            yield InferResponse(segment=segment)
        elif (position := position + 1) > resume_from:
            yield InferResponse(segment=segment, position=position)


def speech(pieces: Iterable[Audio | str], resume_from: int) -> Iterator[InferResponse]:
    """Counted in pieces, since another device draws other numbers, and so gives a piece another length."""
    position = 0
    for piece in pieces:
        if isinstance(piece, str):
            # An earlier notice may be about a piece that nobody will hear.
            if position >= resume_from:
                yield InferResponse(audio=AudioChunk(notice=piece))
        elif (position := position + 1) > resume_from:
            yield from _chunks(piece, position)


def conversion(blocks: Iterable[Audio | str], resume_from: int) -> Iterator[InferResponse]:
    """Counted in samples, since the windows depend on the device, while the timing is the recording's."""
    position = 0
    for block in blocks:
        if isinstance(block, str):
            yield InferResponse(audio=AudioChunk(notice=block))
        else:
            unsent = block.samples[max(0, resume_from - position) :]
            position += len(block.samples)
            yield from _chunks(Audio(unsent, block.rate), position)


def at_rate(parts: Iterable[Audio | str], rate: int) -> Iterator[Audio | str]:
    resampler = None
    for part in parts:
        if isinstance(part, str) or part.rate == rate:
            yield part
        else:
            resampler = resampler or soxr.ResampleStream(part.rate, rate, 1)
            yield Audio(resampler.resample_chunk(np.ascontiguousarray(part.samples, np.float32)), rate)
    if resampler:
        yield Audio(resampler.resample_chunk(np.zeros(0, np.float32), last=True), rate)


def _chunks(audio: Audio, position: int) -> Iterator[InferResponse]:
    if not np.isfinite(audio.samples).all():
        raise VoxtuneError("The model gave samples that are not finite numbers. Its weights may be damaged.")
    pcm = np.rint(np.clip(audio.samples, -1, 1) * 32767).astype("<i2").tobytes()
    for start in range(0, len(pcm), CHUNK_BYTES):
        chunk = AudioChunk(pcm=pcm[start : start + CHUNK_BYTES], sample_rate=audio.rate, stereo=audio.samples.ndim == 2)
        yield InferResponse(audio=chunk, position=position if start + CHUNK_BYTES >= len(pcm) else 0)
