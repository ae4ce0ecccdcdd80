"""Settings of the cluster and evolve stages."""

from dataclasses import dataclass
from typing import Literal

from catint_spark.settings.checks import require, require_choices

Distance = Literal["cosine", "euclidean", "jaccard", "hamming", "edit"]
CENTROID_DISTANCES = ("cosine", "euclidean")  # those that a mean minimizes
MAX_K = 2_000


@dataclass(frozen=True)
class ClusterSettings:
    method: Literal["kmeans", "fcm", "hac", "equivalence"] = "kmeans"
    k: int | Literal["auto"] = "auto"  # the number of clusters
    distance: Distance = "cosine"  # kmeans and fcm take cosine or euclidean
    features: Literal["terms", "topics"] = "terms"  # topics are mined from the terms
    weights: Literal["tfidf", "tf"] = "tfidf"
    bigrams: bool = True  # pairs of words are terms too
    remove_brands: bool = True
    implied_kinds: bool = True  # a product's terms also count for the kinds that they occur with
    topics: int = 50  # how many, for features=topics
    fuzzifier: float | None = None  # fcm; chosen from the data unless given
    max_distance: float | None = None  # hac with k=auto: clusters farther apart than this stay apart
    level: float = 0.7  # equivalence with k=auto: the similarity at which the relation is cut
    iterations: int = 10  # most passes over a catalog that is larger than the sample

    def __post_init__(self) -> None:
        require_choices("cluster", self)
        k_allowed = self.k == "auto" or (type(self.k) is int and 1 <= self.k <= MAX_K)
        require(k_allowed, "cluster.k", self.k, f"auto or a whole number from 1 to {MAX_K}")
        if self.distance not in CENTROID_DISTANCES:
            advice = "Use cluster.method=hac or equivalence for other distances"
            allowed = f"cosine or euclidean with cluster.method={self.method}, which averages products. {advice}"
            require(self.method in ("hac", "equivalence"), "cluster.distance", self.distance, allowed)
            allowed = "cosine or euclidean with cluster.features=topics"
            require(self.features == "terms", "cluster.distance", self.distance, allowed)
        require(2 <= self.topics <= 500, "cluster.topics", self.topics, "from 2 to 500")
        require(self.fuzzifier is None or self.fuzzifier > 1, "cluster.fuzzifier", self.fuzzifier, "above 1")
        if self.max_distance is not None:
            require(self.max_distance >= 0, "cluster.max_distance", self.max_distance, "0 or more")
            usable = self.method == "hac" and self.k == "auto"
            allowed = "left out unless cluster.method=hac and cluster.k=auto"
            require(usable, "cluster.max_distance", self.max_distance, allowed)
        require(0 < self.level <= 1, "cluster.level", self.level, "above 0 and at most 1")
        require(self.iterations >= 0, "cluster.iterations", self.iterations, "0 or more")


@dataclass(frozen=True)
class EvolveSettings:
    min_size: int = 5  # products in the smallest proposed category
    misplaced_confidence: float = 0.7  # how sure the categorizer must be of a better category
    merge_confusion: float = 0.6  # the two categories' rates of being taken for each other, added; 1 is chance

    def __post_init__(self) -> None:
        require(self.min_size >= 2, "evolve.min_size", self.min_size, "2 or more")
        for name in ("misplaced_confidence", "merge_confusion"):
            require(0 < getattr(self, name) <= 1, f"evolve.{name}", getattr(self, name), "above 0 and at most 1")
