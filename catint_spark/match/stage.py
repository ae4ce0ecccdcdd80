"""The match stage of the pipeline."""

from catint_spark.match.fields import choose_fields
from catint_spark.match.matching import match
from catint_spark.settings import Settings
from catint_spark.stage import Catalog, StageResult
from catint_spark.text.features import Channel


def channels(settings: Settings) -> set[Channel]:
    """None: matching reads quantities and codes, which the shared features would have broken up."""
    return set()


def check(catalog: Catalog) -> None:
    if catalog.settings.match.fields or catalog.settings.match.domain:
        choose_fields(catalog.products, catalog.settings.match)


def fit(catalog: Catalog) -> StageResult:
    matching = match(catalog.products, catalog.settings.match, catalog.settings.text.language)
    resolved = matching.resolve()
    facts = matching.tally | resolved.counts() | {"fields": matching.judge.classifier.layout.fields}
    summary = f"{catalog.size:,} offers are {facts['entities']:,} products, with {facts['review']:,} pairs to review"
    return StageResult({"matches": resolved.matches, "entities": resolved.entities}, facts, summary)
