"""Settings of the run as a whole."""

from dataclasses import dataclass

import Stemmer

from catint_spark.settings.checks import require


def require_language(key: str, language: str) -> None:
    languages = [*Stemmer.algorithms(), "none"]
    require(language in languages, key, language, "one of " + ", ".join(languages))


@dataclass(frozen=True)
class TextSettings:
    language: str = "english"  # the stemmer; "none" leaves words whole
    vocabulary: tuple[str, ...] = ()  # TOML files with more words for units, packs, colours and the like

    def __post_init__(self) -> None:
        require_language("text.language", self.language)


@dataclass(frozen=True)
class NightlySettings:
    refit_share: float = 0.2  # refit once this share of the products or labels has changed since the last fit
    keep_days: int = 30  # how far back a rollback reaches

    def __post_init__(self) -> None:
        require(0 <= self.refit_share <= 1, "nightly.refit_share", self.refit_share, "between 0 and 1")
        require(self.keep_days >= 7, "nightly.keep_days", self.keep_days, "7 or more")
