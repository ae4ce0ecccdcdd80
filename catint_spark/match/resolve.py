"""From the judged pairs of whole components to their entities, and to the pairs that are worth showing."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from catint_spark.compute.components import smallest_connected
from catint_spark.match import paper
from catint_spark.match.columns import batch_of, rows_of, sorted_by, values, with_columns
from catint_spark.match.graph import CANNOT_LINK, Constraints, Links, merge
from catint_spark.match.model import Judge
from catint_spark.settings.match import CONFLICTS

NODE_COLUMNS = ["id", "provider", "product_id", "source", "parent", "specs"]
REVIEW_SHARE = 0.7  # of the threshold: a pair that scores this much and does not merge is shown to a person
_NEVER = 1e6  # a penalty that no score overcomes


def no_rulings() -> pa.RecordBatch:
    """People's word on pairs: `same` forces two records together, and its opposite keeps them apart."""
    return batch_of(left=np.zeros(0, np.int64), right=np.zeros(0, np.int64), same=np.zeros(0, bool))


def is_notable(pairs: pa.RecordBatch, judge: Judge) -> np.ndarray:
    """The judged pairs that may end up merged or in review."""
    is_close = (values(pairs, "score") >= REVIEW_SHARE * judge.settings.threshold) & (values(pairs, "apart") == 0)
    return is_close | values(pairs, "same_gtin")


def resolve(
    nodes: pa.RecordBatch, pairs: pa.RecordBatch, rulings: pa.RecordBatch, judge: Judge
) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    """Each node's `entity`, which is the smallest id in it; and the notable pairs, with keys and `merged`.

    Nodes may have the column `settled`, a stored entity or else 0. Those stay together, and never join another.
    """
    nodes = sorted_by(nodes, "id")
    ids = values(nodes, "id")
    pairs, left, right = _among(pairs, ids)
    rulings, ruled_left, ruled_right = _among(rulings, ids)
    same, scores = values(rulings, "same"), _scores(pairs, left, right, len(ids), judge)
    links = Links(
        np.append(left, ruled_left[~same]),
        np.append(right, ruled_right[~same]),
        np.append(scores, np.full(np.count_nonzero(~same), CANNOT_LINK)),
    )
    settled = values(nodes, "settled") if "settled" in nodes.schema.names else np.zeros(len(ids), np.int64)
    groups = _first_groups(settled, ruled_left[same], ruled_right[same])
    groups = merge(ids, groups, links, _constraints(nodes, settled, judge), judge.settings.threshold)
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


def _first_groups(settled: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The groups before any score counts: the stored entities, and the pairs that must link."""
    rows = np.flatnonzero(settled)
    firsts = rows[rows_of(settled[rows], settled[rows])]
    linked, smallest = smallest_connected(np.append(left, rows), np.append(right, firsts))
    groups = np.arange(len(settled))
    groups[linked] = smallest
    return groups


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
