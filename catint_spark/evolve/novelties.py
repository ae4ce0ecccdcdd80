"""Groups of feed products that fit nowhere, and the parent that each belongs under."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from catint_spark.cluster.centroids import cluster_sums
from catint_spark.cluster.distances import distance_matrix
from catint_spark.cluster.hierarchy import agglomerate, cut
from catint_spark.cluster.lexicon import Lexicon, learn_lexicon
from catint_spark.cluster.naming import Phrases
from catint_spark.cluster.seeding import small_clusters
from catint_spark.cluster.terms import learn_space
from catint_spark.compute.arrays import unit_rows
from catint_spark.evolve.census import Census
from catint_spark.evolve.proposals import Proposal
from catint_spark.settings.cluster import ClusterSettings
from catint_spark.taxonomy import lineage
from catint_spark.text.features import Features

DOUBT_WEIGHT = 0.2  # of the categorizer's doubt, beside the novelty of a product's terms
USUAL_CONFIDENCE = 0.8
CANDIDATE_MISFIT = 0.11
GROUP_MISFIT = 0.14  # what a group's mean must pass
CHANCE_MISFIT = 1.0  # and by how much in all, since a few products can do so by chance
PIECES = 200
PRODUCTS_PER_PIECE = 6
GROUP_DISTANCE = 0.96  # cosine, between the pieces of one group
NAMED_SHARE = 0.12  # a group with no phrase in common is only odds and ends
SURE = 0.95  # a group that is so surely categorized has only new words for an old kind


def new_categories(
    candidates: Features, census: Census, min_size: int, settings: ClusterSettings
) -> Iterator[Proposal]:
    """From unlabelled products with their `misfit`, and the categorizer's `guess` and `confidence`."""
    batch = candidates.batch
    lexicon = learn_lexicon(candidates, settings.remove_brands)
    groups = _groups(_vectors(candidates, lexicon, census, settings))
    misfit, confidence = (batch[name].to_numpy() for name in ("misfit", "confidence"))
    described = census.judging(Phrases.of(candidates, lexicon)).describe(groups, groups.max() + 1)
    names: set[str] = set()
    for group in np.argsort(-np.bincount(groups + 1)[1:], kind="stable"):
        rows, (name, rules) = np.flatnonzero(groups == group), described[group]
        is_new = (misfit[rows] - GROUP_MISFIT).sum() >= CHANCE_MISFIT and confidence[rows].mean() < SURE
        is_named = any(rule.coverage >= NAMED_SHARE for rule in rules) and name not in names
        if is_new and is_named and len(rows) >= min_size:
            names.add(name)
            members = batch.take(rows)
            score = min(2 * float(misfit[rows].mean()), 1) * len(rows) / (len(rows) + min_size)
            yield Proposal("new_category", parent_of(members["guess"]), name, score, rules, members)


def _vectors(candidates: Features, lexicon: Lexicon, census: Census, settings: ClusterSettings) -> csr_array:
    """Weighted by rarity in the master: among the candidates, a new kind's name is the commonest of words."""
    space, _ = learn_space(candidates, lexicon, ClusterSettings(weights="tf", bigrams=settings.bigrams))
    rarity = np.log((census.labelled_products + 2) / (census.labelled_holders(space.terms) + 1))
    return replace(space, weights=space.weights * rarity.astype(np.float32)).vectors(candidates)


def _groups(vectors: csr_array) -> np.ndarray:
    """UPGMA over small clusters. A product with no terms is in group -1."""
    count = min(PIECES, max(vectors.shape[0] // PRODUCTS_PER_PIECE, 1))
    used, piece_of = np.unique(small_clusters(vectors, count).nearest(vectors), return_inverse=True)
    centroids = unit_rows(csr_array(cluster_sums(vectors, piece_of, len(used)).T))
    merges = agglomerate(distance_matrix(centroids, "cosine"), np.bincount(piece_of), "average")
    return np.where(np.diff(vectors.indptr) > 0, cut(merges, height=GROUP_DISTANCE)[piece_of], -1)


def parent_of(guesses: pa.Array) -> str | None:
    """Go down the taxonomy to the branch with most guesses, and on for as long as one holds half of them.

    None in a flat taxonomy.
    """
    votes = Counter(path for guess in guesses.drop_null().to_pylist() for path in lineage(guess)[:-1])
    majority = [path for path, count in votes.items() if 2 * count > len(guesses)]
    return max(majority, key=len) if majority else min(votes, key=lambda path: (-votes[path], path), default=None)
