"""The match stage of the pipeline."""

from typing import cast

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.frames import union
from catint_spark.compute.models import model_table
from catint_spark.compute.patch import Patch
from catint_spark.match import entity_ids, nightly
from catint_spark.match.fields import choose_fields
from catint_spark.match.keys import ENTRY
from catint_spark.match.links import linked, partners, touching
from catint_spark.match.matching import match
from catint_spark.schema import KEY, PAIR_KEY
from catint_spark.settings import Settings
from catint_spark.stage import NEIGHBOURS_EACH, Catalog, Changes, StageResult

VERSION = 2


def fields(settings: Settings) -> set[str]:
    """Those that the settings name. A fit reports the others that it chose in its fact `fields`."""
    return {*settings.match.fields, *filter(None, [settings.match.domain])}


def check(catalog: Catalog) -> None:
    if catalog.settings.match.fields or catalog.settings.match.domain:
        choose_fields(catalog.products, catalog.settings.match)


def fit(catalog: Catalog) -> StageResult:
    answers = catalog.corrections.pairs if catalog.corrections else None
    matching = match(catalog.products, catalog.settings.match, catalog.settings.text, answers=answers)
    resolved = matching.resolve()
    if answers is None:
        groups, matches, counts = resolved.entities, resolved.matches, resolved.counts()
    else:
        groups, matches = linked(resolved.entities, resolved.matches, answers, catalog.run_id)
        counts = _counts(groups, matches)
    facts = matching.tally | counts | {"fields": matching.judge.classifier.layout.fields}
    summary = f"{catalog.size:,} offers are {facts['entities']:,} products, with {facts['review']:,} pairs to review"
    rarity = matching.candidates.comparison.value.rarity
    state = matching.judge.state() | {"levels": rarity.levels, "records": rarity.records}
    state["placeholders"] = matching.placeholders
    tables = entity_ids.after_fit(catalog, groups) | {
        "matches": matches,
        nightly.MODEL: model_table(catalog.spark, state),
        nightly.INDEX: matching.entries.rows(lambda entries: entries, ENTRY),
    }
    if (additions := catalog.stored(nightly.INDEX_CHANGES)) is not None:
        tables[nightly.INDEX_CHANGES] = additions.limit(0)
    return StageResult(tables, facts, summary)


def update(catalog: Catalog, changes: Changes) -> StageResult:
    answers = catalog.corrections.pairs if catalog.corrections else None
    found, stored = nightly.match_changes(catalog, changes), cast(DataFrame, catalog.stored("matches"))
    concerned = changes.stale if answers is None else changes.stale.union(partners(answers, changes.stale))
    members = entity_ids.stored_members(catalog, changes, concerned, found.entities)
    groups = changes.together(members.join(changes.stale, KEY, "left_anti").unionByName(found.entities))
    matches, facts = found.matches, found.facts
    if answers is None:
        replaced = changes.fetched(touching(stored.select(*PAIR_KEY), changes.nearby(changes.stale)))
    else:
        # The answers may regroup these entities, which decides their stored pairs anew.
        replaced = changes.fetched(
            touching(stored, changes.nearby(groups.select(*KEY).union(changes.stale)))
        ).distinct()
        kept = replaced.join(touching(replaced, changes.stale), PAIR_KEY, "left_anti")
        groups, matches = linked(groups, kept.unionByName(matches), answers, catalog.run_id, changes.together)
        counts = _counts(groups, touching(matches, changes.stale).distinct())
        facts = facts | {name: counts[name] for name in ("accepted", "review")}
    tables = entity_ids.after_update(catalog, changes, groups, members) | found.tables
    tables["matches"] = Patch(matches, replaced.select(*PAIR_KEY), min(NEIGHBOURS_EACH * changes.count, catalog.size))
    summary = f"{facts['accepted']:,} new matches, and {facts['review']:,} pairs to review"
    return StageResult(tables, facts, summary)


def _counts(entities: DataFrame, matches: DataFrame) -> dict[str, int]:
    names = [
        entities.select("entity_id").distinct().select(F.lit("entities").alias("decision")),
        matches.select("decision"),
    ]
    return {"entities": 0, "accepted": 0, "review": 0} | dict(
        map(tuple, union(names).groupBy("decision").count().collect())
    )
