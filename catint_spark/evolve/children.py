"""Finding subcategories within one category.

The category is cut into many microclusters. The phrase that best describes some of them takes those as a child, then
the next best takes from the rest, and so on. Clusters that no phrase describes stay in the category itself.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from catint_spark.cluster.centroids import Centroids, one_hot
from catint_spark.cluster.lexicon import (
    Lexicon,
    ParsedField,
    count_terms,
    document_frequencies,
    parse_fields,
    stems_in,
    stems_of,
)
from catint_spark.cluster.naming import Description, Phrases
from catint_spark.cluster.running_text import RunningText
from catint_spark.cluster.seeding import PRODUCTS_PER_MICROCLUSTER, small_clusters
from catint_spark.cluster.terms import Space, learn_space
from catint_spark.compute.arrays import group_offsets
from catint_spark.evolve.names import CategoryNames
from catint_spark.evolve.term_counts import TermCounts
from catint_spark.schema import PATH_SEPARATOR
from catint_spark.settings.cluster import ClusterSettings
from catint_spark.text.features import Features
from catint_spark.text.word_classes import KINDS, NOUNS, WordClass, is_in

MICROCLUSTERS = 60
MAX_CHILDREN = 12
MARKED_SHARE = 0.35  # a phrase takes a microcluster if this share of its products hold the phrase
PURE_SHARE = 0.85  # from this share, its other products become unsure members of the child
MAX_OVERLAP = 0.25  # at most this share of a phrase's products may hold another child's phrase
LEAST_STRENGTH = 0.6  # of the rule that names a child
LEAST_SHARE = 0.015  # the smallest child, as a share of the category
DOMINANT_SHARE = 0.7  # a phrase that so many products hold names the category, not a part of it
LINE_SHARE = 0.9  # a phrase is a product line if this share of its products have one brand
LINE_PRODUCTS = 25  # a smaller line is no category


class Assignment(NamedTuple):
    child: np.ndarray  # for each product, or -1
    is_sure: np.ndarray


@dataclass(frozen=True)
class Children:
    """Proposed children, and how to put any product of their category into one."""

    phrases: np.ndarray  # the hash of each child's phrase
    is_line: np.ndarray  # (children,): one brand's product line, whose name is no head noun
    own_name: np.ndarray  # the stems of the category's name
    space: Space
    microclusters: Centroids
    child_of: np.ndarray  # (microclusters,), -1 for those that stay in the category

    def assign(self, features: Features, parsed_fields: list[ParsedField] | None = None) -> Assignment:
        """Return each product's child, and whether that is sure.

        It is sure if the child's phrase is the product's head noun. It is unsure if the product merely holds the
        phrase, or resembles the child's products.
        """
        text = RunningText.of(parsed_fields or parse_fields(features))
        starts, ends, hashes = text.runs()
        child, size = pc.index_in(hashes, pa.array(self.phrases)).fill_null(-1).to_numpy(), features.batch.num_rows
        starts, ends, child = starts[child >= 0], ends[child >= 0], child[child >= 0]
        field, owners = np.divmod(text.stems.rows()[starts], size)
        is_sure = text.ends_head[ends - 1] | (self.is_line[child] & (field == 0))
        order = np.lexsort((child, starts - ends, field, ~is_sure, owners))
        best = order[group_offsets(owners[order])[:-1]]
        vectors = self.space.vectors(features)
        children = np.where(np.diff(vectors.indptr) > 0, self.child_of[self.microclusters.nearest(vectors)], -1)
        sure = np.zeros(size, bool)
        children[owners[best]], sure[owners[best]] = child[best], is_sure[best]
        # A product whose head noun names another kind stays out, however similar its other words are.
        is_other = text.ends_head & is_in(text.classes, KINDS) & ~np.isin(text.stems.values, self.own_name)
        children[(np.bincount(text.stems.rows()[is_other] % size, minlength=size) > 0) & ~sure] = -1
        return Assignment(children, sure)


class Division(NamedTuple):
    children: Children
    descriptions: list[Description]
    assigned: Assignment  # of the sample


def find_children(
    sample: Features,
    lexicon: Lexicon,
    category: str,
    size: int,
    least_size: int,
    term_counts: TermCounts,
    names: CategoryNames,
    settings: ClusterSettings,
) -> Division | None:
    """Return two or more children of a category, from a sample of its `size` products and its lexicon, or None."""
    rows = sample.batch.num_rows
    lexicon = _with_attributes(lexicon, sample, size, term_counts)
    phrases, least = Phrases.of(sample, lexicon), max(least_size / size, LEAST_SHARE) * rows
    candidates, is_line = _candidates(phrases, sample, least, size)
    is_new = names.are_new(phrases.spell(candidates), category)
    candidates, is_line = candidates[is_new], is_line[is_new]
    if len(candidates) < 2:
        return None
    space, vectors = learn_space(sample, lexicon, replace(settings, implied_kinds=False))
    microclusters = small_clusters(vectors, min(MICROCLUSTERS, max(rows // PRODUCTS_PER_MICROCLUSTER, 2)))
    members = one_hot(microclusters.nearest(vectors), microclusters.count)
    held = csr_array(phrases.held[:, candidates].multiply(is_line) + phrases.as_head[:, candidates].multiply(~is_line))
    held.eliminate_zeros()
    child_of, chosen = _cover(members, held, phrases.appeal[candidates], least)
    if len(chosen) < 2:
        return None
    own_name = stems_in(pa.array([category.rpartition(PATH_SEPARATOR)[2]]), sample.language).values
    children = Children(phrases.hashes[candidates[chosen]], is_line[chosen], own_name, space, microclusters, child_of)
    assigned = children.assign(sample, lexicon.parsed_fields)
    descriptions = phrases.describe(assigned.child, len(chosen), leading=candidates[chosen])
    return Division(children, descriptions, assigned)


def _with_attributes(lexicon: Lexicon, sample: Features, size: int, term_counts: TermCounts) -> Lexicon:
    """Return the lexicon with words marked as attributes if other categories use them nearly as much."""
    inside = document_frequencies(count_terms(stems_of(sample), lexicon.stems)) / sample.batch.num_rows
    outside = (term_counts.labelled_frequencies(lexicon.stems) - inside * size) / max(
        term_counts.labelled_products - size, size
    )
    is_general = outside > inside * (0.2 + 0.8 * lexicon.head_share)
    is_general &= ~is_in(lexicon.classes, NOUNS | WordClass.PACKAGING)
    return replace(lexicon, is_attribute=lexicon.is_attribute | is_general)


def _candidates(phrases: Phrases, sample: Features, least: float, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the phrases that could name a child, and which of them are product lines rather than kinds."""
    products, rows = phrases.products, sample.batch.num_rows
    common = np.flatnonzero((products >= least) & (products <= DOMINANT_SHARE * rows))
    is_one_brands = phrases.brand_share[common] >= LINE_SHARE
    is_kind = phrases.names_kind[common]
    is_line = is_one_brands & ~is_kind & (phrases.early_share[common] >= 0.5) & ~phrases.last_word_in(NOUNS)[common]
    is_line &= products[common] >= LINE_PRODUCTS * rows / size
    is_usable = (is_kind | is_line) & ~phrases.is_abbreviated(common)
    return common[is_usable], is_line[is_usable]


def _cover(members: csr_array, held: csr_array, appeal: np.ndarray, least: float) -> tuple[np.ndarray, list[int]]:
    """Choose phrases greedily, and return each microcluster's child or -1, and each child's phrase.

    members: (products, microclusters). held: (products, phrases).
    """
    counts, sizes, totals = (members.T @ held).toarray(), document_frequencies(members), document_frequencies(held)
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
    is_pure = counts[np.arange(len(sizes)), np.array([*chosen, 0])[child_of]] >= PURE_SHARE * sizes
    return np.where(is_pure, child_of, -1), chosen
