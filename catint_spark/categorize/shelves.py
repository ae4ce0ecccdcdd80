"""The taxonomy-aware step: products that a provider shelves together should stay close in the master's tree.

A shelf is one provider's breadcrumb. The distance between two categories is their depths less twice the depth
that they share, so a product's mean distance to its shelf's other products follows from the shelf's count at
each node. That makes the step linear in the products.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from catint_spark.categorize.tree import NO_NODE, Tree
from catint_spark.learn.parts import Part
from catint_spark.learn.scores import Ranking, entries

NO_SHELF = 0
FULL_WEIGHT = 1.3  # for shelves that each hold one category
STRANGERS = 2.0  # products from anywhere that are imagined on each shelf, so that a small one says little


def _node_counts(tree: Tree, shelves: np.ndarray, categories: np.ndarray, weights: np.ndarray) -> csr_array:
    """(shelves, nodes): the weight of the products at or below each node."""
    shape = (shelves.max(initial=0) + 1, len(tree.depths))
    counts = csr_array((weights.astype(np.float32), (shelves, categories)), shape=shape) @ tree.lineages()
    counts.sort_indices()
    return counts


def separation_cost(tree: Tree, shelves: np.ndarray, categories: np.ndarray) -> float:
    """The mean, over products that share their shelf, of the mean distance to the others on it."""
    shelves = np.unique(shelves, return_inverse=True)[1]
    sizes, counts = np.bincount(shelves), _node_counts(tree, shelves, categories, np.ones(len(shelves)))
    # The edge above a node lies between every product below it and every other one.
    nodes = counts.tocoo()
    crossings = np.bincount(nodes.row, 2.0 * nodes.data * (sizes[nodes.row] - nodes.data), len(sizes))
    shared = sizes > 1
    return float((crossings[shared] / (sizes[shared] - 1)).sum() / max(sizes[shared].sum(), 1))


@dataclass(frozen=True)
class Shelves(Part):
    ids: np.ndarray  # (shelves,) ascending
    counts: csr_array  # (shelves, nodes)
    sizes: np.ndarray  # (shelves,)
    counted: np.ndarray  # the keys of the products that were counted, ascending
    weight: float  # of a step of distance, against the log of the text's probability

    @classmethod
    def fit(
        cls, tree: Tree, keys: np.ndarray, shelves: np.ndarray, ranking: Ranking, weight: float | None
    ) -> "Shelves":
        """Without a `weight`, shelves count for as much as they are tighter than the feed at large."""
        shelved = shelves != NO_SHELF
        best, confidence = ranking.classes[shelved, 0], ranking.probabilities[shelved, 0]
        ids, numbers = np.unique(shelves[shelved], return_inverse=True)
        if weight is None:
            at_large = separation_cost(tree, np.zeros_like(numbers), best)
            shares = len(ids) < len(numbers) and at_large > 0
            weight = FULL_WEIGHT * max(1 - separation_cost(tree, numbers, best) / at_large, 0) if shares else 0.0
        counts = _node_counts(tree, numbers, best, confidence)
        return cls(ids, counts, np.bincount(numbers, confidence), np.sort(keys[shelved]), weight)

    def pull(self, tree: Tree, keys: np.ndarray, shelves: np.ndarray, ranking: Ranking) -> np.ndarray:
        """(products, places): the weight times how much nearer a category is to the shelf than to the feed."""
        pull = np.zeros(ranking.classes.shape, np.float32)
        rows = np.flatnonzero(np.isin(shelves, self.ids))
        if not self.weight or not len(rows):
            return pull
        numbers, classes = np.searchsorted(self.ids, shelves[rows]), ranking.classes[rows]
        own = np.where(np.isin(keys[rows], self.counted), ranking.probabilities[rows, 0], 0)[:, None]
        others = np.maximum(self.sizes[numbers, None] - own, 0)
        # Far fewer pairs of shelf and category are distinct than there are products.
        pairs, inverse = np.unique((numbers[:, None] * len(tree.depths) + classes).ravel(), return_inverse=True)
        shared = self._shared_depth(tree, *np.divmod(pairs, len(tree.depths)))[inverse].reshape(classes.shape)
        shared = np.maximum(shared - own * tree.shared_depth(classes, classes[:, :1]), 0)
        usual = tree.lineages() @ self.counts.sum(axis=0) / self.sizes.sum()
        pull[rows] = 2 * self.weight * (shared - others * usual[classes]) / (others + STRANGERS)
        return pull

    def _shared_depth(self, tree: Tree, numbers: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Summed over each shelf's products."""
        levels = tree.ancestors[classes].T
        counts = [entries(self.counts, numbers, np.maximum(level, 0)) * (level != NO_NODE) for level in levels]
        return np.sum(counts, axis=0)
