"""K-means beside MLlib's on the same vectors: a whole fit with its assignment, and one iteration.

python -m benchmarks.cluster --products 1000000
"""

import argparse
import tempfile
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.ml.clustering import KMeans
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import DataFrame
from pyspark.sql.types import StructField, StructType
from scipy.sparse import csr_array, vstack

from benchmarks.generator import INPUT_COLUMNS, Shape
from benchmarks.peers import in_own_process, peer_session
from benchmarks.timing import compute, generated, print_table, timed
from catint_spark.base.products import as_products
from catint_spark.cluster.centroids import Centroids, choose_fuzzifier, converge
from catint_spark.cluster.methods import SPARK_TOLERANCE, Fitting, total_statistics, vector_blocks
from catint_spark.cluster.sample import SAMPLE_SIZE
from catint_spark.cluster.seeding import first_centroids
from catint_spark.compute.arrays import Ragged
from catint_spark.compute.blocks import Blocks
from catint_spark.compute.frames import Columns
from catint_spark.compute.platform import materialize
from catint_spark.engine import spark_session
from catint_spark.settings.cluster import ClusterSettings

ITERATIONS = 5
# MLlib's sparse vector, as Parquet stores it.
VECTOR = pa.struct(
    [("type", pa.int8()), ("size", pa.int32()), ("indices", pa.list_(pa.int32())), ("values", pa.list_(pa.float64()))]
)


def as_mllib(vectors: csr_array) -> Columns:
    vectors = vectors[np.diff(vectors.indptr) > 0].sorted_indices()  # its cosine refuses an empty vector
    rows, count = Ragged(vectors.indices.astype(np.int32), vectors.indptr), vectors.shape[0]
    parts = [np.zeros(count, np.int8), np.full(count, vectors.shape[1], np.int32), rows.to_list()]
    return {"features": pa.StructArray.from_arrays([*parts, rows.to_list(vectors.data.astype(float))], VECTOR.names)}


def our_iteration(blocks: Blocks[csr_array], centroids: Centroids) -> float:
    def iterate(current: Centroids, times: int) -> None:
        for _ in range(times):
            current = current.moved(total_statistics(blocks, current))

    iterate(centroids, 1)
    return timed(lambda: iterate(centroids, ITERATIONS))[1] / ITERATIONS


def mllib_iteration(vectors: DataFrame, k: int) -> float:
    """What each further iteration adds to a fit, so that neither its seeding nor its summary counts."""

    def fit(iterations: int) -> tuple[int, float]:
        kmeans = KMeans(k=k, maxIter=iterations, tol=0, initMode="random", distanceMeasure="cosine", seed=0)
        return timed(lambda: kmeans.fit(vectors).summary.numIter)

    fit(1)
    (few, short), (many, long) = fit(1), fit(1 + ITERATIONS)
    return (long - short) / (many - few)


def mean_distance(blocks: Blocks[csr_array], centroids: Centroids) -> float:
    """The objective: the mean cosine distance to the nearest centroid."""
    statistics = total_statistics(blocks, centroids)
    return statistics.cost / statistics.weights.sum() / 2


def our_fit(blocks: Blocks[csr_array], k: int, products: int) -> Centroids:
    """The steps of `Fitting.centroids` from the vectors on, and then each product's cluster."""
    step = max(products // SAMPLE_SIZE, 1)
    sample = blocks.sum(lambda vectors: vectors[::step], lambda one, other: csr_array(vstack([one, other])))
    total, passes = partial(total_statistics, blocks), ClusterSettings().iterations
    centroids, _ = converge(first_centroids(sample, k), total, passes, SPARK_TOLERANCE)
    compute(blocks.rows(lambda vectors: {"cluster": centroids.nearest(vectors)}, pa.schema([("cluster", pa.int64())])))
    return centroids


def ours(options: argparse.Namespace, folder: str) -> list[list[object]]:
    """Also writes the vectors to the folder."""
    with generated(spark_session(), Shape(options.products)) as catalog:
        products = materialize(as_products(catalog.select(INPUT_COLUMNS)))
        fitting = Fitting(products, options.products, ClusterSettings(k=options.k, iterations=0), "english")
        space, centroids = fitting.centroids(options.k)
        blocks = vector_blocks(products, space, "english")
        fuzzy = replace(centroids, fuzzifier=choose_fuzzifier(centroids, space.vectors(fitting.sample)))
        hard, soft = our_iteration(blocks, centroids), our_iteration(blocks, fuzzy)
        fitted, whole = timed(lambda: our_fit(blocks, options.k, options.products))
        blocks.rows(as_mllib, pa.schema([("features", VECTOR)])).write.mode("overwrite").parquet(folder)
        return [
            ["our k-means iteration", hard, ""],
            ["our fuzzy c-means iteration", soft, ""],
            ["our fit and assignment", whole, f"{mean_distance(blocks, fitted):.4f}"],
        ]


def theirs(k: int, folder: str) -> list[list[object]]:
    # MLlib keeps an uncached input as vectors. A cached DataFrame it would decode again in each iteration.
    vectors = peer_session().read.schema(StructType([StructField("features", VectorUDT())])).parquet(folder)
    count, iteration = vectors.count(), mllib_iteration(vectors, k)

    def fit() -> float:
        model = KMeans(k=k, distanceMeasure="cosine", seed=0).fit(vectors)
        compute(model.transform(vectors).select("prediction"))
        return model.summary.trainingCost / count

    distance, whole = timed(fit)
    return [["MLlib's iteration", iteration, ""], ["MLlib's fit and assignment", whole, f"{distance:.4f}"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--products", type=int, default=1_000_000)
    parser.add_argument("--k", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = in_own_process(ours, options, folder) + in_own_process(theirs, options.k, folder)
    print_table(["work", "seconds", "mean cosine distance"], rows)


if __name__ == "__main__":
    main()
