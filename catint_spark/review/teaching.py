"""Corrections as training labels.

The stages learn from the master alone. So a corrected master product carries its correction, and a
corrected feed product has a stand-in: a copy of it in the master, which only the stage ever sees.
"""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from catint_spark.products import is_master, key_hash
from catint_spark.review.rulings import Rulings
from catint_spark.schema import KEY, MASTER

# One answer for a breadcrumb of 100,000 products must not outweigh the master.
STAND_INS_PER_RULE = 100
_STAND_IN = "\x1f"  # starts no id that a feed can give


def is_stand_in() -> Column:
    return is_master() & F.col("product_id").startswith(_STAND_IN)


def with_labels(products: DataFrame, rulings: Rulings) -> DataFrame:
    ruled = rulings.labels.where(is_master()).select(*KEY, F.col("value").alias("ruled"))
    return products.join(ruled, KEY, "left").withColumn("category", F.coalesce("ruled", "category")).drop("ruled")


def label_stand_ins(products: DataFrame, rulings: Rulings) -> DataFrame:
    place = F.row_number().over(Window.partitionBy("rule").orderBy(key_hash()))
    chosen = rulings.labels.where(~is_master()).withColumn("place", place).where(F.col("place") <= STAND_INS_PER_RULE)
    return _stand_ins(products, chosen.select(*KEY, F.col("value").alias("ruled")), category=F.col("ruled"))


def with_attributes(products: DataFrame, rulings: Rulings) -> DataFrame:
    ruled = F.col("ruled")
    fields = F.map_concat(F.map_filter("fields", lambda name, _: ruled[name].isNull()), ruled)
    joined = products.join(_as_fields(rulings).where(is_master()), KEY, "left")
    return joined.withColumn("fields", F.coalesce(fields, ruled, "fields")).drop("ruled")


def attribute_stand_ins(products: DataFrame, rulings: Rulings) -> DataFrame:
    chosen = _as_fields(rulings).where(~is_master())
    return _stand_ins(products, chosen, category=F.lit(None).cast("string"), fields=F.col("ruled"))


def _as_fields(rulings: Rulings) -> DataFrame:
    entries = F.collect_list(F.struct("attribute", "value"))
    return rulings.attributes.groupBy(*KEY).agg(F.map_from_entries(entries).alias("ruled"))


def _stand_ins(products: DataFrame, chosen: DataFrame, **columns: Column) -> DataFrame:
    own = {
        "provider": F.lit(MASTER),
        "product_id": F.concat_ws(_STAND_IN, F.lit(""), *KEY),
        "source_category": F.col("category"),
    }
    return products.join(chosen, KEY, "inner").withColumns(own | columns).select(*products.columns)
