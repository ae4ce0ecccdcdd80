"""A fitted categorizer: from a batch of products to rows of `categories`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.categorize import decisions
from catint_spark.categorize.decisions import NO_CATEGORY
from catint_spark.categorize.evidence import deciding_words
from catint_spark.categorize.shelves import Shelves
from catint_spark.categorize.tree import NO_NODE, Tree
from catint_spark.learn.learner import alternatives
from catint_spark.learn.model import Model
from catint_spark.learn.parts import Part
from catint_spark.learn.scores import Ranking
from catint_spark.products import product_schema
from catint_spark.schema import KEY
from catint_spark.settings.categorize import CategorizeSettings
from catint_spark.text.features import Features

TARGET = "category"
ALTERNATIVE = pa.struct([("category", pa.string()), ("confidence", pa.float64())])
CATEGORIES = product_schema(
    ("category", pa.string()),
    ("category_id", pa.string()),
    ("confidence", pa.float64()),
    ("decision", pa.string()),
    ("safe_category", pa.string()),
    ("alternatives", pa.list_(ALTERNATIVE)),
    ("evidence", pa.list_(pa.string())),
    ("basis", pa.string()),
    ("breadcrumb", pa.string()),
)


class Opinions(NamedTuple):
    """What is known of some products before any decision."""

    keys: np.ndarray
    shelves: np.ndarray
    matched: np.ndarray  # the category of the master product that each is the same as
    classes: np.ndarray  # the text's ranking
    probabilities: np.ndarray

    @staticmethod
    def of(learned: Model, features: Features) -> "Opinions":
        batch = features.batch
        matched = _numbers(batch["matched_category"], learned)
        return Opinions(batch["key"].to_numpy(), batch["shelf"].to_numpy(), matched, *learned.rank(features)[TARGET])

    @property
    def by_text(self) -> Ranking:
        return Ranking(self.classes, self.probabilities)

    def by_shelf(self, tree: Tree, shelves: Shelves) -> Ranking:
        return decisions.with_evidence(self.by_text, shelves.pull(tree, self.keys, self.shelves, self.by_text))


def _numbers(paths: pa.Array, learned: Model) -> np.ndarray:
    return pc.index_in(paths, pa.array(learned.classes[TARGET])).fill_null(NO_CATEGORY).to_numpy()


@dataclass(frozen=True)
class CategoryModel(Part):
    learned: Model
    shelves: Shelves
    ids: list[str | None]  # of each category
    threshold: float  # the confidence from which a product is accepted
    precision: float

    @classmethod
    def fit(
        cls, learned: Model, feed: Opinions | None, ids: list[str | None], settings: CategorizeSettings
    ) -> "CategoryModel":
        """`feed` is a sample of the products to categorize. Without one, the master's held-out answers stand in."""
        held, tree = learned.held_out[TARGET], Tree(learned.classes[TARGET])
        if feed is None:
            unshelved, unmatched = np.zeros_like(held.keys), np.full(len(held.keys), NO_CATEGORY)
            feed = Opinions(held.keys, unshelved, unmatched, held.classes, held.probabilities)
        weight = settings.separation_weight
        if weight is None and settings.method in ("nb", "em"):
            weight = 0.0
        shelves = Shelves.fit(tree, feed.keys, feed.shelves, feed.by_text, weight)
        confidences = decisions.with_matches(feed.by_shelf(tree, shelves), feed.matched).probabilities[:, 0]
        doubt = learned.calibrations[TARGET].doubt
        threshold = decisions.acceptance_threshold(confidences, settings.precision, doubt, len(held.keys))
        usual = decisions.least_usual_confidence(held.probabilities[held.classes[:, 0] == held.labels, 0])
        return cls(learned, shelves, ids, max(threshold, min(usual, settings.precision)), settings.precision)

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.learned.classes[TARGET])

    def answer(self, batch: pa.RecordBatch) -> dict[str, Any]:
        """Columns of `CATEGORIES`."""
        features, paths = Features(batch, self.learned.language), pa.array(self.tree.paths)
        opinions = Opinions.of(self.learned, features)
        ranking = decisions.with_matches(opinions.by_shelf(self.tree, self.shelves), opinions.matched)
        ranking = decisions.steadied(ranking, _numbers(batch["stored_category"], self.learned))
        best, confidence = ranking.classes[:, 0], ranking.probabilities[:, 0].astype(float)
        words = deciding_words(self.learned, features, best)
        is_matched = best == opinions.matched
        # A best guess that nothing speaks for is no category at all, however far it leads.
        fits = is_matched | (pc.list_value_length(words).to_numpy() > 0)
        accepted = fits & (confidence >= self.threshold) & batch["may_accept"].to_numpy(zero_copy_only=False)
        safe = np.where(accepted, best, self.tree.safe_nodes(ranking, self._safe_confidence))
        basis = np.select([is_matched, ~fits, best != opinions.classes[:, 0]], [1, 2, 3], 0)
        return {name: batch[name] for name in (*KEY, "breadcrumb")} | {
            "category": paths.take(best),
            "category_id": pa.array(self.ids, pa.string()).take(best),
            "confidence": confidence,
            "decision": pc.if_else(accepted, "accepted", "review"),
            "safe_category": paths.take(pa.array(safe, mask=(safe == NO_NODE) | ~fits)),
            "alternatives": alternatives(paths, ranking, ALTERNATIVE),
            "evidence": words,
            "basis": pa.array(["text", "match", "nothing", "context"]).take(basis),
        }

    @property
    def _safe_confidence(self) -> float:
        return max(self.precision, self.threshold)

    def state(self) -> dict[str, Any]:
        """For `model_table`."""
        own = {"ids": self.ids, "threshold": self.threshold, "precision": self.precision}
        return self.learned.state() | self.shelves.arrays("shelves") | own

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "CategoryModel":
        shelves = Shelves.from_arrays(state, "shelves")
        return cls(Model.from_state(state), shelves, state["ids"], state["threshold"], state["precision"])
