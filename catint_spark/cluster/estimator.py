"""Clustering over DataFrames."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from catint_spark.cluster.terms import CHANNELS, Space
from catint_spark.compute.arrays import Ragged
from catint_spark.compute.frames import Columns, collect, map_batches
from catint_spark.products import as_products, key_hash, product_schema
from catint_spark.schema import KEY
from catint_spark.settings.cluster import ClusterSettings
from catint_spark.settings.run import TextSettings
from catint_spark.text.featurize import feature_inputs

MEMBERSHIP = pa.struct([("cluster_id", pa.int32()), ("membership", pa.float32())])
CLUSTERS = product_schema(("cluster_id", pa.int32()), ("memberships", pa.list_(MEMBERSHIP)))


class Clusterer:
    """Groups products into kinds."""

    def __init__(self, settings: ClusterSettings | None = None, text: TextSettings | None = None) -> None:
        self.settings = settings or ClusterSettings()
        self.space = Space((text or TextSettings()).language)

    def fit(self, frame: DataFrame) -> "Clusterer":
        products = as_products(frame)
        sample = collect(products.orderBy(key_hash()).limit(5_000).select(feature_inputs(products, CHANNELS)))
        vectors = self.space.vectors(sample.combine_chunks().to_batches()[0])
        k = int(np.sqrt(len(sample) / 2)) + 1 if self.settings.k == "auto" else self.settings.k
        centroids = vectors[:k].toarray()
        for _ in range(10):
            members = Ragged.from_lengths((vectors @ centroids.T).argmax(axis=1), np.ones(len(sample), int))
            sums = (members.counts(len(centroids)).T @ vectors).toarray()
            centroids = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)
        self.centroids = centroids
        return self

    def transform(self, frame: DataFrame) -> DataFrame:
        products, space, centroids = as_products(frame), self.space, self.centroids

        def assign(batch: pa.RecordBatch) -> Columns:
            nearest = (space.vectors(batch) @ centroids.T).argmax(axis=1).astype(np.int32)
            entries = pa.StructArray.from_arrays([nearest, np.ones(len(nearest), np.float32)], fields=list(MEMBERSHIP))
            memberships = Ragged.from_lengths(nearest, np.ones(len(nearest), int)).to_list(entries)
            return {name: batch[name] for name in KEY} | {"cluster_id": nearest, "memberships": memberships}

        return map_batches(products.select(*KEY, *feature_inputs(products, CHANNELS)), assign, CLUSTERS)
