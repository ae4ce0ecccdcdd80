"""Settings of the categorize stage."""

from dataclasses import dataclass
from typing import Literal

from catint_spark.settings.checks import require, require_choices


@dataclass(frozen=True)
class CategorizeSettings:
    method: Literal["auto", "nb", "em", "rpcpml"] = "auto"
    precision: float = 0.95  # how often accepted products should be right
    separation_weight: float | None = None  # of the providers' breadcrumbs; None is 0 for nb and em, else chosen
    sample: int = 50_000  # the most products that margins, held-out choices and breadcrumb counts learn from
    taxonomy_map: str | None = None  # a CSV file of old,new categories, for labels that a new taxonomy lacks

    def __post_init__(self) -> None:
        require_choices("categorize", self)
        require(0 < self.precision < 1, "categorize.precision", self.precision, "between 0 and 1")
        weight = self.separation_weight
        require(weight is None or 0 <= weight <= 10, "categorize.separation_weight", weight, "between 0 and 10")
        require(self.sample >= 100, "categorize.sample", self.sample, "100 or more")
