"""Settings of the match stage."""

from dataclasses import dataclass
from typing import Literal

from catint_spark.settings.checks import require, require_choices

CONFLICTS = (
    *("colour", "size", "volume", "weight", "capacity", "pack"),
    *("accessory", "side", "gender", "condition", "tier", "number", "brand", "barcode"),
)


@dataclass(frozen=True)
class MatchSettings:
    method: Literal["auto", "udd", "staged"] = "auto"
    fields: tuple[str, ...] = ()  # none: all that carry evidence
    domain: str | None = None  # a field that splits the catalog: records match only where it is equal
    threshold: float = 0.5  # the score from which a pair merges; raise it for fewer, surer matches
    similarity: float = 0.85  # udd and staged: the weighted sum from which a pair is a duplicate
    keep_apart: tuple[str, ...] = CONFLICTS  # differences that make two offers different products
    provider_order: tuple[str, ...] = ()  # whose values `golden` prefers, after the master's

    def __post_init__(self) -> None:
        require_choices("match", self)
        require(0 < self.threshold < 1, "match.threshold", self.threshold, "between 0 and 1")
        require(0 < self.similarity <= 1, "match.similarity", self.similarity, "above 0 and at most 1")
        allowed = "some of " + ", ".join(CONFLICTS)
        require(set(self.keep_apart) <= set(CONFLICTS), "match.keep_apart", self.keep_apart, allowed)
