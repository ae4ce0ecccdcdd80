"""The catalog in the attributes of Google Merchant Center, and as its RSS feed."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

REQUIRED = ["title", "description", "link", "image_link", "availability", "price"]
AVAILABILITIES = ["in_stock", "out_of_stock", "preorder", "backorder"]
TITLE_LENGTH, DESCRIPTION_LENGTH = 150, 5000
# Google's name for each attribute or listed field that it knows.
_OPTIONAL = {
    "color": ("color", "colour"),
    **{name: (name,) for name in ("size", "material", "pattern", "gender", "age_group", "condition")},
    "google_product_category": ("google_product_category",),
}

HEAD = (
    '<?xml version="1.0" encoding="UTF-8"?>\n<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0">\n'
    "<channel>\n<title>Catalog</title>\n<description>The integrated catalog</description>\n"
)
TAIL = "</channel>\n</rss>\n"


def merchant_items(catalog: DataFrame) -> DataFrame:
    has_currency = F.col("currency").rlike("^[A-Z]{3}$")
    price = F.concat(F.col("price").cast("decimal(18,2)").cast("string"), F.lit(" "), F.col("currency"))
    present = {name: [own for own in ours if own in catalog.columns] for name, ours in _OPTIONAL.items()}
    return catalog.select(
        F.col("entity_id").alias("id"),
        F.substring("title", 1, TITLE_LENGTH).alias("title"),
        F.substring("description", 1, DESCRIPTION_LENGTH).alias("description"),
        F.col("url").alias("link"),
        F.col("image").alias("image_link"),
        F.when(F.col("availability").isin(AVAILABILITIES), F.col("availability")).alias("availability"),
        F.when(has_currency, price).alias("price"),
        "brand",
        "gtin",
        "mpn",
        F.col("category").alias("product_type"),
        *(F.coalesce(*ours).alias(name) for name, ours in present.items() if ours),
    )


def gaps(items: DataFrame) -> tuple[int, dict[str, int]]:
    """How many items lack a required field, and how many lack each."""
    lacking = [F.col(name).isNull() for name in REQUIRED]
    incomplete, *each = items.agg(F.count_if(F.greatest(*lacking)), *map(F.count_if, lacking)).collect()[0]
    return incomplete, {name: count for name, count in zip(REQUIRED, each, strict=True) if count}


def item_line(items: DataFrame) -> Column:
    """An element is left out where its value is null."""
    elements = (F.concat(F.lit(f"<g:{name}>"), _as_xml(F.col(name)), F.lit(f"</g:{name}>")) for name in items.columns)
    return F.concat_ws("", F.lit("<item>"), *elements, F.lit("</item>"))


def _as_xml(text: Column) -> Column:
    forbidden = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    for pattern, replacement in [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), (forbidden, "")]:
        text = F.regexp_replace(text, pattern, replacement)
    return text
