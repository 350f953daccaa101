"""What the survey found, for each recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from voxtune.internal.v1.cleaning_pb2 import SurveyedPiece
from voxtune.internal.v1.manifest_pb2 import StoredClip
from voxtune_cleaner.batches import grouped
from voxtune_cleaner.models.voice_encoder import WIDTH, Voices
from voxtune_cleaner.spans import Span, closed, spans_of
from voxtune_cleaner.survey import PIECE_SECONDS, Piece
from voxtune_common.corpus.tracks import track_of

# With a smaller share of speech in its sound, a recording is singing or a voice that the detector does not know.
LEAST_SPEECH_SHARE = 0.2
# With a larger one, whatever else it holds is no part of the voice.
PLAIN_SPEECH_SHARE = 0.7


@dataclass
class Recording:
    # As restored.
    clips: list[StoredClip] = field(default_factory=list)
    pieces: list[SurveyedPiece] = field(default_factory=list)

    @property
    def source(self) -> str:
        return self.clips[0].clip.source

    @property
    def parts(self) -> list[Span]:
        return spans_of(part for piece in self.pieces for part in piece.parts)

    @property
    def voices(self) -> Voices:
        rows = np.frombuffer(b"".join(piece.voices for piece in self.pieces), np.float16)
        return rows.reshape(-1, WIDTH).astype(np.float32)

    @property
    def music(self) -> list[Span]:
        """That is still in it."""
        return closed(spans_of(span for piece in self.pieces if not piece.separated for span in piece.music), 0.5)

    @property
    def is_speech(self) -> bool:
        return self._speech_share > LEAST_SPEECH_SHARE

    def other_sounds(self) -> tuple[list[Span], list[Span]]:
        """Those that are no voice, and those that may be singing."""
        plain, music = self._speech_share > PLAIN_SPEECH_SHARE, self.music
        found: tuple[list[Span], list[Span]] = [], []
        for piece in self.pieces:
            for span in spans_of(piece.other_sounds):
                found[piece.separated or not (plain or span.overlap(music) > span.seconds / 2)].append(span)
        return found

    @property
    def _speech_share(self) -> float:
        speech = sum(span.end - span.start for piece in self.pieces for span in piece.phrases)
        other = sum(span.end - span.start for piece in self.pieces for span in piece.other_sounds)
        return speech / max(speech + other, 1e-9)


def pieces_of(clips: Iterable[StoredClip]) -> Iterator[Piece]:
    """The clips must be in order."""
    for _, track in groupby(clips, lambda stored: track_of(stored.clip)):
        yield from grouped(track, lambda stored: stored.clip.seconds, PIECE_SECONDS)


def recordings_of(surveyed: Iterable[tuple[Piece, SurveyedPiece]]) -> Iterator[Recording]:
    for _, track in groupby(surveyed, lambda pair: track_of(pair[0][0].clip)):
        recording = Recording()
        for clips, piece in track:
            recording.clips += piece.restored or clips
            recording.pieces.append(piece)
        yield recording
