"""Candidate pairs with all that the classifiers need to know of them."""

import numpy as np
import pyarrow as pa

from catint_spark.compute.arrays import Ragged, concatenate, group_offsets
from catint_spark.match import prior
from catint_spark.match.columns import batch_of, rows_of, values
from catint_spark.match.compare import Comparer
from catint_spark.match.conflicts import kinds_in_conflict, kinds_on_one_side
from catint_spark.match.layout import Layout
from catint_spark.match.rarity import Rarity

NO_RIVAL = -100.0
_PAIRS_AT_ONCE = 20_000


def distinct_pairs(pairs: pa.RecordBatch) -> pa.RecordBatch:
    table = pa.Table.from_batches([pairs]).group_by(["left", "right"], use_threads=False).aggregate([("hub", "min")])
    return batch_of(left=table["left"].to_numpy(), right=table["right"].to_numpy(), hub=table["hub_min"].to_numpy())


def compared_pairs(
    records: pa.RecordBatch, pairs: pa.RecordBatch, layout: Layout, rarity: Rarity, floor: float
) -> pa.RecordBatch:
    """The pairs whose prior log odds reach `floor`, or whose barcodes are equal. `records` holds both ends."""
    comparer, ids = Comparer(records, layout, rarity), values(records, "id")
    left, right = rows_of(ids, values(pairs, "left")), rows_of(ids, values(pairs, "right"))
    order = np.argsort(left)
    parts = np.array_split(order, len(order) // _PAIRS_AT_ONCE + 1)
    return concatenate([_compare(comparer, left[part], right[part], floor) for part in parts])


def _compare(comparer: Comparer, left: np.ndarray, right: np.ndarray, floor: float) -> pa.RecordBatch:
    signals, same_gtin = comparer.signals(left, right), comparer.gtin(left, right) == 1
    sums = prior.weighted_sums(signals, comparer.price(left, right))
    kept = (sums.sum(axis=1) >= floor) | same_gtin
    left, right = left[kept], right[kept]
    ids, sources, parents, specs = (values(comparer.records, name) for name in ("id", "source", "parent", "specs"))
    return batch_of(
        left=ids[left],
        right=ids[right],
        left_source=sources[left],
        right_source=sources[right],
        domain=values(comparer.records, "domain")[left],
        similarities=comparer.similarities(left, right),
        sums=sums[kept],
        code=signals["code_shared"][kept].astype(np.float32),
        same_gtin=same_gtin[kept],
        same_words=~signals["one_adds_words"][kept],
        conflicts=kinds_in_conflict(specs[left], specs[right]),
        one_sided=kinds_on_one_side(specs[left], specs[right]),
        siblings=(parents[left] == parents[right]) & (parents[left] != 0),
    )


def prior_odds(pairs: pa.RecordBatch) -> np.ndarray:
    return values(pairs, "sums").sum(axis=1)


def is_own(pairs: pa.RecordBatch) -> np.ndarray:
    """Whether both records come from one provider."""
    return values(pairs, "left_source") == values(pairs, "right_source")


def wins(pairs: pa.RecordBatch) -> np.ndarray:
    """(pairs, 2): whether the pair is the left record's best at that provider, and the right record's."""
    return prior_odds(pairs)[:, None] >= values(pairs, "rivals")


def bids(pairs: pa.RecordBatch) -> pa.RecordBatch:
    """Each pair as each of its two records sees it: an offer from the other's provider, with its prior log odds."""
    odds = np.where(values(pairs, "conflicts") == 0, prior_odds(pairs), np.float32(NO_RIVAL))
    left, right = values(pairs, "left"), values(pairs, "right")
    return batch_of(
        left=np.tile(left, 2),
        right=np.tile(right, 2),
        record=np.append(left, right),
        source=np.append(values(pairs, "right_source"), values(pairs, "left_source")),
        odds=np.tile(odds, 2),
    )


def best_rivals(offered: pa.RecordBatch) -> pa.RecordBatch:
    """From all the bids of some records, the best of each bid's rivals: the other bids from the same provider."""
    record, source, odds = (values(offered, name) for name in ("record", "source", "odds"))
    contest = pa.array(record * 31 + source).dictionary_encode().indices.to_numpy()
    order = np.lexsort((-odds, contest))
    contests = Ragged(odds[order], group_offsets(contest[order]))
    starts = contests.offsets[:-1]
    best = np.repeat(contests.values[starts], contests.lengths)
    best[starts] = np.where(contests.lengths > 1, np.roll(contests.values, -1)[starts], NO_RIVAL)
    rival = np.empty_like(best)
    rival[order] = best
    return batch_of(
        left=offered["left"], right=offered["right"], is_left=record == values(offered, "left"), rival=rival
    )


def pair_ids(pairs: pa.RecordBatch) -> np.ndarray:
    return values(pairs, "left") * 31 + values(pairs, "right")


def rivals_of(pairs: pa.RecordBatch, rivals: pa.RecordBatch) -> np.ndarray:
    """(pairs, 2): the log odds of the best rival for the left record, and for the right one."""
    found = np.empty((pairs.num_rows, 2), np.float32)
    found[rows_of(pair_ids(pairs), pair_ids(rivals)), 1 - values(rivals, "is_left")] = values(rivals, "rival")
    return found
