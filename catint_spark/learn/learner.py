"""Fit several targets in the same passes over the products, and answer for them.

model = Learner().fit(products, {"colour": F.col("fields")["colour"], "fit": F.col("fields")["fit"]})
answers = predict(products, model)
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from scipy.sparse import csr_array, hstack

from catint_spark.compute.arrays import Ragged, concatenate
from catint_spark.compute.blocks import Blocks
from catint_spark.compute.frames import as_batch, map_batches
from catint_spark.compute.platform import Shared
from catint_spark.learn.model import CHANNELS, Model, vectors_of
from catint_spark.products import product_schema
from catint_spark.schema import KEY
from catint_spark.text.features import Channel
from catint_spark.text.featurize import feature_inputs

ALTERNATIVE = pa.struct([("value", pa.string()), ("confidence", pa.float64())])
ANSWER = product_schema(
    ("target", pa.string()),
    ("value", pa.string()),
    ("confidence", pa.float64()),
    ("alternatives", pa.list_(ALTERNATIVE)),
)


@dataclass(frozen=True)
class Learner:
    method: str = "auto"  # auto, nb, em or rpcpml
    language: str = "english"

    def channels(self) -> set[Channel]:
        return set(CHANNELS)

    def fit(self, products: DataFrame, targets: Mapping[str, Column]) -> Model:
        """Each target is a string column, null where the product has no label. Pass unlabelled products too."""
        labels = [column.alias(f"label{place}") for place, column in enumerate(targets.values())]
        found = products.select(*labels).agg(*(F.collect_set(f"label{place}") for place in range(len(labels))))
        classes = {name: sorted(values) for name, values in zip(targets, found.collect()[0], strict=True)}
        language = self.language

        def count(batch: pa.RecordBatch) -> csr_array:
            members = []
            for place, values in enumerate(classes.values()):
                codes = pc.index_in(batch[f"label{place}"], pa.array(values)).fill_null(-1).to_numpy()
                members.append(Ragged.from_lengths(codes[codes >= 0], codes >= 0).counts(len(values)))
            return csr_array(vectors_of(batch, language).T @ hstack(members))

        counts = Blocks.of(products.select(*labels, *feature_inputs(products, CHANNELS))).sum(count)
        assert counts is not None
        background = np.repeat(counts.sum(axis=1) / counts.sum(), np.diff(counts.indptr))
        counts.data = np.log1p(counts.data / counts.sum(axis=0)[counts.indices] / background)
        return Model(classes, language, counts)


def predict(products: DataFrame, model: Model) -> DataFrame:
    """A row of `ANSWER` for each product and target."""
    shared = Shared(model)

    def answer(batch: pa.RecordBatch) -> pa.RecordBatch:
        parts = []
        for target, ranking in shared.value.rank(batch).items():
            names, others = pa.array(shared.value.classes[target]), ranking.classes[:, 1:4]
            pairs = [names.take(others.ravel()), ranking.probabilities[:, 1:4].ravel().astype(float)]
            rows = Ragged.from_lengths(others.ravel(), np.full(len(others), others.shape[1]))
            columns = {name: batch[name] for name in KEY} | {
                "target": pa.repeat(target, batch.num_rows),
                "value": names.take(ranking.classes[:, 0]),
                "confidence": ranking.probabilities[:, 0],
                "alternatives": rows.to_list(pa.StructArray.from_arrays(pairs, fields=list(ALTERNATIVE))),
            }
            parts.append(as_batch(columns, ANSWER))
        return concatenate(parts)

    return map_batches(products.select(*KEY, *feature_inputs(products, CHANNELS)), answer, ANSWER)
