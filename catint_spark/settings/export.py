"""Settings of the exports and the report."""

from dataclasses import dataclass

from catint_spark.settings.checks import require


@dataclass(frozen=True)
class ExportSettings:
    fields: tuple[str, ...] = ()  # the feeds' other columns that may be shown; the rest may hold a cost price
    confidence: float = 0.8  # an inferred attribute below this stays out of the catalog

    def __post_init__(self) -> None:
        require(0 <= self.confidence <= 1, "export.confidence", self.confidence, "between 0 and 1")
