"""The table `golden`: one record for each entity, with the provider of each value."""

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from catint_spark.base.products import is_master, label
from catint_spark.compute.groups import grouped
from catint_spark.compute.platform import partitions_for
from catint_spark.match.golden.best_values import DESCRIBING, OFFER, best_values
from catint_spark.schema import CORRECTION, KEY, MASTER, OFFER_DETAILS, PRODUCT, SORT_KEY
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
        *(PRODUCT.field(name) for name in OFFER_DETAILS),
        ("family_id", pa.string()),
    ]
)


def golden_records(offers: DataFrame, categories: DataFrame | None, settings: MatchSettings, size: int) -> DataFrame:
    """Return a golden record for each entity. `offers` are about `size` products with `entity_id` and `family_id`.

    The master's values come first, then those of `provider_order`, then others by agreement and completeness.
    Texts come only from offers with the condition and pack of the one that gives the price.
    """
    partitions = partitions_for(offers.sparkSession, size)
    known = [label()]
    if categories is not None:
        accepted = F.when(F.col("decision") == "accepted", F.col("category")).alias("accepted_category")
        offers = offers.join(categories.select(*KEY, accepted, "safe_category", "basis"), SORT_KEY, "left")
        known = [F.when(is_master() & (F.col("basis") == CORRECTION), F.col("accepted_category")).otherwise(label())]
        known += [F.col("accepted_category"), F.col("safe_category")]
    rank, ranks = _rank(settings), len(settings.provider_order) + 2
    certainty = F.coalesce(*(F.when(category.isNotNull(), place) for place, category in enumerate(known)), F.lit(0))
    offers = offers.select(
        "entity_id",
        "family_id",
        *KEY,
        *DESCRIBING,
        *OFFER,
        *OFFER_DETAILS,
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
