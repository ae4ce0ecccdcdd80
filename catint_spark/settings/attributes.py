"""Settings of the attributes stage."""

from dataclasses import dataclass
from typing import Literal

from catint_spark.settings.checks import require, require_choices

MIN_PRODUCTS = 20  # the fewest that a share in a comparison may rest on: one product then moves it by 5 points


@dataclass(frozen=True)
class AttributeSettings:
    columns: tuple[str, ...] = ()  # master columns to learn
    method: Literal["auto", "nb", "em"] = "auto"
    scope: Literal["learned", "all"] = "learned"  # "all" also infers in categories that the master leaves unlabelled
    events: str | None = None  # a file, folder or table of what customers viewed
    half_life_days: float = 90.0  # an event counts half for each such span before its customer's latest
    trend_runs: int = 30  # how many runs' attribute mix is kept

    def __post_init__(self) -> None:
        require_choices("attributes", self)
        require(self.half_life_days > 0, "attributes.half_life_days", self.half_life_days, "above 0")
        require(self.trend_runs >= 1, "attributes.trend_runs", self.trend_runs, "1 or more")
