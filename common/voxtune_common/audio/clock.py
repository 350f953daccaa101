"""Lays decoded sound on its container's clock, so that a time means what it does in a player."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from voxtune_common.audio.repairs import Repairs
from voxtune_common.audio.signal import Samples
from voxtune_common.audio.stream import BLOCK_FRAMES

# Less than this is rounding or jitter. It is also where FFmpeg's resampler starts to fill and trim (min_hard_comp).
TOLERANCE_SECONDS = 0.1
# A codec's own delay makes up to this much of a late start.
PRIMING_SECONDS = 0.15
# A clock that runs a little fast or slow is caught up with in a pause, unless it gets this far off first.
DRIFT_SECONDS, DRIFT_STEP_SECONDS, PAUSE_PEAK = 0.3, 0.03, 0.02
# A time is believed only if the pieces after it agree.
WITNESS_SECONDS, FEWEST_WITNESSES, MOST_WITNESSES = 0.5, 3, 256
# Further than this, the clock has been set anew. FFmpeg's dts_delta_threshold is the same.
RESTART_SECONDS = 10
LONGEST_GAP_SECONDS = 900
# In all. The second limit is an hour of 48 kHz stereo, and bounds the work for many channels at a high rate.
MOST_SILENT_SECONDS, MOST_SILENT_SAMPLES = 3600, 3600 * 48_000 * 2


@dataclass(frozen=True, slots=True)
class Piece:
    # In seconds, where the container gives one.
    time: float | None
    # [frames, channels]
    samples: Samples


@dataclass(frozen=True)
class Timeline:
    # The time that a player shows as 0. None is that of the first sound.
    start: float | None = None
    # No true time lies after this.
    end: float | None = None
    # Whether files of the format may be joined or spliced as they are, as MPEG-TS and Ogg may.
    may_restart: bool = False


class Clock:
    def __init__(self, timeline: Timeline, rate: int, repairs: Repairs) -> None:
        self._timeline, self._rate, self._repairs = timeline, rate, repairs
        # Frames given out, those of them that are made-up silence, and frames still to be dropped.
        self._position = self._silent = self._to_drop = 0
        # The container's time at position 0, and that of the first piece.
        self._origin = self._first_time = 0.0
        self._started = False
        self._last_offset = 0.0

    def follow(self, pieces: Iterable[Piece]) -> Iterator[Samples]:
        """The pieces' samples, with silence where the clock runs on without them, and without those that overlap."""
        ahead: deque[Piece] = deque()
        frames, enough = 0, WITNESS_SECONDS * self._rate
        for piece in pieces:
            ahead.append(piece)
            frames += len(piece.samples)
            while len(ahead) > MOST_WITNESSES or (len(ahead) > FEWEST_WITNESSES and frames > enough):
                frames -= len(ahead[0].samples)
                yield from self._place(ahead.popleft(), ahead)
        while ahead:
            yield from self._place(ahead.popleft(), ahead)

    def _place(self, piece: Piece, ahead: deque[Piece]) -> Iterator[Samples]:
        samples = piece.samples
        if piece.time is not None and not self._to_drop:
            keep_time = self._keep_time if self._started else self._start
            silent = keep_time(piece.time, piece, ahead)
            self._position += silent
            self._silent += silent
            for done in range(0, silent, BLOCK_FRAMES):
                yield np.zeros((min(silent - done, BLOCK_FRAMES), samples.shape[1]), np.float32)
        if self._to_drop:
            samples, self._to_drop = samples[self._to_drop :], max(self._to_drop - len(samples), 0)
        self._position += len(samples)
        yield samples

    def _start(self, time: float, piece: Piece, ahead: deque[Piece]) -> int:
        """The frames of silence that go before the first sound."""
        self._started, self._first_time = True, time
        if self._timeline.start is not None and not self._position:
            self._origin = self._timeline.start
            late = min(self._offsets(piece, ahead))
            if late > PRIMING_SECONDS and self._may_fill(time, late, piece):
                frames = round(late * self._rate)
                self._repairs.late_seconds = frames / self._rate
                return frames
            if late > PRIMING_SECONDS:
                self._repairs.jumps.add(0, late)
        self._origin = time - self._position / self._rate
        return 0

    def _keep_time(self, time: float, piece: Piece, ahead: deque[Piece]) -> int:
        """The frames of silence that go before this piece."""
        now = self._position / self._rate
        offset = time - self._origin - now
        step = offset - self._last_offset
        if abs(offset) <= TOLERANCE_SECONDS:
            self._last_offset = offset
            return 0
        if abs(step) < DRIFT_STEP_SECONDS and abs(offset) < DRIFT_SECONDS and _sounds(piece):
            self._last_offset = offset
            return 0
        offsets = self._offsets(piece, ahead)
        agreed = max(min(offsets), 0) + min(max(offsets), 0)
        if len(offsets) == 1 or abs(agreed) <= TOLERANCE_SECONDS:
            return 0
        self._last_offset = 0
        may_restart = self._timeline.may_restart
        if agreed > 0 and not (may_restart and agreed > RESTART_SECONDS) and self._may_fill(time, agreed, piece):
            self._repairs.gaps.add(now, agreed)
            return round(agreed * self._rate)
        joined = step < -TOLERANCE_SECONDS and (may_restart or time <= self._first_time + TOLERANCE_SECONDS)
        if -RESTART_SECONDS <= agreed < 0 and not joined:
            self._repairs.overlaps.add(now, -agreed)
            self._to_drop = round(-agreed * self._rate)
            return 0
        if not (joined and may_restart):
            self._repairs.jumps.add(now, abs(agreed))
        self._origin += agreed
        return 0

    def _offsets(self, piece: Piece, ahead: deque[Piece]) -> list[float]:
        """How much later the clock has each of these pieces than it would come if nothing were done."""
        offsets, position = [], self._position
        for each in (piece, *ahead):
            if each.time is not None:
                offsets.append(each.time - self._origin - position / self._rate)
            position += len(each.samples)
        return offsets

    def _may_fill(self, time: float, seconds: float, piece: Piece) -> bool:
        end, silent = self._timeline.end, self._silent + seconds * self._rate
        most = min(MOST_SILENT_SECONDS * self._rate, MOST_SILENT_SAMPLES / piece.samples.shape[1])
        return seconds <= LONGEST_GAP_SECONDS and silent <= most and (end is None or time <= end)


def _sounds(piece: Piece) -> bool:
    return bool(np.abs(piece.samples).max(initial=0) > PAUSE_PEAK)
