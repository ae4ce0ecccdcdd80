"""A fitted categorizer: from a batch of products to rows of `categories`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.categorize import decisions
from catint_spark.categorize.evidence import deciding_words
from catint_spark.categorize.novelty import Novelty
from catint_spark.categorize.predictions import TARGET, Predictions, category_numbers
from catint_spark.categorize.shelves import Shelves
from catint_spark.categorize.tree import NO_NODE, Tree
from catint_spark.learn.examples import NO_LABEL
from catint_spark.learn.learner import alternatives
from catint_spark.learn.model import Model
from catint_spark.learn.parts import Part
from catint_spark.learn.scores import Ranking
from catint_spark.products import product_schema
from catint_spark.schema import BRANCH, KEY
from catint_spark.settings.categorize import CategorizeSettings
from catint_spark.text.features import Features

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


@dataclass(frozen=True)
class CategoryModel(Part):
    learned: Model
    shelves: Shelves
    novelty: Novelty
    ids: list[str | None]  # of each category
    threshold: float  # the confidence from which a product is accepted
    precision: float

    @classmethod
    def fit(
        cls, learned: Model, sample: Predictions, ids: list[str | None], settings: CategorizeSettings
    ) -> "CategoryModel":
        """`sample` holds the master's held-out answers, and some products to categorize if there are any."""
        held, calibration, in_feed = learned.held_out[TARGET], learned.calibrations[TARGET], sample.labels == NO_LABEL
        novelty = Novelty.fit(sample.titles(in_feed), sample.keys, sample.probabilities[:, 0], calibration.shift)
        feed = sample.take(np.flatnonzero(in_feed)) if in_feed.any() else sample
        weight = settings.separation_weight
        if weight is None and settings.method in ("nb", "em"):
            weight = 0.0
        shelves = Shelves.fit(Tree(learned.classes[TARGET]), feed.keys, feed.shelves, feed.by_text, weight)
        model = cls(learned, shelves, novelty, ids, decisions.NEVER, settings.precision)
        ranking, known = model.weighed(feed)
        threshold = decisions.acceptance_threshold(
            ranking.probabilities[:, 0], settings.precision, calibration.doubt, len(held.keys), known
        )
        if not novelty.share:
            usual = decisions.least_usual_confidence(held.probabilities[held.classes[:, 0] == held.labels, 0])
            threshold = max(threshold, min(usual, settings.precision))
        return replace(model, threshold=threshold)

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.learned.classes[TARGET])

    def weighed(self, found: Predictions) -> tuple[Ranking, np.ndarray]:
        """The ranking by all evidence, and the probability that each product is of one of the master's kinds."""
        known = self.novelty.known(found.titles(np.isin(found.keys, self.novelty.counted)), found.probabilities[:, 0])
        pull = self.shelves.pull(self.tree, found.keys, found.shelves, found.by_text)
        classes, probabilities = decisions.with_evidence(found.by_text, pull)
        ranking = Ranking(classes, probabilities * known[:, None].astype(np.float32))
        return decisions.with_matches(ranking, found.matched), known

    def answer(self, batch: pa.RecordBatch) -> dict[str, Any]:
        """Columns of `CATEGORIES`."""
        features, paths = Features(batch, self.learned.language), pa.array(self.tree.paths)
        found = Predictions.of(self.learned, self.tree, features)
        ranking, known = self.weighed(found)
        ranking = decisions.steadied(ranking, category_numbers(batch["stored_category"], self.learned))
        best, confidence = ranking.classes[:, 0], ranking.probabilities[:, 0].astype(float)
        words = deciding_words(self.learned, features, best)
        is_matched = best == found.matched
        # A best guess that nothing speaks for is no category at all, however far it leads.
        fits = is_matched | (pc.list_value_length(words).to_numpy() > 0)
        accepted = fits & (confidence >= self.threshold) & batch["may_accept"].to_numpy(zero_copy_only=False)
        safe = np.where(accepted, best, np.where(fits, self.tree.safe_nodes(ranking, self._safe_confidence), NO_NODE))
        # A named branch is safe. Where it is a category too, a product stays there unless it surely belongs below.
        branches = self.tree.find(batch["branch"])
        is_named = (branches != NO_NODE) & ~is_matched
        safe = np.where(is_named & (safe == NO_NODE), branches, safe)
        stays = is_named & (branches < len(self.ids)) & ~(accepted & (confidence >= self.precision))
        best, safe = (np.where(stays, branches, nodes) for nodes in (best, safe))
        confidence, accepted = np.where(stays, 1.0, confidence), accepted | stays
        bases = {
            "match": is_matched,
            BRANCH: is_named,
            "nothing": ~fits,
            "unlike": known < 0.5,
            "context": best != found.classes[:, 0],
            "text": np.ones(len(best), bool),
        }
        return {name: batch[name] for name in (*KEY, "breadcrumb")} | {
            "category": paths.take(best),
            "category_id": pa.array(self.ids, pa.string()).take(best),
            "confidence": confidence,
            "decision": pc.if_else(accepted, "accepted", "review"),
            "safe_category": paths.take(pa.array(safe, mask=safe == NO_NODE)),
            "alternatives": alternatives(paths, ranking, ALTERNATIVE),
            "evidence": words,
            "basis": pa.array(list(bases)).take(np.argmax(list(bases.values()), axis=0)),
        }

    @property
    def _safe_confidence(self) -> float:
        return max(self.precision, self.threshold)

    def state(self) -> dict[str, Any]:
        """For `model_table`."""
        own = {"ids": self.ids, "threshold": self.threshold, "precision": self.precision}
        return self.learned.state() | self.shelves.arrays("shelves") | self.novelty.arrays("novelty") | own

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "CategoryModel":
        parts = Shelves.from_arrays(state, "shelves"), Novelty.from_arrays(state, "novelty")
        return cls(Model.from_state(state), *parts, state["ids"], state["threshold"], state["precision"])
