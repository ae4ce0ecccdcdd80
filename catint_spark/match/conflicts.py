"""What keeps similar offers apart: a stated colour, size, quantity, pack or capacity, or being an accessory.

The values that a record states are a 64-bit mask for each kind, so that a check is two operations.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.compute.arrays import Ragged
from catint_spark.settings.match import CONFLICTS
from catint_spark.text.hashing import hash_strings, mix
from catint_spark.text.quantities import BASE_UNITS, UNITS
from catint_spark.text.specs import Specs
from catint_spark.text.words import Tokens

PACK, ACCESSORY = CONFLICTS.index("pack"), CONFLICTS.index("accessory")
ACCESSORIES = ["case", "cover", "sleeve", "skin", "pouch", "protector", "charger", "strap", "holder", "mount", "refill"]
_INCLUDING = ["with", "w", "incl", "including", "includes", "and", "plus"]
_BITS_PER_VALUE = 4


def amounts_of(values: pa.Array) -> tuple[np.ndarray, list[str]]:
    """The way back from quantities and capacities to numbers: each one's amount, and its base unit."""
    parts = [value.split() for value in values.to_pylist()]
    units = [UNITS.get(unit.lower(), (0, 0.001)) for _, unit in parts]
    amounts = [float(number) * factor for (number, _), (_, factor) in zip(parts, units, strict=True)]
    return np.array(amounts), [BASE_UNITS[dimension] for dimension, _ in units]


def spec_masks(specs: Specs) -> np.ndarray:
    """(records, CONFLICTS)"""
    values = specs.values
    amounts, units = amounts_of(values["quantity"].vocabulary)
    is_volume = np.array(units, str) == "ml"
    hashes = {kind: _bits(hash_strings(values[kind].vocabulary)) for kind in ("colour", "size", "pack")}
    masks = [
        _union(values["colour"].ids, hashes["colour"]),
        _union(values["size"].ids, hashes["size"]),
        _union(values["quantity"].ids, _bits(rounded(amounts)) * is_volume),
        _union(values["quantity"].ids, _bits(rounded(amounts)) * ~is_volume),
        _union(values["capacity"].ids, _bits(rounded(amounts_of(values["capacity"].vocabulary)[0]))),
        _union(values["pack"].ids, hashes["pack"]),
        _is_accessory(specs.rest).astype(np.uint64),
    ]
    return np.stack(masks, axis=1)


def rounded(amounts: np.ndarray) -> np.ndarray:
    """A number that is equal for amounts which agree in two digits, as 16 oz and 454 g do."""
    exponents = np.floor(np.log10(amounts * 1.0005))
    return (exponents * 100 + (np.rint(amounts / 10 ** (exponents - 2)) + 5) // 10).astype(np.int64)


def disagree(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each side states a value that the other lacks. A side that says less is no contradiction."""
    return (left & ~right != 0) & (right & ~left != 0)


def kinds_in_conflict(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """From two (pairs, CONFLICTS) masks, a bit for each kind in which they disagree."""
    return np.packbits(disagree(left, right), axis=1, bitorder="little")[:, 0]


def kinds_on_one_side(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A bit for a pack or an accessory that only one side states. Silence there mostly means that it is neither."""
    single = _bits(hash_strings(pa.array(["1"])))[0]
    left_only, right_only = (
        (one != 0) & (one != single) & (other == 0) for one, other in [(left, right), (right, left)]
    )
    return np.packbits(left_only | right_only, axis=1, bitorder="little")[:, 0] & (1 << PACK | 1 << ACCESSORY)


def _bits(hashes: np.ndarray) -> np.ndarray:
    """One bit in each quarter of the mask, so that of two different values neither hides within the other."""
    quarters = np.arange(_BITS_PER_VALUE, dtype=np.uint64) * np.uint64(16)
    places = (mix(hashes)[:, None] >> quarters & np.uint64(15)) + quarters
    return np.bitwise_or.reduce(np.uint64(1) << places, axis=1)


def _union(ids: Ragged, bits: np.ndarray) -> np.ndarray:
    masks = np.zeros(len(ids), np.uint64)
    np.bitwise_or.at(masks, ids.rows(), bits[ids.values])
    return masks


def _is_accessory(words: Tokens) -> np.ndarray:
    """The title names an accessory, and not as something that comes with the product."""

    def first(wanted: list[str]) -> np.ndarray:
        among = pc.is_in(words.vocabulary, pa.array(wanted, words.vocabulary.type)).to_numpy(zero_copy_only=False)
        found = words.ids.with_values(np.arange(len(words.ids.values))).filter(among[words.ids.values])
        return np.where(found.lengths > 0, np.append(found.values, 0)[found.offsets[:-1]], np.inf)

    return first(ACCESSORIES + [word + "s" for word in ACCESSORIES]) < first(_INCLUDING)
