"""Split proposals: every category is examined in one grouped pass."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from statistics import median

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from catint_spark.base.products import label
from catint_spark.cluster.lexicon import Lexicon, learn_lexicon, parse_fields
from catint_spark.cluster.naming import title_of
from catint_spark.cluster.sample import learning_inputs
from catint_spark.compute.arrays import BATCH_ROWS, concatenate
from catint_spark.compute.frames import Columns
from catint_spark.compute.groups import Groups, grouped
from catint_spark.compute.platform import Shared, partitions_for
from catint_spark.evolve.children import find_children
from catint_spark.evolve.names import CategoryNames
from catint_spark.evolve.proposals import FOUND, Proposal, as_columns, members_of
from catint_spark.evolve.term_counts import TermCounts
from catint_spark.schema import KEY, PATH_SEPARATOR
from catint_spark.settings.cluster import ClusterSettings
from catint_spark.taxonomy import lineage
from catint_spark.text.features import Features, FeaturesSlice
from catint_spark.text.vocabulary import Vocabulary

SAMPLE_SIZE = 3_000  # of a category, to find its children in
LEAST_COVERED = 0.3  # the share of a category that its children must take
LEAST_COVERED_IF_SHALLOW = 0.2
SYNONYM_SHARE = 0.6
LARGE_CHILD = 25  # products: worth a category in any taxonomy


@dataclass(frozen=True)
class Splitter:
    term_counts: TermCounts
    min_size: int
    settings: ClusterSettings
    language: str
    vocabulary: Vocabulary | None = None

    @cached_property
    def names(self) -> CategoryNames:
        return CategoryNames(self.term_counts.sizes, self.language)

    @cached_property
    def usual_child(self) -> float:
        """Children should not be much smaller than the categories that the owner has."""
        return min(median(self.term_counts.sizes.values()) / 2, LARGE_CHILD)

    @cached_property
    def shallow(self) -> set[str]:
        """The categories whose siblings have children, where the owner evidently wants more detail."""
        parents = {path for category in self.term_counts.sizes for path in lineage(category)[:-1]}
        divided = {_parent(path) for path in parents}
        return {category for category in self.term_counts.sizes if _parent(category) in divided} - parents

    def proposals(self, categories: Iterable[pa.RecordBatch]) -> Iterator[Proposal]:
        """Yield the split proposals. Each batch holds one category's products, in the order of their `draw`."""
        large = [rows for rows in categories if len(rows) >= 2 * self._least_mean_child(rows["label"][0].as_py())]
        if not large:
            return
        # Parsing has a high fixed cost, so all the samples are parsed together.
        samples = [products[:SAMPLE_SIZE] for products in large]
        features = Features(concatenate(samples), self.language, self.vocabulary)
        parsed_fields, offsets = parse_fields(features), accumulate(map(len, samples), initial=0)
        for products, rows in zip(large, pairwise(offsets), strict=True):
            sample, parsed = FeaturesSlice(features, *rows), [field.slice(*rows) for field in parsed_fields]
            yield from self._split(products, sample, learn_lexicon(sample, self.settings.remove_brands, parsed))

    def _least_mean_child(self, category: str) -> float:
        return self.min_size if category in self.shallow else max(self.usual_child, self.min_size)

    def _split(self, products: pa.RecordBatch, sample: Features, lexicon: Lexicon) -> Iterator[Proposal]:
        category, size = products["label"][0].as_py(), products.num_rows
        division = find_children(
            sample, lexicon, category, size, self.min_size, self.term_counts, self.names, self.settings
        )
        if division is None:
            return
        covered = float(np.mean(division.assigned.child >= 0))
        if covered < (LEAST_COVERED_IF_SHALLOW if category in self.shallow else LEAST_COVERED):
            return
        if covered * size < self._least_mean_child(category) * len(division.descriptions):
            return
        rest = (products[start : start + BATCH_ROWS] for start in range(SAMPLE_SIZE, size, BATCH_ROWS))
        others = (division.children.assign(Features(batch, self.language, self.vocabulary)) for batch in rest)
        children, is_sure = map(np.concatenate, zip(division.assigned, *others, strict=True))
        sizes = np.bincount(children + 1, minlength=len(division.descriptions) + 1)[1:]
        # A child that takes most of the category may be only a synonym, as "Candy" is of "Sweets".
        largest = division.descriptions[sizes.argmax()].terms[:1]
        has_synonym = sizes.max() >= SYNONYM_SHARE * size and self.names.are_new(largest)[0]
        merit = covered**0.25 / (1 + has_synonym)
        for child, (_, rules) in enumerate(division.descriptions):
            rows = np.flatnonzero(children == child)
            if (sure := is_sure[rows].sum()) >= self.min_size:
                score = rules[0].strength * sure / (sure + self.min_size / 2) * merit
                yield Proposal(
                    "split", category, title_of(rules[0].term), score, rules, members_of(products, rows, is_sure[rows])
                )


def _parent(path: str) -> str:
    return path.rpartition(PATH_SEPARATOR)[0]


def find_splits(products: DataFrame, splitter: Splitter) -> DataFrame:
    """Return the split proposals as rows of `FOUND`."""
    shared = Shared(splitter)

    def split(groups: Groups) -> Columns:
        return as_columns(shared.value.proposals(groups.each()))

    labelled = products.where(label().isNotNull()).select(*KEY, label().alias("label"), *learning_inputs())
    partitions = partitions_for(products.sparkSession, splitter.term_counts.labelled_products)
    return grouped(labelled, ["label"], partitions, order=["draw"]).rows(split, FOUND)
