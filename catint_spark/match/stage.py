"""The match stage of the pipeline."""

from catint_spark.compute.models import model_table
from catint_spark.match import nightly
from catint_spark.match.fields import choose_fields
from catint_spark.match.keys import ENTRY
from catint_spark.match.matching import match
from catint_spark.settings import Settings
from catint_spark.stage import Catalog, Changes, StageResult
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
    rarity = matching.candidates.rarity.value
    state = matching.judge.state() | {"levels": rarity.levels, "records": rarity.records}
    tables = {
        "matches": resolved.matches,
        "entities": resolved.entities,
        nightly.MODEL: model_table(catalog.spark, state),
        nightly.INDEX: matching.entries.rows(lambda entries: entries, ENTRY),
    }
    if (additions := catalog.stored(nightly.INDEX_CHANGES)) is not None:
        tables[nightly.INDEX_CHANGES] = additions.limit(0)
    return StageResult(tables, facts, summary)


def update(catalog: Catalog, changes: Changes) -> StageResult:
    return nightly.update(catalog, changes)
