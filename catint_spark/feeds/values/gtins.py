"""Barcodes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.compute.arrays import string_bytes
from catint_spark.feeds.values.columns import count_true, where

_WIDTH = 14
_WEIGHTS = np.array([3, 1] * 7)


def _digits(texts: pa.Array) -> pa.Array:
    """Without the wrapping of spreadsheets (`'0123`, `="0123"`, `123.0`), and only the first of a list."""
    wrapped = pc.fill_null(pc.invert(pc.ascii_is_decimal(texts)), False)
    if not count_true(wrapped):
        return texts
    firsts = pc.replace_substring_regex(
        texts.filter(wrapped), r"""^(\D*\d{8,14})["']?\s*[,;|/ ]\s*["']?\d{8}.*""", r"\1"
    )
    return pc.replace_with_mask(
        texts, wrapped, pc.replace_substring_regex(firsts, r"""^[\[='"’`]+|"$|\.0+$|[ -]""", "")
    )


def parse_gtins(texts: pa.Array) -> pa.Array:
    """Each valid code in the shortest of its standard lengths (8, 12, 13 or 14 digits); null for the rest.

    Eleven digits count too, since a spreadsheet drops the zero that most UPCs start with.
    """
    digits = _digits(texts)
    shaped = pc.and_(pc.ascii_is_decimal(digits), pc.is_in(pc.binary_length(digits), pa.array([8, 11, 12, 13, 14])))
    shaped = pc.fill_null(shaped, False)
    padded = pc.ascii_lpad(digits.filter(shaped), _WIDTH, "0")
    matrix = string_bytes(padded).values.reshape(-1, _WIDTH) - ord("0")
    # A spreadsheet that showed 8.71E+12 saves 8710000000000, whose check digit fits one time in ten.
    valid = (matrix @ _WEIGHTS % 10 == 0) & matrix[:, -7:].any(axis=1)
    significant = pc.ascii_ltrim(padded, "0")
    is_short = pc.less_equal(pc.binary_length(significant), 8)
    codes = pc.if_else(is_short, pc.ascii_lpad(significant, 8, "0"), pc.ascii_lpad(significant, 12, "0"))
    return pc.replace_with_mask(pa.nulls(len(texts), pa.string()), shaped, where(pa.array(valid), codes))
