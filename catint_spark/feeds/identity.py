"""What makes a product the one it is, apart from its id."""

import hashlib
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

IDENTIFYING = ("title", "brand", "gtin", "mpn", "options")


def identities(columns: Iterable[pa.Array]) -> pa.Array:
    """The columns' values as one text a row, in lower case."""
    return pc.utf8_lower(pc.binary_join_element_wise(*columns, "\x1f", null_handling="replace"))


def digests(texts: pa.Array, size: int) -> pa.Array:
    """A stable digest of `size` bytes, in hexadecimal. Ids are made of it, so it can never change."""
    cells = texts.cast(pa.binary()).to_pylist()
    return pa.array([hashlib.blake2b(cell, digest_size=size).hexdigest() for cell in cells], pa.string())
