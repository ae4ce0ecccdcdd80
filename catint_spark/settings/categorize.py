"""Settings of the categorize stage."""

from dataclasses import dataclass
from typing import Literal

from catint_spark.settings.checks import require, require_choices


@dataclass(frozen=True)
class CategorizeSettings:
    method: Literal["auto", "nb", "em", "rpcpml"] = "auto"
    precision: float = 0.95  # how often accepted products should be right

    def __post_init__(self) -> None:
        require_choices("categorize", self)
        require(0 < self.precision < 1, "categorize.precision", self.precision, "between 0 and 1")
