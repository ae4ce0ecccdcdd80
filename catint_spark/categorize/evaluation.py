"""How well the master's own labels are predicted when they are held out."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from catint_spark.categorize.tree import Tree
from catint_spark.learn.model import HeldOut

CONFUSIONS = 10


class Confusion(NamedTuple):
    one: str
    other: str
    products: int  # that were taken for the other, in either direction


class Evaluation(NamedTuple):
    """The shares are None where there is nothing to measure them on."""

    products: int
    accuracy: float | None
    accuracy_by_level: list[float]  # from the top, among the products whose category is at least that deep
    accepted: float | None
    accepted_precision: float | None
    confusions: list[Confusion]


def evaluate(tree: Tree, held: HeldOut, threshold: float) -> Evaluation:
    def share(holds: np.ndarray, among: np.ndarray | slice = slice(None)) -> float | None:
        return float(np.average(holds[among], weights=held.weights[among])) if held.weights[among].any() else None

    best = held.classes[:, 0]
    right, accepted = best == held.labels, held.probabilities[:, 0] >= threshold
    shared, depths = tree.shared_depth(best, held.labels), tree.depths[held.labels]
    levels = [share(shared > level, depths > level) or 0.0 for level in range(depths.max(initial=0))]
    pairs = Counter(
        map(tuple, np.sort(np.column_stack([best, held.labels])[~right & (held.weights > 0)], axis=1).tolist())
    )
    confused = sorted(pairs.items(), key=lambda entry: (-entry[1], entry[0]))[:CONFUSIONS]
    confusions = [Confusion(tree.paths[one], tree.paths[other], count) for (one, other), count in confused]
    return Evaluation(
        int(np.count_nonzero(held.weights)), share(right), levels, share(accepted), share(right, accepted), confusions
    )
