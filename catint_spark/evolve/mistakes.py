"""What the categorizer's second opinion on the master's labels shows: misplaced products, and twin categories."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from catint_spark.cluster.lexicon import learn_lexicon
from catint_spark.cluster.naming import Phrases
from catint_spark.evolve.census import Census
from catint_spark.evolve.proposals import Proposal
from catint_spark.schema import KEY
from catint_spark.text.features import Features

Pair = tuple[str, str]


def twins(confusions: Mapping[Pair, int], sizes: Mapping[str, int], least: float, min_size: int) -> dict[Pair, float]:
    """The categories that can't be told apart, the smaller first, with the sum of their rates of confusion.

    confusions: how many products of the first category were taken for the second.
    Guessing gives a sum of 1 whatever the sizes are.
    """
    rates: dict[Pair, float] = defaultdict(float)
    counts: Counter[Pair] = Counter()
    for (own, other), count in sorted(confusions.items()):
        if min(sizes.get(own, 0), sizes.get(other, 0)) >= min_size:
            smaller, larger = sorted([own, other], key=lambda category: (sizes[category], category))
            rates[smaller, larger] += count / sizes[own]
            counts[smaller, larger] += count
    return {pair: rate for pair, rate in rates.items() if rate >= least and counts[pair] >= min_size}


def mistakes(disputed: Features, merges: Mapping[Pair, float], census: Census) -> Iterator[Proposal]:
    """From labelled products that the categorizer would move from `label` to `value`, with its `confidence`."""
    batch, merge_of = disputed.batch, {pair: pair for pair in merges} | {pair[::-1]: pair for pair in merges}
    codes = [batch[name].dictionary_encode().indices.to_numpy().astype(np.int64) for name in ("label", "value")]
    _, first, move_of = np.unique(codes[0] * batch.num_rows + codes[1], return_index=True, return_inverse=True)
    moves = zip(batch["label"].take(first).to_pylist(), batch["value"].take(first).to_pylist(), strict=True)
    places: dict[Pair, int] = {}
    groups = np.array([places.setdefault(merge_of.get(move, move), len(places)) for move in moves])[move_of]
    described = census.judging(Phrases.of(disputed, learn_lexicon(disputed))).describe(groups, len(places))
    rows, confidence = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))), batch["confidence"]
    for pair, group in places.items():
        kind = "merge" if pair in merges else "misplaced"
        score = min(merges[pair], 1) if pair in merges else float(confidence.take(rows[group]).to_numpy().mean())
        yield Proposal(kind, *pair, score, described[group].rules, batch.select(KEY).take(rows[group]))
