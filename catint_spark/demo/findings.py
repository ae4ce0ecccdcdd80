"""A few rows of each result, as lines for the terminal."""

from collections.abc import Callable, Iterator

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.schema import KEY

Tables = Callable[[str], DataFrame]
EXAMPLES = 3


def _some(rows: DataFrame, *order: str) -> DataFrame:
    return rows.orderBy(F.xxhash64(*order)).limit(EXAMPLES)


def findings(table: Tables) -> Iterator[str]:
    titles = table("products").select(*KEY, "title", "price")

    yield "\nCategories"
    for row in _some(table("categories").join(titles, KEY, "inner"), *KEY).collect():
        yield f"  {row.title}\n      -> {row.category} ({row.confidence:.0%}, {row.decision})"

    yield "\nOne product, several offers"
    offers = F.sort_array(F.collect_list(F.struct("provider", "price", "title"))).alias("offers")
    entities = table("entities").join(titles, KEY, "inner").groupBy("entity_id").agg(offers)
    for offer in entities.orderBy(F.size("offers").desc(), "entity_id").limit(1).collect()[0].offers:
        yield f"  {offer.provider:9} {offer.price:7.2f}  {offer.title}"

    yield "\nProposed changes to the taxonomy"
    for row in table("proposals").orderBy(F.desc("kind"), F.desc("score"), "name").limit(8).collect():
        yield f"  {row.kind:12}  {row.category or '(top level)'} -> {row['name']} ({row['size']:,})"
