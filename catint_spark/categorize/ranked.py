"""Rankings that were made on the driver for some products, and that the executors look up."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.learn.parts import Part
from catint_spark.learn.scores import Ranking

MAX_RANKED = 200_000  # the oldest give way


@dataclass(frozen=True)
class Ranked(Part):
    fingerprints: np.ndarray  # the newest first
    classes: np.ndarray
    probabilities: np.ndarray
    by_model: np.ndarray  # the language model's answer that each holds, or NO_CATEGORY

    @classmethod
    def empty(cls) -> "Ranked":
        return cls(np.zeros(0, np.int64), np.zeros((0, 1), np.int32), np.zeros((0, 1), np.float32), np.zeros(0, int))

    def find(self, fingerprints: pa.Array | np.ndarray) -> np.ndarray:
        """Each one's row, or -1."""
        return pc.index_in(fingerprints, pa.array(self.fingerprints)).fill_null(-1).to_numpy()

    def ranking(self, rows: np.ndarray) -> Ranking:
        return Ranking(self.classes[rows], self.probabilities[rows])

    def after(self, older: "Ranked") -> "Ranked":
        both = zip(self.__getstate__().values(), older.__getstate__().values(), strict=True)
        return Ranked(*(np.concatenate(parts)[:MAX_RANKED] for parts in both)) if len(older.fingerprints) else self
