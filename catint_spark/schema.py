"""The names and shapes that all parts share."""

import pyarrow as pa

KEY = ["provider", "product_id"]
SORT_KEY = KEY[::-1]  # for large joins: Spark sorts by the first column's first bytes, which providers share
PAIR_KEY = ["left_provider", "left_id", "right_provider", "right_id"]
MASTER = "master"
BRANCH = "branch"  # the basis of a category that was chosen inside the branch which a person named
PATH_SEPARATOR = " > "
CONDITIONS = ("new", "refurbished", "used")  # best first
SIDES = ("left", "right")
CORRECTION = "correction"  # marks the rows of a stage's table that a person's answer gave
FAMILY_PREFIX = "f"  # of family ids, so that none is also an entity id
REUSED_IDS = "reused_ids"  # the table of product ids that have come to name another product
PRICES, PRICE_ALERTS = "prices", "price_alerts"  # the log of price changes, and the prices that wait for a person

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
        ("condition", pa.string()),  # new, used or refurbished
        ("regular_price", pa.decimal128(18, 4)),
        ("sale_price", pa.decimal128(18, 4)),  # only while the sale is on, and then it is the `price`
        ("images", pa.list_(pa.string())),  # besides `image`
        ("pack", pa.int32()),
        ("quantity", pa.decimal128(18, 6)),  # the whole offer's, in `unit`
        ("unit", pa.string()),  # kg, l or piece
        ("unit_price", pa.decimal128(18, 4)),
        ("listing", pa.map_(pa.string(), pa.string())),  # a shop's own cells, as its importer must get them back
    ]
)
AMOUNT = ["pack", "quantity", "unit", "unit_price"]
OFFER_DETAILS = ["condition", "regular_price", "sale_price", "images", *AMOUNT]  # warehouses have these from format 3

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
