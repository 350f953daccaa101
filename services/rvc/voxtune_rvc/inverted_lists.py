"""Rows grouped by their nearest centre, so that a search reads only a few groups.

This is faiss's `IVF,Flat`. faiss itself is not used: on macOS its OpenMP runtime and torch's crash one another.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class InvertedLists:
    centres: np.ndarray
    rows: np.ndarray
    """Those of the first centre, then those of the second, and so on."""
    sizes: np.ndarray
    probes: int = 1
    """How many lists a search reads."""

    def search(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each query's nearest rows in any order, and their squared distances. A place left over is at infinity."""
        probed = np.concatenate([_least(block, self.probes) for block in _scores(queries, self.centres)])
        scores = np.full((len(queries), count), np.inf, np.float32)
        places = np.zeros((len(queries), count), np.int64)
        ends = np.cumsum(self.sizes)
        for number in np.unique(probed):
            asking = np.flatnonzero((probed == number).any(axis=1))
            members = np.arange(ends[number] - self.sizes[number], ends[number])
            all_scores = np.hstack([scores[asking], np.concatenate([*_scores(queries[asking], self.rows[members])])])
            all_places = np.hstack([places[asking], np.broadcast_to(members, (len(asking), len(members)))])
            best = _least(all_scores, count)
            scores[asking], places[asking] = (np.take_along_axis(each, best, 1) for each in (all_scores, all_places))

        found = np.isfinite(scores)
        nearest = np.zeros((*found.shape, queries.shape[1]), np.float32)
        nearest[found] = self.rows[places[found]]
        # The scores rank well, but round away a small distance between two long rows.
        gaps = nearest - queries[:, None]
        return nearest, np.where(found, np.einsum("tkw,tkw->tk", gaps, gaps), np.inf)


def group_rows(rows: np.ndarray, lists: int, rounds: int) -> InvertedLists:
    """No list is empty, since Applio and RVC WebUI get NaN from a search of one."""
    centres = k_means(rows, lists, rounds)
    owners = _nearest(rows, centres)
    used, sizes = np.unique(owners, return_counts=True)
    return InvertedLists(centres[used], rows[np.argsort(owners, kind="stable")], sizes)


def k_means(rows: np.ndarray, count: int, rounds: int) -> np.ndarray:
    """Starts from the first rows, so shuffle them. A centre that no row chooses is dropped."""
    centres = rows[:count]
    for _ in range(rounds):
        _, owners, sizes = np.unique(_nearest(rows, centres), return_inverse=True, return_counts=True)
        shares = (1 / sizes[owners]).astype(np.float32)
        centres = sparse.csr_array((shares, (owners, np.arange(len(rows))))) @ rows
    return centres


def _nearest(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.concatenate([block.argmin(axis=1) for block in _scores(rows, centres)])


def _scores(queries: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Blocks of [queries, rows]: half the squared distance, less a constant for each query."""
    halves = np.einsum("rw,rw->r", rows, rows) / 2
    for start in range(0, len(queries), _BLOCK_ROWS):
        products = queries[start : start + _BLOCK_ROWS] @ rows.T
        yield np.subtract(halves, products, out=products)


def _least(scores: np.ndarray, count: int) -> np.ndarray:
    count = min(count, scores.shape[1])
    return np.argpartition(scores, count - 1, axis=1)[:, :count].copy()
