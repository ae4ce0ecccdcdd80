"""What becomes of a row, and the flaws that a product can load with."""

from enum import IntEnum, IntFlag

import pyarrow as pa

from catint_spark.schema import PRODUCT


class Outcome(IntEnum):
    PRODUCT = 0
    REJECTED = 1
    SKIPPED = 2
    MERGED = 3


class Flaw(IntFlag):
    PRICE = 1
    AMBIGUOUS_PRICE = 2
    GTIN = 4
    NO_ID = 8
    SHARED_ID = 16
    OTHER_PRICE = 32
    ENCODING = 64
    SALE_DATES = 128


PHRASES = {
    Flaw.PRICE: "unreadable prices",
    Flaw.AMBIGUOUS_PRICE: "prices with an unclear decimal mark",
    Flaw.SALE_DATES: "sales with unclear dates",
    Flaw.GTIN: "invalid GTINs",
    Flaw.NO_ID: "rows without an id",
    Flaw.SHARED_ID: "different products under one id",
    Flaw.OTHER_PRICE: "repeats with another price",
    Flaw.ENCODING: "titles with unreadable characters",
}

# One row for each row read.
CLEANED = pa.schema(
    [
        *PRODUCT,
        ("deleted", pa.bool_()),
        ("feed", pa.int32()),  # its place among the sources
        ("row", pa.int64()),
        ("outcome", pa.int8()),
        ("flaws", pa.int16()),
        ("partial", pa.bool_()),  # the row is a change to a product
        ("options", pa.string()),
        # Only rejected rows have these:
        ("source", pa.string()),
        ("reason", pa.string()),
        ("raw", pa.string()),
    ]
)
