"""Settings of the cluster and evolve stages."""

from dataclasses import dataclass
from typing import Literal

from catint_spark.settings.checks import require_choices


@dataclass(frozen=True)
class ClusterSettings:
    method: Literal["kmeans", "fcm", "hac", "equivalence"] = "kmeans"
    k: int | Literal["auto"] = "auto"

    def __post_init__(self) -> None:
        require_choices("cluster", self)


@dataclass(frozen=True)
class EvolveSettings:
    min_size: int = 5  # products in the smallest proposed category
