"""What is known of some products before any decision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.categorize.decisions import NO_CATEGORY
from catint_spark.categorize.resemblance import Titles, title_words
from catint_spark.categorize.shelves import NO_SHELF
from catint_spark.categorize.tree import NO_NODE, Tree
from catint_spark.compute.arrays import Ragged
from catint_spark.learn.examples import NO_LABEL
from catint_spark.learn.model import Model
from catint_spark.learn.scores import Ranking
from catint_spark.text.features import Features

TARGET = "category"


class Predictions(NamedTuple):
    keys: np.ndarray
    labels: np.ndarray  # NO_LABEL for a product to categorize
    shelves: np.ndarray
    matched: np.ndarray  # the category of the master product that each is the same as
    declared: np.ndarray  # the node that its feed names
    classes: np.ndarray  # the text's ranking
    probabilities: np.ndarray
    words: Ragged

    @staticmethod
    def of(learned: Model, tree: Tree, features: Features, ranking: Ranking | None = None) -> "Predictions":
        """`ranking` stands in for the model's own."""
        batch, branches = features.batch, tree.find(features.batch["branch"])
        excluded = (lambda rows: tree.outside(branches[rows])) if (branches != NO_NODE).any() else None
        ranking = ranking or learned.rank(features, excluded)[TARGET]
        keys, matched = batch["key"].to_numpy(), category_numbers(batch["matched_category"], learned)
        # A person's answer outranks a match.
        matched = np.where((branches == NO_NODE) | tree.is_within(matched, branches), matched, NO_CATEGORY)
        declared = tree.find(batch["declared"])
        if tree.is_published:  # two shops' own paths may be spelled alike and hold other things
            declared = np.where(declared == NO_NODE, tree.find(batch["declared_by_breadcrumb"]), declared)
        declared = np.where(branches == NO_NODE, declared, NO_NODE)
        labels = np.full(len(keys), NO_LABEL)
        return Predictions(keys, labels, batch["shelf"].to_numpy(), matched, declared, *ranking, title_words(features))

    @staticmethod
    def held_out(learned: Model, features: Features) -> "Predictions":
        """For those of these labelled products whose held-out answers the model has."""
        held, keys = learned.held_out[TARGET], features.batch["key"].to_numpy()
        keys, rows, at = np.intersect1d(keys, held.keys, return_indices=True)
        shelves, nothing = np.full(len(keys), NO_SHELF), np.full(len(keys), NO_CATEGORY)
        ranking = held.classes[at], held.probabilities[at]
        return Predictions(keys, held.labels[at], shelves, nothing, nothing, *ranking, title_words(features).take(rows))

    @staticmethod
    def stack(parts: Sequence["Predictions"]) -> "Predictions":
        """In the order of their keys, which is the same for any partitioning."""
        *arrays, words = zip(*parts, strict=True)
        stacked = Predictions._make([*map(np.concatenate, arrays), Ragged.stack(words)])
        return stacked.take(np.argsort(stacked.keys, kind="stable"))

    def take(self, rows: np.ndarray) -> "Predictions":
        return Predictions._make([*(part[rows] for part in self[:-1]), self.words.take(rows)])

    @property
    def by_text(self) -> Ranking:
        return Ranking(self.classes, self.probabilities)

    def titles(self, in_feed: np.ndarray) -> Titles:
        return Titles(self.words, self.classes[:, 0], self.labels, in_feed)


def category_numbers(paths: pa.Array, learned: Model) -> np.ndarray:
    """Each path's place among the model's categories, or NO_CATEGORY."""
    return pc.index_in(paths, pa.array(learned.classes[TARGET])).fill_null(NO_CATEGORY).to_numpy()
