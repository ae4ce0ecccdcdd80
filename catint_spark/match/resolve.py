"""From the judged pairs of whole components to their entities, and to the pairs that are worth showing."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from catint_spark.match import paper
from catint_spark.match.columns import rows_of, sorted_by, values, with_columns
from catint_spark.match.graph import CANNOT_LINK, Constraints, Links, merge
from catint_spark.match.model import Judge
from catint_spark.match.pairs import is_own
from catint_spark.settings.match import CONFLICTS

NODE_COLUMNS = ["id", "provider", "product_id", "source", "parent", "specs", "settled"]
REVIEW_SHARE = 0.7  # of the threshold: a pair that scores this much and does not merge is shown to a person
_NEVER = 1e6  # a penalty that no score overcomes


def is_notable(pairs: pa.RecordBatch, judge: Judge) -> np.ndarray:
    """The judged pairs that may end up merged or in review."""
    is_close = (values(pairs, "score") >= REVIEW_SHARE * judge.settings.threshold) & (values(pairs, "apart") == 0)
    return is_close | values(pairs, "same_gtin")


def resolve(nodes: pa.RecordBatch, pairs: pa.RecordBatch, judge: Judge) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    """Each node's `entity`, which is the smallest id in it; and the notable pairs, with keys and `merged`.

    Nodes with equal `settled` are a stored entity: they stay together, and never join another. 0 stands for none.
    """
    nodes = sorted_by(nodes, "id")
    ids, settled = values(nodes, "id"), values(nodes, "settled")
    pairs, left, right = _among(pairs, ids)
    links = Links(left, right, _scores(pairs, left, right, len(ids), judge))
    groups = np.where(settled != 0, rows_of(settled, settled), np.arange(len(ids)))
    # Of a product that hundreds of providers sell, most pairs are never compared.
    is_copy = values(pairs, "same_words") & ~is_own(pairs) & (links.score >= judge.settings.threshold)
    conclusive = is_copy | values(pairs, "same_gtin")
    groups = merge(ids, groups, links, _constraints(nodes, settled, judge), judge.settings.threshold, conclusive)
    merged = groups[left] == groups[right]
    shown = np.flatnonzero(is_notable(pairs, judge) & (~merged | (values(pairs, "score") >= judge.settings.threshold)))
    keys = {
        f"{side}_{name}": nodes[column].take(rows[shown])
        for side, rows in [("left", left), ("right", right)]
        for name, column in [("provider", "provider"), ("id", "product_id")]
    }
    entities = with_columns(nodes.select(["id", "provider", "product_id"]), entity=ids[groups])
    return entities, with_columns(pairs.take(shown), merged=merged[shown], **keys)


def _among(pairs: pa.RecordBatch, ids: np.ndarray) -> tuple[pa.RecordBatch, np.ndarray, np.ndarray]:
    """The pairs with both ends among these ids, in a fixed order, and the rows of their ends."""
    left, right = rows_of(ids, values(pairs, "left")), rows_of(ids, values(pairs, "right"))
    kept = np.flatnonzero((left >= 0) & (right >= 0))
    kept = kept[np.argsort(left[kept] * len(ids) + right[kept])]
    return pairs.take(kept), left[kept], right[kept]


def _scores(pairs: pa.RecordBatch, left: np.ndarray, right: np.ndarray, nodes: int, judge: Judge) -> np.ndarray:
    scores, threshold = values(pairs, "score"), judge.settings.threshold
    is_apart = values(pairs, "apart") != 0
    if judge.settings.method == "staged":
        found = (scores >= threshold) & ~is_apart
        survivor = paper.survivors(
            left[found], right[found], values(pairs, "right_source")[found], scores[found], nodes
        )
        scores = np.where(survivor[left] == survivor[right], np.maximum(scores, threshold), 0)
    return np.where(is_apart, CANNOT_LINK, scores)


def _constraints(nodes: pa.RecordBatch, settled: np.ndarray, judge: Judge) -> Constraints:
    """A mark for each provider, one for each parent, and one that all settled nodes hold."""
    sources, source = np.unique(values(nodes, "source"), return_inverse=True)
    has_parent, is_settled = np.flatnonzero(values(nodes, "parent")), np.flatnonzero(settled)
    parents, parent = np.unique(values(nodes, "parent")[has_parent], return_inverse=True)
    penalties = np.append(judge.classifier.penalties(sources), np.full(len(parents) + 1, _NEVER))
    rows = np.concatenate([np.arange(nodes.num_rows), has_parent, is_settled])
    columns = np.concatenate([source, len(sources) + parent, np.full(len(is_settled), len(penalties) - 1)])
    marks = csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(nodes.num_rows, len(penalties)))
    masks = values(nodes, "specs")[:, [kind in judge.settings.keep_apart for kind in CONFLICTS]]
    return Constraints(masks, marks, penalties)
