"""The cluster stage."""

from catint_spark.cluster.estimator import Clusterer
from catint_spark.cluster.measure import measure_clusters
from catint_spark.cluster.methods import check_size
from catint_spark.cluster.model import ClusterModel
from catint_spark.cluster.terms import CHANNELS
from catint_spark.compute.models import model_table, read_model
from catint_spark.products import label
from catint_spark.settings import Settings
from catint_spark.stage import Catalog, Changes, StageResult
from catint_spark.text.features import Channel


def channels(settings: Settings) -> set[Channel]:
    return set(CHANNELS)


def check(catalog: Catalog) -> None:
    check_size(catalog.settings.cluster, catalog.size)


def fit(catalog: Catalog) -> StageResult:
    clusterer = Clusterer(catalog.settings.cluster, catalog.settings.text).fit(catalog.products, catalog.size)
    model, method = clusterer.model, catalog.settings.cluster.method
    tables = {
        "clusters": clusterer.transform(catalog.products),
        "cluster_names": clusterer.names,
        "cluster_model": model_table(catalog.spark, model.state()),
    }
    facts = {"clusters": model.count} | ({"fuzzifier": model.fuzzifier} if model.fuzzifier else {})
    return StageResult(tables, facts, f"{model.count:,} cluster{'s' * (model.count != 1)} by {method}")


def update(catalog: Catalog, changes: Changes) -> StageResult:
    stored, state = catalog.stored("clusters"), catalog.stored("cluster_model")
    if stored is None or state is None:
        return fit(catalog)
    clusterer = Clusterer(catalog.settings.cluster, catalog.settings.text)
    clusterer.model = ClusterModel.from_state(read_model(state))
    tables = {"clusters": changes.apply(stored, clusterer.transform(changes.fresh))}
    facts = {"clusters": clusterer.model.count}
    return StageResult(tables, facts, "changed products put in the stored clusters", patched=changes.stale)


def measures(catalog: Catalog) -> dict[str, float] | None:
    """The papers' measures for the stored clusters, against the master's labels where there are some."""
    clusters, settings = catalog.current("clusters"), catalog.settings
    if clusters is None:
        return None
    return measure_clusters(catalog.products, clusters, label(), catalog.size, settings.cluster, settings.text.language)
