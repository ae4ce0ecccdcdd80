"""The names and shapes that all parts share."""

import pyarrow as pa

KEY = ["provider", "product_id"]
PAIR_KEY = ["left_provider", "left_id", "right_provider", "right_id"]
MASTER = "master"
BRANCH = "branch"  # the basis of a category that was chosen inside the branch which a person named
PATH_SEPARATOR = " > "
SIDES = ("left", "right")
CORRECTION = "correction"  # marks the rows of a stage's table that a person's answer gave
REUSED_IDS = "reused_ids"  # the table of product ids that have come to name another product

PRODUCT = pa.schema(
    [
        ("provider", pa.string()),
        ("product_id", pa.string()),
        ("title", pa.string()),
        ("description", pa.string()),
        ("brand", pa.string()),
        ("category", pa.string()),
        ("price", pa.decimal128(18, 4)),
        ("currency", pa.string()),
        ("gtin", pa.string()),
        ("mpn", pa.string()),
        ("url", pa.string()),
        ("image", pa.string()),
        ("availability", pa.string()),
        ("published", pa.bool_()),
        ("parent_id", pa.string()),
        ("source_category", pa.string()),
        ("language", pa.string()),
        ("categories", pa.list_(pa.string())),
        ("fields", pa.map_(pa.string(), pa.string())),
    ]
)

REJECT = pa.schema(
    [
        ("provider", pa.string()),
        ("product_id", pa.string()),
        ("source", pa.string()),
        ("row", pa.int64()),
        ("reason", pa.string()),
        ("raw", pa.string()),
    ]
)
