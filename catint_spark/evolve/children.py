"""The kinds of product within one category.

The category is cut into many small clusters. The phrase that best marks some of them takes those as a child,
then the next best takes from the rest, and so on. Clusters that no phrase marks stay in the category itself.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from catint_spark.cluster.centroids import Centroids, one_hot
from catint_spark.cluster.lexicon import (
    KIND_SHARE,
    Lexicon,
    count_terms,
    holders,
    learn_lexicon,
    own_brands,
    stems_in,
    stems_of,
)
from catint_spark.cluster.naming import INITIALS, Description, Phrases, first_phrase_held
from catint_spark.cluster.seeding import PRODUCTS_PER_PIECE, small_clusters
from catint_spark.cluster.terms import Space, learn_space
from catint_spark.evolve.census import Census
from catint_spark.settings.cluster import ClusterSettings
from catint_spark.text.features import Features

PIECES = 60
MAX_CHILDREN = 12
MARKED_SHARE = 0.35  # of a piece's products must hold a phrase for it to take the piece
MAX_OVERLAP = 0.25  # of a phrase's products may hold another child's phrase: kinds exclude each other
LEAST_STRENGTH = 0.6  # of the rule that names a child
LEAST_SHARE = 0.015  # of the category, in a child
DOMINANT_SHARE = 0.7  # a phrase that so many products hold names the category, not a part of it
LINE_SHARE = 0.9  # of a product line's products have one brand


@dataclass(frozen=True)
class Children:
    """Proposed children, and how to put any product of their category into one."""

    phrases: np.ndarray  # the hash of each child's phrase
    space: Space
    pieces: Centroids
    child_of: np.ndarray  # (pieces,), -1 for the products that stay where they are

    def assign(self, features: Features) -> np.ndarray:
        """A product goes with the phrase that it holds, and otherwise with the products most like it."""
        vectors, by_phrase = self.space.vectors(features), first_phrase_held(features, self.phrases)
        by_piece = np.where(np.diff(vectors.indptr) > 0, self.child_of[self.pieces.nearest(vectors)], -1)
        return np.where(by_phrase >= 0, by_phrase, by_piece)


class Division(NamedTuple):
    children: Children
    descriptions: list[Description]
    assigned: np.ndarray  # the child of each product of the sample, or -1


def find_children(
    sample: Features, name: str, size: int, least_size: int, census: Census, settings: ClusterSettings
) -> Division | None:
    """Two or more children of the category `name`, from a sample of its `size` products."""
    rows = sample.batch.num_rows
    lexicon = _with_attributes(learn_lexicon(sample, settings.remove_brands), sample, size, census)
    phrases, least = Phrases.of(sample, lexicon), max(least_size / size, LEAST_SHARE) * rows
    candidates = _candidates(phrases, sample, name, least)
    if len(candidates) < 2:
        return None
    space, vectors = learn_space(sample, lexicon, settings)
    pieces = small_clusters(vectors, min(PIECES, max(rows // PRODUCTS_PER_PIECE, 2)))
    members = one_hot(pieces.nearest(vectors), pieces.count)
    child_of, chosen = _cover(members, phrases.held[:, candidates], phrases.appeal[candidates], least)
    if len(chosen) < 2:
        return None
    children = Children(phrases.hashes[candidates[chosen]], space, pieces, child_of)
    assigned = children.assign(sample)
    return Division(children, phrases.describe(assigned, len(chosen), leading=candidates[chosen]), assigned)


def _with_attributes(lexicon: Lexicon, sample: Features, size: int, census: Census) -> Lexicon:
    """Mark the words that are nearly as common in other categories: "women" or "printed" divide no kinds."""
    inside = holders(count_terms(stems_of(sample), lexicon.stems)) / sample.batch.num_rows
    outside = (census.labelled_holders(lexicon.stems) - inside * size) / max(census.labelled_products - size, size)
    is_general = outside > inside * (0.2 + 0.8 * lexicon.head_share)
    return replace(lexicon, is_attribute=lexicon.is_attribute | is_general)


def _candidates(phrases: Phrases, sample: Features, category: str, least: float) -> np.ndarray:
    """The phrases that could name a child: kinds and product lines, other than the category's own name."""
    products = phrases.products
    common = np.flatnonzero((products >= least) & (products <= DOMINANT_SHARE * sample.batch.num_rows))
    spelled = pa.array(phrases.spell(common), pa.string())
    stems, own = stems_in(spelled, sample.language), stems_in(pa.array([category]), sample.language)
    says_more = stems.filter(~np.isin(stems.values, own.values)).lengths > 0
    given, guessed = own_brands(sample)
    brands, brand_of = np.unique(given.sums() + guessed.sums(), return_inverse=True)
    in_one_brand = (phrases.held[:, common].T @ one_hot(brand_of, len(brands))).toarray().max(axis=1)
    is_line = (in_one_brand >= LINE_SHARE * products[common]) & (phrases.early_share[common] >= 0.5)
    is_short = pc.match_substring_regex(spelled, f"^({INITIALS}|[a-z]{{2}})$").to_numpy(zero_copy_only=False)
    return common[says_more & ~is_short & (is_line | (phrases.head_share[common] >= KIND_SHARE))]


def _cover(members: csr_array, held: csr_array, appeal: np.ndarray, least: float) -> tuple[np.ndarray, list[int]]:
    """Each piece's child or -1, and each child's phrase. members: (products, pieces). held: (products, phrases)."""
    counts, sizes, totals = (members.T @ held).toarray(), holders(members), holders(held)
    is_marked, overlaps = counts >= MARKED_SHARE * sizes[:, None], (held.T @ held).toarray()
    child_of, chosen = np.full(len(sizes), -1), list[int]()
    while len(chosen) < MAX_CHILDREN:
        is_taken = is_marked & (child_of < 0)[:, None]
        hits = (counts * is_taken).sum(axis=0)
        strength = 2 * hits / (sizes @ is_taken + totals)
        is_apart = overlaps[chosen].sum(axis=0) <= MAX_OVERLAP * totals
        worth = np.where(is_apart & (strength >= LEAST_STRENGTH) & (hits >= least), hits * strength**3 * appeal, 0)
        if not worth.any():
            break
        child_of[is_taken[:, worth.argmax()]] = len(chosen)
        chosen.append(int(worth.argmax()))
    return child_of, chosen
