"""The cluster stage."""

from scipy.sparse import csr_array

from catint_spark.cluster.estimator import Clusterer
from catint_spark.cluster.quality import label_measures
from catint_spark.cluster.terms import CHANNELS
from catint_spark.compute.frames import collect
from catint_spark.products import label
from catint_spark.schema import KEY
from catint_spark.settings import Settings
from catint_spark.stage import Catalog, StageResult
from catint_spark.text.features import Channel


def channels(settings: Settings) -> set[Channel]:
    return set(CHANNELS)


def fit(catalog: Catalog) -> StageResult:
    clusterer = Clusterer(catalog.settings.cluster, catalog.settings.text).fit(catalog.products)
    count = len(clusterer.centroids)
    return StageResult({"clusters": clusterer.transform(catalog.products)}, {"clusters": count}, f"{count} clusters")


def measures(catalog: Catalog) -> dict[str, float] | None:
    """The papers' measures for the stored clusters, against the master's labels where there are some."""
    clusters = catalog.current("clusters")
    if clusters is None:
        return None
    labels = catalog.products.select(*KEY, label().alias("label")).dropna()
    cells = collect(clusters.join(labels, KEY, "inner").groupBy("cluster_id", "label").count())
    if not len(cells):
        return {}
    columns = cells["label"].combine_chunks().dictionary_encode().indices.to_numpy()
    return label_measures(csr_array((cells["count"].to_numpy(), (cells["cluster_id"].to_numpy(), columns))))
