"""Products as a DataFrame: what every stage may assume of its input."""

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.frames import spark_schema
from catint_spark.errors import UserError
from catint_spark.schema import KEY, MASTER, PRODUCT
from catint_spark.text.features import is_feature_column

HASHES = ["text_hash", "content_hash"]
_TYPED = {"price": "decimal(18, 4)", "published": "boolean"}

# What changes from night to night while the product stays the same, so that no model needs to look again.
OFFER_COLUMNS = ["price", "currency", "availability", "published", "image"]
_OFFER_FIELDS = r"(^|_)(price|cost|stock|inventory|qty|availability|updated|modified)(_|$)|^quantity$"


def as_products(frame: DataFrame, provider: str = "feed") -> DataFrame:
    """Give a caller's DataFrame the columns of `products`, so that any stage can take it.

    Absent columns are null, `id` stands for `product_id`, and unknown columns go into `fields`.
    """
    if set(PRODUCT.names) <= set(frame.columns):
        return frame
    names = {name.lower(): "`" + name.replace("`", "``") + "`" for name in frame.columns}
    given = {name: F.col(quoted) for name, quoted in names.items()}
    if "product_id" not in given:
        if "id" not in given:
            raise UserError(f"The DataFrame needs an id or product_id column. Found: {', '.join(frame.columns)}.")
        given["product_id"] = given.pop("id")
    given.setdefault("provider", F.lit(provider))
    derived = [name for name in given if is_feature_column(name) or name in HASHES]
    others = [name for name in given if name not in PRODUCT.names and name not in derived]
    if others and "fields" not in given:
        entries = [part for name in others for part in (F.lit(name), given[name].cast("string"))]
        given["fields"] = F.map_filter(F.create_map(*entries), lambda _, value: value.isNotNull())
    for name, kind in _TYPED.items():
        # A plain cast of unreadable text fails on Spark 4 and gives null on 3.5.
        if quoted := names.get(name):
            given[name] = F.expr(f"try_cast({quoted} AS {kind})")
    columns = [given.get(f.name, F.lit(None)).cast(f.dataType).alias(f.name) for f in spark_schema(PRODUCT)]
    return frame.select(*columns, *derived)


def with_hashes(products: DataFrame) -> DataFrame:
    """`text_hash` covers what the models read, and `content_hash` everything."""

    def digest(names: list[str], fields: Column) -> Column:
        # xxhash64 skips nulls, which would hide a value that moves to the next column.
        cells = [F.coalesce(F.col(name).cast("string"), F.lit("")) for name in names]
        return F.xxhash64(*cells, F.sort_array(F.map_entries(fields)))

    described = [name for name in PRODUCT.names if name not in (*KEY, *OFFER_COLUMNS, "fields")]
    text_hash = digest(described, F.map_filter("fields", lambda name, _: ~name.rlike(_OFFER_FIELDS)))
    hashed = products.select(*PRODUCT.names, text_hash.alias("text_hash"))
    return hashed.withColumn("content_hash", digest(["text_hash", *OFFER_COLUMNS], F.col("fields")))


def is_master() -> Column:
    return F.col("provider") == MASTER


def label() -> Column:
    """A master product's category. A feed's category is never a label."""
    return F.when(is_master(), F.col("category"))


def breadcrumb() -> Column:
    """The path that the product's provider gave it."""
    return F.when(is_master(), F.col("source_category")).otherwise(F.col("category"))


def key_hash() -> Column:
    """A 64-bit number for the product, from its key: for samples, folds and ties that ignore partitioning."""
    return F.xxhash64(*KEY)


def product_schema(*fields: tuple[str, pa.DataType]) -> pa.Schema:
    """The schema of a table that holds the product's key and then these columns."""
    return pa.schema([*((name, pa.string()) for name in KEY), *fields])
