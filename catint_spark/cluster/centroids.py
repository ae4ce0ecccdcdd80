"""Hard and fuzzy c-means: one step turns vectors and centroids into statistics, which can be summed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from catint_spark.compute.arrays import Ragged

CHUNK_CELLS = 2**20  # of a dense (products, clusters) array
TOLERANCE = 2e-4  # a smaller relative fall of the cost ends the iteration
STRONGEST_MEMBERSHIP = 0.85  # what a chosen fuzzifier leaves the average product in its first cluster
NEGLIGIBLE = 1e-5  # a product with less weight in a cluster does not move its centroid


class Statistics(NamedTuple):
    sums: np.ndarray  # (terms, clusters): the weighted sum of each cluster's vectors
    weights: np.ndarray  # (clusters,)
    cost: float  # the weighted sum of squared distances


def row_chunks(vectors: csr_array, width: int) -> Iterator[csr_array]:
    rows = max(CHUNK_CELLS // max(width, 1), 1)
    if vectors.shape[0] <= rows:
        return iter([vectors])
    return (vectors[start : start + rows] for start in range(0, vectors.shape[0], rows))


def squared_lengths(vectors: csr_array) -> np.ndarray:
    return Ragged(vectors.data**2, vectors.indptr).sums()


def one_hot(groups: np.ndarray, count: int) -> csr_array:
    """(products, count), with an empty row where the group is negative."""
    return Ragged.from_lengths(groups[groups >= 0], groups >= 0).counts(count)


def cluster_sums(vectors: csr_array, clusters: np.ndarray, count: int) -> np.ndarray:
    """(terms, count): the sum of each cluster's vectors."""
    cells = vectors.indices * np.int64(count) + np.repeat(clusters, np.diff(vectors.indptr))
    return np.bincount(cells, vectors.data, vectors.shape[1] * count).astype(np.float32).reshape(-1, count)


def fuzzy_memberships(squared_distances: np.ndarray, fuzzifier: float) -> np.ndarray:
    """Bezdek's memberships, as ratios to the nearest centroid so that a fuzzifier near 1 can't overflow."""
    shares = np.maximum(squared_distances, 1e-6)
    np.divide(shares.min(axis=1, keepdims=True), shares, out=shares)
    np.log(shares, out=shares)
    shares *= 1 / (fuzzifier - 1)
    np.exp(np.maximum(shares, -60, out=shares), out=shares)  # smaller numbers are slow to compute with
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


@dataclass(frozen=True)
class Centroids:
    points: np.ndarray  # (terms, clusters)
    spherical: bool = True  # unit centroids, whose squared distance to a product is twice the cosine distance
    fuzzifier: float | None = None  # None for hard clusters

    @property
    def count(self) -> int:
        return self.points.shape[1]

    def nearest(self, vectors: csr_array) -> np.ndarray:
        return self._nearest(vectors)[0]

    def squared_distances(self, vectors: csr_array) -> Iterator[np.ndarray]:
        """(products, clusters), for one chunk of the products after another."""
        lengths, start = self._lengths(vectors), 0
        for scores in self._scores(vectors):
            scores *= -2
            scores += lengths[start : start + len(scores), None]
            start += len(scores)
            yield scores

    def memberships(self, vectors: csr_array, least: float) -> csr_array:
        """(products, clusters): each product's strongest membership, and the others that reach `least`."""
        return self._memberships(vectors, least)[0]

    def statistics(self, vectors: csr_array) -> Statistics:
        if self.fuzzifier is None:
            clusters, distances = self._nearest(vectors)
            sizes = np.bincount(clusters, minlength=self.count)
            return Statistics(cluster_sums(vectors, clusters, self.count), sizes, distances.sum(dtype=float))
        weights, distances = self._memberships(vectors, NEGLIGIBLE)
        weights.data **= self.fuzzifier
        # A dense product is the faster one unless nearly all memberships are negligible.
        is_dense = weights.nnz * 12 > np.prod(weights.shape)
        sums = vectors.T @ weights.toarray() if is_dense else (weights.T.tocsr() @ vectors).toarray().T
        return Statistics(sums, weights.sum(axis=0, dtype=float), np.sum(weights.data * distances, dtype=float))

    def moved(self, statistics: Statistics) -> "Centroids":
        """The next centroids. An empty cluster stays where it is."""
        sums = statistics.sums
        scale = np.sqrt(np.einsum("tc,tc->c", sums, sums)) if self.spherical else statistics.weights
        points = np.divide(sums, scale.astype(np.float32), out=self.points.copy(), where=scale > 0)
        return replace(self, points=points)

    def _scores(self, vectors: csr_array) -> Iterator[np.ndarray]:
        """The part of the squared distances that differs by centroid, times -1/2."""
        if self.spherical:
            return (chunk @ self.points for chunk in row_chunks(vectors, self.count))
        halves = np.einsum("tc,tc->c", self.points, self.points) / 2
        return (chunk @ self.points - halves for chunk in row_chunks(vectors, self.count))

    def _lengths(self, vectors: csr_array) -> np.ndarray:
        return np.full(vectors.shape[0], 2, np.float32) if self.spherical else squared_lengths(vectors)

    def _nearest(self, vectors: csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Also the squared distance from that centroid."""
        clusters, closeness = [], []
        for scores in self._scores(vectors):
            clusters.append(scores.argmax(axis=1))
            closeness.append(scores[np.arange(len(scores)), clusters[-1]])
        return np.concatenate(clusters), self._lengths(vectors) - 2 * np.concatenate(closeness)

    def _memberships(self, vectors: csr_array, least: float) -> tuple[csr_array, np.ndarray]:
        """Also the squared distance for each membership."""
        assert self.fuzzifier is not None
        parts = []
        for distances in self.squared_distances(vectors):
            shares = fuzzy_memberships(distances, self.fuzzifier)
            kept = shares >= least
            kept[np.arange(len(shares)), shares.argmax(axis=1)] = True
            cells = np.flatnonzero(kept)
            parts.append((shares.ravel()[cells], cells % self.count, kept.sum(axis=1), distances.ravel()[cells]))
        shares, clusters, lengths, distances = map(np.concatenate, zip(*parts, strict=True))
        pointers = Ragged.from_lengths(clusters, lengths).offsets
        return csr_array((shares, clusters, pointers), shape=(vectors.shape[0], self.count)), distances


def converge(
    centroids: Centroids, total: Callable[[Centroids], Statistics], iterations: int, tolerance: float = TOLERANCE
) -> tuple[Centroids, float]:
    """Lloyd's iteration, and its last cost. `total` gives the statistics of all products, wherever they are."""
    cost = np.inf
    for _ in range(iterations):
        statistics = total(centroids)
        centroids, previous, cost = centroids.moved(statistics), cost, statistics.cost
        if previous - cost <= tolerance * abs(cost):
            break
    return centroids, cost


def choose_fuzzifier(centroids: Centroids, vectors: csr_array) -> float:
    """The largest fuzzifier, up to the textbook's 2, that keeps memberships informative.

    Sparse text puts every centroid at nearly the same distance, so 2 would make all memberships equal.
    """
    distances = next(centroids.squared_distances(vectors))
    low, high = 0.005, 1.0
    for _ in range(10):
        middle = np.sqrt(low * high)
        is_informative = fuzzy_memberships(distances, 1 + middle).max(axis=1).mean() >= STRONGEST_MEMBERSHIP
        low, high = (middle, high) if is_informative else (low, middle)
    return round(1 + float(low), 4)
