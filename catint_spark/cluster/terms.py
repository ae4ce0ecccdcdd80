"""Products as vectors of weighted terms."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from catint_spark.text.features import Channel, Features

CHANNELS = [Channel("title", "stems"), Channel("description", "stems")]


def unit_rows(matrix: csr_array) -> csr_array:
    norms = np.sqrt(matrix.power(2).sum(axis=1))
    matrix.data /= np.repeat(norms, np.diff(matrix.indptr))
    return matrix


@dataclass(frozen=True)
class Space:
    language: str

    def vectors(self, batch: pa.RecordBatch) -> csr_array:
        features = Features(batch, self.language)
        return unit_rows(features.counts(CHANNELS[0], 14) + features.counts(CHANNELS[1], 14))
