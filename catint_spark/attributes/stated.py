"""Attributes that a product states outright, read by the matcher's extraction."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.attributes.spelling import speller
from catint_spark.compute.arrays import group_offsets
from catint_spark.feeds.values.columns import map_distinct, where
from catint_spark.text.specs import find_specs
from catint_spark.text.words import Tokens, words_of

# Each kind, with the columns that give it. A column called quantity holds the stock.
STATED = {
    "colour": ("colour", "color", "farbe", "couleur"),
    "size": ("size", "größe", "taille", "talla"),
    "quantity": ("net_weight", "net_volume"),
    "pack": ("pack", "multipack", "pack_count"),
    "capacity": ("capacity",),
}
OPENING = 200  # characters of a description; further on it speaks of parts, care and other products


class Found(NamedTuple):
    """A value, or null, for each product of a batch, and where these values come from."""

    source: str
    values: pa.Array
    confidence: np.ndarray


def kind_of(field: str) -> str | None:
    """The stated attribute that a column is another name for."""
    return next((kind for kind, fields in STATED.items() if field in (kind, *fields)), None)


def _first(found: Tokens) -> tuple[pa.Array, np.ndarray]:
    """Each text's first value, and one over the number of different values that it states."""
    ids = found.ids
    pairs = np.sort(ids.rows() * len(found.vocabulary) + ids.values)
    different = np.bincount(ids.rows()[group_offsets(pairs)[:-1]], minlength=len(ids))
    at = pa.array(ids.offsets[:-1], mask=different == 0)
    return found.vocabulary.take(pa.array(ids.values).take(at)), 1 / np.maximum(different, 1)


def in_text(titles: Tokens, descriptions: pa.Array) -> dict[str, list[Found]]:
    """What the titles state, and then what the descriptions open with and don't contradict."""
    found = {kind: [Found("title", *_first(values))] for kind, values in find_specs(titles).values.items()}
    if descriptions.null_count < len(descriptions):
        openings = pc.utf8_slice_codeunits(descriptions, 0, OPENING)
        # A word that is cut short could read as another: "500 g|rains".
        is_cut = pc.greater(pc.binary_length(descriptions), pc.binary_length(openings))
        openings = pc.if_else(
            is_cut, pc.list_element(pc.split_pattern(openings, " ", max_splits=1, reverse=True), 0), openings
        )
        for kind, values in find_specs(words_of(openings)).values.items():
            if kind != "size":  # in a sentence, "large" is seldom the product's size
                first, confidence = _first(values)
                found[kind].append(Found("description", where(pa.array(confidence == 1), first), confidence))
    return found


def canonical(kind: str, cells: pa.Array) -> pa.Array:
    """A column's cells as extraction spells them, where a cell is one value and nothing else: `Gray` is `grey`."""
    encoded = map_distinct(speller([]), cells).dictionary_encode()
    if not len(encoded.dictionary):
        return pa.nulls(len(cells), pa.string())
    words = words_of(encoded.dictionary)
    specs = find_specs(words)
    stated = sum(values.ids.lengths for values in specs.values.values())
    read = where(pa.array((stated == 1) & (specs.rest.ids.lengths == 0)), _first(specs.values[kind])[0])
    written = pc.utf8_lower(encoded.dictionary) if kind == "colour" else encoded.dictionary
    return pc.coalesce(read, written).take(encoded.indices)
