"""Settings of the match stage."""

from dataclasses import dataclass
from typing import Literal

from catint_spark.settings.checks import require_choices


@dataclass(frozen=True)
class MatchSettings:
    method: Literal["auto", "udd", "staged"] = "auto"
    fields: tuple[str, ...] = ()  # none: all that carry evidence

    def __post_init__(self) -> None:
        require_choices("match", self)
