"""Scoring sparse products against sparse weights, and picking the best columns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

SLICE_CELLS = 2**20  # scores at a time, so that they stay in the processor's cache
DENSE_CELLS = 2**24
DENSE_SHARE = 0.03  # from this share of the columns, a dense row is added faster than a sparse one


class Ranking(NamedTuple):
    """Each product's best classes, best first. Both arrays are (products, places)."""

    classes: np.ndarray
    probabilities: np.ndarray


class Postings:
    """Weights (features, columns), arranged for scoring: common features as dense rows, the rest sparse."""

    def __init__(self, weights: csr_array) -> None:
        lengths, self.width = np.diff(weights.indptr), weights.shape[1]
        common = np.flatnonzero(lengths > max(DENSE_SHARE * self.width, 1))
        common = common[np.argsort(-lengths[common], kind="stable")[: DENSE_CELLS // self.width]]
        self.dense = weights[common].toarray()
        self.dense_row = np.full(len(lengths), -1, np.int32)
        self.dense_row[common] = np.arange(len(common))
        self.sparse = weights

    def scores(self, vectors: csr_array) -> np.ndarray:
        """`vectors @ weights` as a dense (products, columns) array."""
        rows = self.dense_row[vectors.indices]
        common = select(vectors, rows >= 0, rows, len(self.dense))
        rare = select(vectors, rows < 0, vectors.indices, vectors.shape[1])
        scores = (rare @ self.sparse).toarray()
        scores += common @ self.dense
        return scores


def select(matrix: csr_array, keep: np.ndarray, columns: np.ndarray, width: int) -> csr_array:
    """The stored entries where `keep` is true, each moved to its entry of `columns`."""
    kept = np.flatnonzero(keep)
    pointers = np.searchsorted(kept, matrix.indptr).astype(np.int32)
    return csr_array((matrix.data[kept], columns[kept], pointers), shape=(matrix.shape[0], width))


def slices(rows: int, width: int) -> Iterator[slice]:
    step = max(SLICE_CELLS // width, 256)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def best_columns(scores: np.ndarray, places: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's highest columns and their scores, best first; the lower column wins a tie. Spoils `scores`."""
    rows, places = np.arange(len(scores)), min(places, scores.shape[1])
    columns, values = np.empty((len(rows), places), np.int32), np.empty((len(rows), places), scores.dtype)
    # For a few places, repeated argmax is several times faster than argpartition.
    for place in range(places):
        columns[:, place] = best = scores.argmax(axis=1)
        values[:, place] = scores[rows, best]
        scores[rows, best] = -np.inf
    return columns, values
