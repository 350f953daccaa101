"""A mono recording, decoded only as far as it is asked for and discarded once it has been passed."""

from collections import deque
from collections.abc import Callable

import numpy as np

from voxtune_common.audio import AudioStream, Samples


class Track:
    def __init__(self, stream: AudioStream) -> None:
        self.rate = stream.rate
        # How many samples have been decoded.
        self.length = 0
        self.ended = False
        self._source = stream.blocks
        self._blocks: deque[tuple[int, Samples]] = deque()
        self._discarded_before = 0
        self._on_block: Callable[[Samples], None] | None = None

    def subscribe(self, on_block: Callable[[Samples], None]) -> None:
        """Calls it with every block from the first on, and with silence in place of those that were discarded."""
        self._on_block = on_block
        discarded = self._blocks[0][0] if self._blocks else self.length
        for done in range(0, discarded, self.rate):
            on_block(np.zeros(min(discarded - done, self.rate), np.float32))
        for _, block in self._blocks:
            on_block(block)

    def decode_until(self, position: float) -> bool:
        """Decodes up to this sample, and tells whether the recording is that long."""
        while self.length < position and not self.ended:
            samples = next(self._source, None)
            if samples is None:
                self.ended = True
                break
            self._blocks.append((self.length, samples))
            self.length += len(samples)
            if self._on_block:
                self._on_block(samples)
            self.discard_before(self._discarded_before)
        return self.length >= position

    def read(self, start: int, end: int) -> Samples:
        pieces = [block[max(start - first, 0) : end - first] for first, block in self._blocks if first < end]
        return np.concatenate(pieces) if pieces else np.zeros(0, np.float32)

    def discard_before(self, before: int) -> None:
        self._discarded_before = before
        while self._blocks and self._blocks[0][0] + len(self._blocks[0][1]) <= before:
            self._blocks.popleft()

    def finish(self) -> None:
        """Decodes the rest, so that `length` is the recording's."""
        self.discard_before(1 << 62)
        self.decode_until(np.inf)
