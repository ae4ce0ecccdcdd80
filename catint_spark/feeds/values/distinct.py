"""Plain Python on a column, at the price of its distinct values."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# Two letters in a row, roughly. Unicode's class of letters would take longer to compile than a small feed to read.
WORD = r"[A-Za-z\x{c0}-\x{1fff}]{2}|[\x{3040}-\x{d7ff}]"


def map_distinct(function: Callable[[str], Any], texts: pa.Array, kind: pa.DataType | None = None) -> pa.Array:
    encoded = texts.dictionary_encode()
    results = [function(text) for text in encoded.dictionary.to_pylist()]
    return pa.array(results, kind or pa.string()).take(encoded.indices)


def matches(texts: pa.Array, pattern: str) -> pa.BooleanArray:
    """Never null."""
    return pc.fill_null(pc.match_substring_regex(texts, pattern), False)


def where(keep: pa.Array, values: pa.Array) -> pa.Array:
    """The values, with nulls where `keep` is not true."""
    return pc.if_else(keep, values, pa.scalar(None, values.type))
