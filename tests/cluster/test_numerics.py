from dataclasses import replace

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from catint_spark.cluster import centroids as centroids_module
from catint_spark.cluster.centroids import Centroids, choose_fuzzifier, converge
from catint_spark.cluster.distances import TokenSpace, distance_matrix
from catint_spark.cluster.hierarchy import agglomerate, cut
from catint_spark.cluster.quality import label_measures, top_feature_measures
from catint_spark.cluster.seeding import first_centroids
from tests.kinds import features_of


def unit_points(seed, rows=120, columns=15):
    points = np.random.default_rng(seed).random((rows, columns)) ** 4
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)


def iterate(start, points, times):
    vectors = csr_array(points)
    return converge(start, lambda current: current.statistics(vectors), times, tolerance=-np.inf)


@pytest.mark.parametrize("seed", range(3))
def test_euclidean_kmeans_agrees_with_scikit_learn(seed):
    points = unit_points(seed)
    ours, cost = iterate(Centroids(points[:4].T.copy(), spherical=False), points, 50)
    theirs = KMeans(4, init=points[:4], n_init=1, tol=0).fit(points)
    np.testing.assert_allclose(ours.points.T, theirs.cluster_centers_, atol=1e-5)
    assert cost == pytest.approx(theirs.inertia_, rel=1e-4)


@pytest.mark.parametrize("spherical", [False, True])
@pytest.mark.parametrize("fuzzifier", [1.2, 2.0])
def test_fcm_agrees_with_the_textbook_formulas(spherical, fuzzifier, monkeypatch):
    monkeypatch.setattr(centroids_module, "CHUNK_CELLS", 100)
    points, start = unit_points(0), unit_points(1, rows=4)

    def memberships(centres):
        distances = cdist(points, centres)
        return 1 / ((distances[:, :, None] / distances[:, None, :]) ** (2 / (fuzzifier - 1))).sum(axis=2)

    centres = start
    for _ in range(8):
        weights = memberships(centres) ** fuzzifier
        expected_cost = (weights * cdist(points, centres) ** 2).sum()
        centres = weights.T @ points / weights.sum(axis=0)[:, None]
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) if spherical else 1
    ours, cost = iterate(Centroids(start.T.copy(), spherical, fuzzifier), points, 8)
    np.testing.assert_allclose(ours.points.T, centres, atol=1e-4)
    np.testing.assert_allclose(ours.memberships(csr_array(points), 0).toarray(), memberships(centres), atol=1e-4)
    assert cost == pytest.approx(expected_cost, rel=1e-4)


def test_the_chosen_fuzzifier_keeps_memberships_informative_where_2_does_not():
    vectors = csr_array(unit_points(0, rows=300, columns=200))
    hard = first_centroids(vectors, 5)

    def strongest(fuzzifier):
        return replace(hard, fuzzifier=fuzzifier).memberships(vectors, 0).toarray().max(axis=1).mean()

    assert strongest(2.0) < 0.25
    assert strongest(choose_fuzzifier(hard, vectors)) == pytest.approx(0.85, abs=0.01)


@pytest.mark.parametrize("fuzzifier", [None, 1.005])
def test_an_empty_cluster_and_an_empty_product_leave_no_nan(fuzzifier):
    points = np.array([[1, 0, 0], [1, 0, 0], [0, 0, 0]], np.float32)
    moved, cost = iterate(Centroids(np.eye(3, dtype=np.float32), fuzzifier=fuzzifier), points, 3)
    assert np.isfinite(moved.points).all() and np.isfinite(cost)
    np.testing.assert_allclose(moved.points[:, 0], [1, 0, 0])


@pytest.mark.parametrize("method", ["average", "single"])
@pytest.mark.parametrize("seed", range(5))
def test_the_tree_and_its_cuts_agree_with_scipy(method, seed):
    distances = pdist(np.random.default_rng(seed).random((60, 4)))
    ours, theirs = agglomerate(squareform(distances), np.ones(60), method), linkage(distances, method)
    np.testing.assert_allclose(ours.heights, theirs[:, 2])
    height = theirs[40:42, 2].mean()
    assert adjusted_rand_score(cut(ours, count=7), fcluster(theirs, 7, "maxclust")) == 1
    assert adjusted_rand_score(cut(ours, height=height), fcluster(theirs, height, "distance")) == 1


def test_a_weighted_leaf_merges_as_that_many_copies_would():
    random = np.random.default_rng(0)
    points, sizes = random.random((25, 3)), random.integers(1, 6, 25)
    theirs = linkage(np.repeat(points, sizes, axis=0), "average")[-24:, 2]
    np.testing.assert_allclose(agglomerate(squareform(pdist(points)), sizes, "average").heights, theirs)


@pytest.mark.parametrize("distance", ["cosine", "euclidean", "jaccard", "hamming"])
def test_distances_agree_with_scipy(distance):
    points = unit_points(0, rows=30)
    points = points if distance in ("cosine", "euclidean") else points > 0.2
    expected = cdist(points, points, distance) * (points.shape[1] if distance == "hamming" else 1)
    np.testing.assert_allclose(distance_matrix(csr_array(points.astype(np.float32)), distance), expected, atol=1e-3)


def test_edit_distance_counts_whole_words():
    texts = ["steel water kettle", "steel kettles", "kettle water steel", None]
    rows = TokenSpace(np.zeros(0, np.uint32), bigrams=True, in_order=True).vectors(features_of(texts))
    assert distance_matrix(rows, "edit").tolist() == [[0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 3], [3, 2, 3, 0]]


def test_label_measures_of_a_worked_example():
    measures = label_measures(csr_array(np.array([[3, 1], [0, 4]])))
    assert measures["purity"] == pytest.approx(7 / 8)
    assert measures["f_measure"] == pytest.approx(3 / 8 * 6 / 7 + 5 / 8 * 8 / 9)
    assert measures["entropy"] == pytest.approx(-(0.75 * np.log2(0.75) + 0.25 * np.log2(0.25)) / 2)


def test_top_feature_measures_of_a_worked_example():
    held = csr_array(np.array([[1, 0], [1, 0], [0, 1], [0, 1], [1, 1]], np.float32))
    measures = top_feature_measures(held, np.array([0, 0, 0, 1, 1]), top=1)
    assert measures == pytest.approx({"feature_precision": 4 / 5, "feature_recall": 2 / 3})
