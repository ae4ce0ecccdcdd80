"""The offers that may get out, and the golden records that are made of them alone."""

import re

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from catint_spark.export.cells import amount, filled, is_address, place_among, unguarded
from catint_spark.export.problems import LEFT_OUT, Rule, broken_rules, listed
from catint_spark.match.golden.records import golden_records
from catint_spark.schema import KEY, MASTER
from catint_spark.settings.export import PLACEHOLDER
from catint_spark.warehouse.results import Results

_ALERTS = "price_alerts"


def own_provider(results: Results) -> str | None:
    """The provider that is the user's own shop."""
    if chosen := results.settings.export.shop:
        results.require_provider(chosen)
        return chosen
    if MASTER in results.providers:
        return MASTER
    return next(iter(results.providers)) if len(results.providers) == 1 else None


def is_among(provider: str | None) -> Column:
    return F.col("provider").eqNullSafe(F.lit(provider))


def all_offers(results: Results) -> DataFrame:
    """`Results.offers` with `family_id`, `sku`, a link from the template, and `is_held` and `is_shown`."""
    offers = _marked(results, results.offers())
    if "family_id" not in offers.columns:
        offers = offers.join(results.by_product("entities", family_id="string"), KEY, "left")
    fields = F.col("own_fields")
    sku = F.coalesce(unguarded(F.col("listing")["sku"]), fields["sku"], fields["variant_sku"], "product_id")
    return offers.withColumn("sku", sku).withColumn("url", _link(results))


def shown_offers(results: Results) -> DataFrame:
    return all_offers(results).where("is_shown")


def held_offers(results: Results) -> DataFrame | None:
    """The published offers whose price jump nobody has confirmed, or None if there are none."""
    alerts = results.table(_ALERTS)
    if alerts is None or alerts.isEmpty():
        return None
    return all_offers(results).where(F.col("is_held") & _is_published())


def held_problems(held: DataFrame | None) -> DataFrame | None:
    rule = Rule(LEFT_OUT, "price", "its price jumped, and awaits review", F.lit(True), amount(F.col("price")))
    return None if held is None else listed(held, broken_rules([rule]))


def records_by_offer(results: Results) -> DataFrame:
    """Each shown offer, as columns `offer_NAME`, beside its entity's golden record.

    `is_source` marks the one offer whose ids stand for the entity. It doesn't depend on the prices, since a shop
    would take a new SKU for a new product. `url`, `availability`, `stock` and `availability_date` are those of the
    offer that gave the price.
    """
    preferred = [own_provider(results) or MASTER, MASTER, *results.settings.match.provider_order]
    rank = place_among(preferred, F.col("provider"))
    offers = shown_offers(results).withColumn("rank", rank)
    offers = offers.toDF(*(name if name == "entity_id" else f"offer_{name}" for name in offers.columns))
    rows = _records(results).join(offers, "entity_id", "inner")
    provider, product_id = F.col("offer_provider"), F.col("offer_product_id")
    # With one order for all columns, Spark passes over these wide rows once.
    ordered = Window.partitionBy("entity_id").orderBy(~is_like_record(), "offer_rank", provider, product_id)
    entity = ordered.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    gave_price = (provider == F.col("price_provider")) & (product_id == F.col("price_product_id"))

    def of_seller(cell: Column) -> Column:
        priced = F.max(F.when(gave_price, cell)).over(entity)
        return F.when(F.col("price_provider").isNull(), F.first(cell).over(entity)).otherwise(priced)

    selling = {name: F.col(f"offer_{name}") for name in ("url", "availability")}
    selling |= {name: F.col("offer_own_fields")[name] for name in ("stock", "availability_date")}
    is_source = F.row_number().over(ordered) == 1
    return rows.withColumns({"is_source": is_source} | {name: of_seller(cell) for name, cell in selling.items()})


def is_like_record() -> Column:
    """Whether a row of `records_by_offer` has an offer of the record's own condition and pack."""
    assumed = {"condition": F.lit("new"), "pack": F.lit(1)}
    condition, pack = (F.coalesce(name, value) == F.coalesce(f"offer_{name}", value) for name, value in assumed.items())
    return condition & pack


def _is_published() -> Column:
    return F.coalesce("published", F.lit(True))


def _marked(results: Results, products: DataFrame) -> DataFrame:
    held = results.by_product(_ALERTS).distinct().withColumn("is_held", F.lit(True))
    marked = products.join(held, KEY, "left").fillna(False, "is_held")
    return marked.withColumn("is_shown", _is_published() & ~F.col("is_held"))


def _link(results: Results) -> Column:
    """An offer's own link if it is a whole address, else its provider's template, filled in."""
    parent = F.coalesce("parent_id", "product_id")
    parts = {
        "id": F.col("product_id"),
        "parent_id": parent,
        "handle": F.coalesce(F.col("own_fields")["handle"], parent),
    }

    def part(name: str) -> Column:
        return F.replace(F.url_encode(filled(parts.get(name, F.col(name)))), F.lit("+"), F.lit("%20"))

    def link(template: str) -> Column:
        pieces = enumerate(re.split(PLACEHOLDER, template))
        return F.concat(*(part(piece) if place % 2 else F.lit(piece) for place, piece in pieces))

    providers = results.settings.providers.items()
    made = [F.when(is_among(name), link(provider.link)) for name, provider in providers if provider.link]
    return F.coalesce(F.when(is_address(F.col("url")), F.col("url")), *made, "url")


def _records(results: Results) -> DataFrame:
    """`golden`, with the entities that have a hidden offer made again from their other offers."""
    golden, entities = results.require("golden"), results.require("entities")
    products = _marked(results, results.require("products"))
    hidden = products.where(~F.col("is_shown"))
    if hidden.isEmpty():
        return golden
    touched = entities.join(hidden, KEY, "left_semi").select("entity_id")
    members = entities.join(touched, "entity_id", "left_semi")
    offers = products.where("is_shown").join(members.select(*KEY, "entity_id", "family_id"), KEY, "inner")
    again = golden_records(offers, None, results.settings.match, sum(results.providers.values()))
    again = again.drop("category").join(golden.select("entity_id", "category"), "entity_id", "inner")
    return golden.join(touched, "entity_id", "left_anti").unionByName(again.select(*golden.columns))
