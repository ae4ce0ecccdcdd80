"""The table `golden`: one record for each entity, with the provider of each value."""

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.groups import grouped
from catint_spark.compute.platform import partitions_for
from catint_spark.match.best import DESCRIBING, OFFER, best_values
from catint_spark.products import label
from catint_spark.schema import KEY, MASTER, PRODUCT
from catint_spark.settings.match import MatchSettings

GOLDEN = pa.schema(
    [
        ("entity_id", pa.string()),
        *((name + suffix, pa.string()) for name in (*DESCRIBING, "category") for suffix in ("", "_provider")),
        *(PRODUCT.field(name) for name in OFFER),
        ("price_provider", pa.string()),
        ("price_product_id", pa.string()),
        ("min_price", PRODUCT.field("price").type),
        ("max_price", PRODUCT.field("price").type),
        ("offer_count", pa.int64()),
        PRODUCT.field("fields"),
        PRODUCT.field("fields").with_name("field_providers"),
    ]
)


def golden_records(
    products: DataFrame, entities: DataFrame, categories: DataFrame | None, settings: MatchSettings
) -> DataFrame:
    """The master's values first, then those of `provider_order`, then by agreement and completeness."""
    partitions = partitions_for(products.sparkSession, entities.count())
    offers = products.join(entities.select(*KEY, "entity_id"), KEY, "inner")
    known = [label()]
    if categories is not None:
        accepted = F.when(F.col("decision") == "accepted", F.col("category")).alias("accepted_category")
        offers = offers.join(categories.select(*KEY, accepted, "safe_category"), KEY, "left")
        known += [F.col("accepted_category"), F.col("safe_category")]
    rank, ranks = _rank(settings), len(settings.provider_order) + 2
    certainty = F.coalesce(*(F.when(category.isNotNull(), place) for place, category in enumerate(known)), F.lit(0))
    offers = offers.select(
        "entity_id",
        *KEY,
        *DESCRIBING,
        *OFFER,
        rank.alias("rank"),
        F.coalesce(*known).alias("category"),
        (certainty * ranks + rank).alias("category_rank"),
        F.map_keys("fields").alias("field_names"),
        F.map_values("fields").alias("field_values"),
    )
    return grouped(offers, ["entity_id"], partitions, KEY).rows(lambda groups: best_values(*groups), GOLDEN)


def _rank(settings: MatchSettings) -> Column:
    preferred = [MASTER, *settings.provider_order]
    places = [F.when(F.col("provider") == provider, place) for place, provider in enumerate(preferred)]
    return F.coalesce(*places, F.lit(len(preferred)))
