"""The index of a voice's own content features, in faiss's format, and blending an input's features toward it."""

import io
import math
import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from voxtune.errors import InvalidInput
from voxtune_rvc.inverted_lists import InvertedLists, group_rows, k_means

NEIGHBOURS = 8
MAX_ROWS = 200_000
CENTRES = 10_000
_ROWS_PER_LIST = 39

# An index and its quantizer each start with a kind, width and row count, two unused fields, "trained" and the metric.
_HEADER = struct.Struct("<4siqqq?i")
_HEADER_END = (1 << 20, 1 << 20, True, 1)
_IVF_FLAT, _FLAT_L2, _LISTS_IN_FILE = b"IwFl", b"IxF2", b"ilar"
_UNREADABLE = (struct.error, OSError, OverflowError, ValueError, IndexError)


@dataclass(frozen=True)
class IndexSummary:
    width: int
    rows: int


def build_index(clips: Sequence[np.ndarray], max_rows: int = MAX_ROWS, centres: int = CENTRES) -> bytes:
    """An IVF index of the clips' rows or, where they are more than `max_rows`, of the centres of a sample of them."""
    draws = np.random.default_rng(0)
    share = min(1.0, max_rows / sum(map(len, clips)))
    bank = np.concatenate([rows[draws.random(len(rows)) < share] for rows in clips], dtype=np.float32)
    if not np.isfinite(bank).all():
        raise InvalidInput("The content model gave features that are not finite, so no index can be made. Use another.")
    draws.shuffle(bank)
    if share < 1:
        bank = k_means(bank, centres, rounds=4)
    lists = max(1, min(int(16 * math.sqrt(len(bank))), len(bank) // _ROWS_PER_LIST))
    return index_bytes(group_rows(bank, lists, rounds=10))


def index_bytes(index: InvertedLists) -> bytes:
    (lists, width), file = index.centres.shape, io.BytesIO()
    file.write(_HEADER.pack(_IVF_FLAT, width, len(index.rows), *_HEADER_END) + struct.pack("<QQ", lists, index.probes))
    file.write(_HEADER.pack(_FLAT_L2, width, lists, *_HEADER_END) + struct.pack("<Q", lists * width))
    file.write(index.centres.astype("<f4").tobytes())
    file.write(struct.pack("<xQ4sQQ4sQ", 0, _LISTS_IN_FILE, lists, 4 * width, b"full", lists))
    file.write(index.sizes.astype("<i8").tobytes())
    for size, end in zip(index.sizes, np.cumsum(index.sizes), strict=True):
        file.write(index.rows[end - size : end].astype("<f4").tobytes())
        file.write(np.arange(end - size, end, dtype="<i8").tobytes())
    return file.getvalue()


def summarize_index(path: Path) -> IndexSummary:
    """Accept only the layout that RVC writes. Other kinds of index can tell faiss to open further files."""
    try:
        with path.open("rb") as file:
            summary, _, _ = _read_head(file)
    except _UNREADABLE as error:
        raise InvalidInput(
            f"{path.name} is not an RVC index (faiss IVF, Flat), or is cut off. Copy it again."
        ) from error
    return summary


def read_index(path: Path) -> InvertedLists:
    summarize_index(path)
    try:
        with path.open("rb") as file:
            summary, centres, probes = _read_head(file)
            sizes = _read_sizes(file, len(centres), summary)
            rows = np.empty((summary.rows, summary.width), np.float32)
            for members in np.split(rows, np.cumsum(sizes)[:-1]):
                members[:] = _read_array(file, "<f4", members.size).reshape(members.shape)
                _read_array(file, "<i8", len(members))  # Their ids, which blending has no use for.
    except _UNREADABLE as error:
        raise InvalidInput(f"{path.name} is damaged. Copy it again, or leave it out.") from error
    return InvertedLists(centres, rows, sizes, probes)


def _read_head(file: BinaryIO) -> tuple[IndexSummary, np.ndarray, int]:
    """With the centres and the number of probes. It leaves the file at the lists."""
    kind, width, rows, *_ = _unpack(file, _HEADER.format)
    lists, probes = _unpack(file, "<QQ")
    quantizer, *shape = _unpack(file, _HEADER.format)[:3]
    if (kind, quantizer, shape) != (_IVF_FLAT, _FLAT_L2, [width, lists]) or min(width, lists, probes) < 1:
        raise ValueError("another kind of index")
    centres = _read_array(file, "<f4", *_unpack(file, "<Q")).reshape(lists, width)
    _read_array(file, "<i8", *_unpack(file, "<xQ"))  # The map from ids to places, if it has one.
    if file.read(4) != _LISTS_IN_FILE or not 0 <= 4 * width * rows <= _bytes_left(file):
        raise ValueError("the rows are not in this file")
    return IndexSummary(width, rows), centres, probes


def _read_sizes(file: BinaryIO, lists: int, summary: IndexSummary) -> np.ndarray:
    *shape, form, count = _unpack(file, "<QQ4sQ")
    sizes = _read_array(file, "<i8", count)
    if form == b"sprs":
        # Where most lists are empty, the others are given as pairs of number and size.
        numbers, given = sizes.reshape(-1, 2).T
        sizes = np.zeros(lists, np.int64)
        sizes[numbers] = given
    fits = form in (b"full", b"sprs") and shape == [lists, 4 * summary.width] and len(sizes) == lists
    if not fits or sizes.min() < 0 or sum(sizes.tolist()) != summary.rows:
        raise ValueError("the lists do not match the header")
    return sizes


def _unpack(file: BinaryIO, layout: str) -> tuple:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _read_array(file: BinaryIO, dtype: str, count: int) -> np.ndarray:
    size = count * np.dtype(dtype).itemsize
    if size > _bytes_left(file):
        raise ValueError("cut off")
    return np.frombuffer(file.read(size), dtype)


def _bytes_left(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size - file.tell()


def blend(features: np.ndarray, index: InvertedLists, rate: float) -> np.ndarray:
    """Move each row by `rate` toward the weighted mean of its nearest rows in the index."""
    neighbours, distances = index.search(features, NEIGHBOURS)
    # A row of the training data itself lies at distance 0.
    weights = 1 / np.square(np.maximum(distances.astype(np.float64), 1e-12))
    total = weights.sum(axis=1, keepdims=True)
    shares = (weights / np.where(total > 0, total, 1)).astype(np.float32)
    nearest = np.where(total > 0, np.einsum("tk,tkw->tw", shares, neighbours), features)
    return rate * nearest + (1 - rate) * features
