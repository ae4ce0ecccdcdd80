"""The golden stage of the pipeline."""

from typing import cast

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.base.stage import Catalog, Changes, StageResult
from catint_spark.compute.frames import broadcast_if_few
from catint_spark.compute.patch import Patch
from catint_spark.match.golden.best_values import SALE
from catint_spark.match.golden.records import golden_records
from catint_spark.schema import KEY, PRICE_ALERTS, SORT_KEY

VERSION = 2


def fit(catalog: Catalog) -> StageResult:
    entities = cast(DataFrame, catalog.current("entities"))
    offers = catalog.products.join(entities.select(*KEY, "entity_id", "family_id"), SORT_KEY, "inner")
    records = golden_records(
        _without_alerted_prices(offers, catalog), catalog.current("categories"), catalog.settings.match, catalog.size
    )
    return StageResult({"golden": records}, summary="one record for each product")


def update(catalog: Catalog, changes: Changes) -> StageResult:
    categories = catalog.current("categories")
    categories = None if categories is None else changes.rows_of(categories)
    records = golden_records(
        _without_alerted_prices(changes.fresh, catalog), categories, catalog.settings.match, changes.count
    )
    patch = Patch(records, changes.entity_ids, changes.count)
    return StageResult({"golden": patch}, summary=f"the records of {changes.count:,} offers rebuilt")


def _without_alerted_prices(offers: DataFrame, catalog: Catalog) -> DataFrame:
    """Return the offers, with null prices where a price alert awaits review."""
    if not catalog.price_alerts:
        return offers
    doubted = cast(DataFrame, catalog.current(PRICE_ALERTS)).select(*KEY, F.lit(True).alias("is_doubted"))
    joined = offers.join(broadcast_if_few(doubted, catalog.price_alerts), KEY, "left")
    return joined.withColumns({name: F.when(F.col("is_doubted").isNull(), F.col(name)) for name in ("price", *SALE)})
