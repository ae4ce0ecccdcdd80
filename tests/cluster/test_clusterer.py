import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from catint_spark.cluster import methods
from catint_spark.cluster.estimator import Clusterer
from catint_spark.cluster.methods import check_size
from catint_spark.cluster.model import ClusterModel
from catint_spark.compute.models import model_table, read_model
from catint_spark.errors import UserError
from catint_spark.settings.cluster import ClusterSettings
from tests.kinds import features_of, frame_of

KINDS = ["steel water kettle", "two slot toaster", "bright desk lamp"]


@pytest.fixture(scope="module")
def products(spark):
    return frame_of(spark, {kind: kind for kind in KINDS}, 50)


def clusters_of(clusterer, products):
    return sorted(clusterer.transform(products).collect(), key=lambda row: row.product_id)


def finds_the_kinds(rows):
    return adjusted_rand_score([row.product_id[:3] for row in rows], [row.cluster_id for row in rows]) == 1


@pytest.mark.parametrize(
    "settings",
    [
        ClusterSettings(),
        ClusterSettings("fcm", 3, "euclidean"),
        ClusterSettings("hac", 3, "edit"),
        ClusterSettings("hac", distance="jaccard", max_distance=0.8),
        ClusterSettings("equivalence", 3, "hamming"),
    ],
    ids=lambda settings: f"{settings.method}-{settings.distance}",
)
def test_each_method_finds_and_names_the_kinds_and_places_new_products(spark, products, settings):
    clusterer = Clusterer(settings).fit(products)
    clusterer.model = ClusterModel.from_state(read_model(model_table(spark, clusterer.model.state())))
    unseen = spark.createDataFrame([("ste new", "Zed tall steel water kettle", None)], products.schema)
    rows = clusters_of(clusterer, products.union(unseen))
    assert finds_the_kinds(rows)
    assert {row.name for row in clusterer.names.collect()} == {kind.title() for kind in KINDS}
    for row in rows:
        shares = [entry.membership for entry in row.memberships]
        assert row.memberships[0].cluster_id == row.cluster_id and shares == sorted(shares, reverse=True)
        assert sum(shares) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("method", ["kmeans", "fcm"])
def test_distributed_passes_agree_between_1_and_7_partitions(products, method, monkeypatch):
    monkeypatch.setattr(methods, "SAMPLE_SIZE", 60)
    settings = ClusterSettings(method, 5, iterations=2)
    one, seven = (Clusterer(settings).fit(products.repartition(count)) for count in (1, 7))
    from_sample = Clusterer(ClusterSettings(method, 5, iterations=0)).fit(products)
    np.testing.assert_allclose(one.model.prototypes.points, seven.model.prototypes.points, atol=1e-5)
    assert not np.allclose(one.model.prototypes.points, from_sample.model.prototypes.points, atol=1e-3)
    assert [row.cluster_id for row in clusters_of(one, products)] == [
        row.cluster_id for row in clusters_of(seven, products.repartition(7))
    ]


def test_upgma_past_its_limit_merges_centroids(products, monkeypatch):
    monkeypatch.setattr(methods, "TREE_LIMIT", 100)
    monkeypatch.setattr(methods, "TREE_LEAVES", 20)
    clusterer = Clusterer(ClusterSettings("hac", 3)).fit(products)
    assert clusterer.model.prototypes.count == 20
    assert finds_the_kinds(clusters_of(clusterer, products))


def test_equivalence_is_the_max_min_closure_cut_at_the_level(spark):
    random, words = np.random.default_rng(0), [f"word{letter}x" for letter in "abcdefghijkl"]
    held = random.random((40, len(words))) < 0.35
    rows = [(f"{number:02}", " ".join(np.compress(row, words))) for number, row in enumerate(held)]
    relation = 1 - cdist(held, held, "jaccard")
    for _ in range(6):
        relation = np.minimum(relation[:, :, None], relation[None]).max(axis=1)
    settings = ClusterSettings("equivalence", distance="jaccard", level=0.55, bigrams=False, remove_brands=False)
    products = spark.createDataFrame(rows, "id string, title string")
    ours = np.array([row.cluster_id for row in clusters_of(Clusterer(settings).fit(products), products)])
    assert 3 < ours.max() < 35
    np.testing.assert_array_equal(ours[:, None] == ours, relation >= 0.55)


@pytest.mark.parametrize("method", ["kmeans", "fcm", "hac", "equivalence"])
def test_one_product_with_no_text_is_a_cluster(spark, method):
    clusterer = Clusterer(ClusterSettings(method)).fit(spark.createDataFrame([("1", None)], "id string, title string"))
    clusters, shares = clusterer.model.memberships(features_of([None]))
    assert (clusters.values.tolist(), shares.tolist()) == ([0], [1])


def test_measures_of_a_perfect_clustering(products):
    measures = Clusterer().fit(products).measures(products)
    expected = {"f_measure": 1, "entropy": 0, "purity": 1, "feature_precision": 1, "feature_recall": 1}
    assert measures == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "size", "message"),
    [
        ({"k": 11}, 10, "only 10 products"),
        ({"k": 0}, 10, "cluster.k is 0"),
        ({"method": "kmeans", "distance": "edit"}, 10, "cluster.method=hac or equivalence"),
        ({"method": "hac", "distance": "jaccard", "features": "topics"}, 10, "cluster.features=topics"),
        ({"method": "hac", "k": 3, "max_distance": 0.5}, 10, "cluster.k=auto"),
        ({"method": "hac", "distance": "edit"}, 5_001, "at most 5,000 products"),
        ({"method": "equivalence"}, 50_001, "at most 50,000 products"),
    ],
)
def test_refusals(settings, size, message):
    with pytest.raises(UserError, match=message):
        check_size(ClusterSettings(**settings), size)
