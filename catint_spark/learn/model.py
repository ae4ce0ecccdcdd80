"""A fitted learner: arrays that rank each target's classes for a batch of products."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.preprocessing import normalize

from catint_spark.learn.scores import Postings, Ranking, best_columns, slices
from catint_spark.text.features import Channel, Features

CHANNELS = (Channel("title", "stems"), Channel("description", "stems"))


def vectors_of(batch: pa.RecordBatch, language: str) -> csr_array:
    features = Features(batch, language)
    return csr_array(normalize(features.counts(CHANNELS[0]) + 0.3 * features.counts(CHANNELS[1])))


@dataclass(frozen=True)
class Model:
    classes: dict[str, list[str]]  # each target's classes; a ranking holds places in this list
    language: str
    weights: csr_array

    def rank(self, batch: pa.RecordBatch) -> dict[str, Ranking]:
        vectors, postings = vectors_of(batch, self.language), Postings(self.weights)
        parts: dict[str, list] = {name: [] for name in self.classes}
        for rows in slices(batch.num_rows, postings.width):
            scores, start = postings.scores(vectors[rows]), 0
            for name, classes in self.classes.items():
                parts[name].append(best_columns(scores[:, start : start + len(classes)], 8))
                start += len(classes)
        joined = {name: [np.concatenate(side) for side in zip(*part, strict=True)] for name, part in parts.items()}
        return {name: Ranking(columns, softmax(2 * values, axis=1)) for name, (columns, values) in joined.items()}

    def state(self) -> dict[str, Any]:
        """For `model_table`."""
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Model":
        return cls(**state)
