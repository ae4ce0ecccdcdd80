"""Signs that a feed is damaged or misnamed, judged against the stored catalog."""

from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from catint_spark.errors import UserError
from catint_spark.source import FeedReport

VANISHED_SHARE = 0.3
VANISHED_FROM = 20  # products; a smaller feed may change at will
EMPTIED_SHARE = 0.7  # of the products that are in both nights' feeds
MOVED_SHARE = 0.5  # of those that have a price in both
MOVED_FACTOR = 8  # a slipped decimal mark moves a price tenfold, give or take the night's real change
FEWEST_CASES = 5
WATCHED = ["title", "description", "brand", "category", "price", "currency", "gtin", "mpn", "url", "image"]


def watched_columns(learned: Sequence[str]) -> dict[str, Column]:
    return {name: F.col(name) for name in WATCHED} | {name: F.col("fields")[name] for name in learned}


def filled(columns: Mapping[str, Column]) -> Column:
    """One character for each watched column, so that the comparison need not shuffle the values."""
    return F.concat(*(F.when(column.isNull(), "0").otherwise("1") for column in columns.values()))


def damage_measures(columns: Mapping[str, Column]) -> list[Column]:
    """Aggregates of a provider's rows in the comparison of two nights."""
    old, new = F.col("old.price"), F.col("new.price")
    moved = (new >= old * MOVED_FACTOR) | (new * MOVED_FACTOR <= old)
    emptied = [
        F.col("old.filled").substr(at + 1, 1) > F.col("new.filled").substr(at + 1, 1) for at in range(len(columns))
    ]
    return [
        F.count_if(F.col("old").isNotNull() & F.col("new").isNotNull()).alias("kept"),
        F.count_if((old > 0) & new.isNotNull()).alias("priced"),
        F.count_if((old > 0) & moved).alias("moved"),
        F.array(*map(F.count_if, emptied)).alias("emptied"),
    ]


def damage(measures: Mapping[str, Any], stored: int, columns: Sequence[str]) -> str | None:
    """Why a provider's feed looks damaged, if it does."""
    if stored >= VANISHED_FROM and measures["retired"] > VANISHED_SHARE * stored:
        return f"{measures['retired']:,} of its {stored:,} ids have vanished"
    for column, emptied in zip(columns, measures["emptied"], strict=True):
        if emptied >= max(FEWEST_CASES, EMPTIED_SHARE * measures["kept"]):
            return f"{column} has become empty for {emptied:,} of {measures['kept']:,} products"
    if measures["moved"] >= max(FEWEST_CASES, MOVED_SHARE * measures["priced"]):
        return f"{measures['moved']:,} of {measures['priced']:,} prices have moved tenfold"
    return None


def refuse_renamed(incoming: DataFrame, stored: DataFrame, newcomers: Mapping[str, FeedReport]) -> None:
    """A dated file name would otherwise add the same provider again each night."""
    arrivals = incoming.where(F.col("provider").isin(list(newcomers))).select("provider", "product_id", "title")
    known = stored.select(F.col("provider").alias("known"), "product_id", "title")
    repeats = arrivals.join(known, ["product_id", "title"], "inner").groupBy("provider", "known").count()
    for provider, known_name, count in repeats.orderBy(F.desc("count"), "known").collect():
        if count > newcomers[provider].providers[provider] / 2:
            path = newcomers[provider].source.label
            flag = f"--master {path}" if known_name == "master" else f"--feed {known_name}={path}"
            raise UserError(
                f"{path} would be a new provider, {provider}, but {count:,} of its ids and titles are those of "
                f"{known_name}. Write {flag}, or --feed {provider}={path} if it really is another provider."
            )
