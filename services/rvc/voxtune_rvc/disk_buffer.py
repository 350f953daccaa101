"""A long signal in a temporary file, so that its length costs no memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

import numpy as np

_SAMPLE = np.dtype(np.float64)


class DiskBuffer:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._length = 0
        self.peak = 0.0

    def __len__(self) -> int:
        return self._length

    def append(self, samples: np.ndarray) -> None:
        self._file.seek(self._length * _SAMPLE.itemsize)
        self._file.write(samples.astype(_SAMPLE).tobytes())
        self._length += len(samples)
        self.peak = max(self.peak, float(np.abs(samples).max(initial=0)))

    def read(self, start: int, end: int) -> np.ndarray:
        """The part of [start, end) that exists."""
        start, end = max(start, 0), min(end, self._length)
        self._file.seek(start * _SAMPLE.itemsize)
        return np.frombuffer(self._file.read(max(end - start, 0) * _SAMPLE.itemsize), _SAMPLE)

    def read_mirrored(self, start: int, end: int) -> np.ndarray:
        """[start, end) of the signal reflected at both of its ends, as often as it takes."""
        period = max(2 * (self._length - 1), 1)
        positions = np.arange(start, end) % period
        positions = np.minimum(positions, period - positions)
        first = int(positions.min())
        return self.read(first, int(positions.max()) + 1)[positions - first]

    def blocks(self, size: int) -> Iterator[tuple[int, np.ndarray]]:
        for start in range(0, self._length, size):
            yield start, self.read(start, start + size)


@contextmanager
def disk_buffer() -> Iterator[DiskBuffer]:
    with TemporaryFile() as file:
        yield DiskBuffer(file)
