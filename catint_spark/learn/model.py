"""A fitted learner: arrays that rank each target's classes for a batch of products."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from catint_spark.compute.arrays import Ragged
from catint_spark.learn.bayes import Bayes
from catint_spark.learn.calibration import Calibration
from catint_spark.learn.examples import Examples, Layout
from catint_spark.learn.parts import Part
from catint_spark.learn.scorer import Excluded, Guesses, Linear, Scorer
from catint_spark.learn.scores import Postings, Ranking
from catint_spark.learn.vectors import Vocabulary
from catint_spark.text.features import Features


@dataclass(frozen=True)
class HeldOut(Part):
    """One target's answers for the labelled products of the sample, by models that did not see their labels."""

    keys: np.ndarray  # ascending
    labels: np.ndarray
    weights: np.ndarray  # how many products each stands for, relative to the others
    classes: np.ndarray
    probabilities: np.ndarray


@dataclass(frozen=True)
class Model(Part):
    language: str
    vocabulary: Vocabulary
    scorer: Scorer
    calibrations: dict[str, Calibration]
    held_out: dict[str, HeldOut]
    choices: dict[str, dict[str, Any]]  # what the held-out labels decided for each target

    @property
    def classes(self) -> dict[str, list[str]]:
        """Each target's classes. A ranking holds places in this list."""
        return self.scorer.layout.classes

    @cached_property
    def word_weights(self) -> Postings:
        """How much each feature speaks for each class of all targets."""
        if self.scorer.linear:
            return self.scorer.linear.postings
        owners = self.scorer.bayes.owners
        members = Ragged.from_lengths(np.arange(len(owners)), np.bincount(owners)).counts(len(owners))
        return Postings(members @ self.scorer.bayes.weights)

    def rank(self, batch: pa.RecordBatch | Features, excluded: Excluded | None = None) -> dict[str, Ranking]:
        """The batch has the columns of `learner.inputs`."""
        features = batch if isinstance(batch, Features) else Features(batch, self.language)
        shortlists = self.scorer.shortlists(*self.vocabulary.vectors(features), excluded=excluded)
        return {name: self.calibrations[name].rank(part) for name, part in zip(self.classes, shortlists, strict=True)}

    def rank_held_out(self, batch: pa.RecordBatch) -> dict[str, Ranking]:
        """As `rank`, for the products that were fitted on, but as if each one's label had not been known."""
        keys, layout = batch["key"].to_numpy(), self.scorer.layout
        vectors = self.vocabulary.vectors(Features(batch, self.language))
        own = Examples(keys, layout.labels(batch), np.ones(len(keys), np.float32), *vectors).memberships(layout.width)
        rankings = {}
        for name, shortlist in zip(self.classes, self.scorer.shortlists(*vectors, own), strict=True):
            rankings[name], held = self.calibrations[name].rank(shortlist), self.held_out[name]
            # Only the sample's products are known to the margins, and their answers were kept.
            sampled = np.isin(keys, held.keys)
            at = np.searchsorted(held.keys, keys[sampled])
            rankings[name].classes[sampled] = held.classes[at]
            rankings[name].probabilities[sampled] = held.probabilities[at]
        return rankings

    def for_ranking(self) -> "Model":
        """Without the held-out answers, which need not travel to a task that only calls `rank`."""
        return replace(self, held_out={})

    def state(self) -> dict[str, Any]:
        """For `model_table`."""
        scorer = self.scorer
        parts: dict[str, Part | None] = {"vocabulary": self.vocabulary, "bayes": scorer.bayes}
        parts |= {"linear": scorer.linear, "guesses": scorer.guesses}
        parts |= {f"calibration.{name}": part for name, part in self.calibrations.items()}
        parts |= {f"held_out.{name}": part for name, part in self.held_out.items()}
        arrays = {key: value for prefix, part in parts.items() if part for key, value in part.arrays(prefix).items()}
        return arrays | {"language": self.language, "classes": self.classes, "choices": self.choices}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Model":
        classes = state["classes"]
        linear = Linear.from_arrays(state, "linear") if "linear.bias" in state else None
        guesses = Guesses.from_arrays(state, "guesses") if "guesses.shares" in state else None
        return cls(
            state["language"],
            Vocabulary.from_arrays(state, "vocabulary"),
            Scorer(Layout(classes), Bayes.from_arrays(state, "bayes"), linear, guesses),
            {name: Calibration.from_arrays(state, f"calibration.{name}") for name in classes},
            {name: HeldOut.from_arrays(state, f"held_out.{name}") for name in classes},
            state["choices"],
        )
