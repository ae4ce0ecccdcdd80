"""Rows that share an id: the same product becomes one, and different products get ids of their own."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.compute.arrays import Ragged, group_offsets
from catint_spark.feeds.identity import IDENTIFYING, digests, identities
from catint_spark.feeds.outcomes import CLEANED, Flaw, Outcome
from catint_spark.schema import PRODUCT

_FILLED_FROM_REPEATS = [name for name in PRODUCT.names if name not in ("categories", "fields")]


def _ranks(values: pa.Array) -> np.ndarray:
    return pc.rank(values, sort_keys="ascending", tiebreaker="dense").to_numpy().astype(np.int64)


def _has(batch: pa.RecordBatch, flaw: Flaw) -> np.ndarray:
    return batch["flaws"].to_numpy() & flaw.value > 0


def _particulars(batch: pa.RecordBatch) -> list[np.ndarray]:
    """What must also agree where we made the id: two sizes of a tea may differ in nothing but their price."""
    links = pc.replace_substring_regex(batch["url"], r"[?&]utm_.*", "")
    return [_ranks(column) * _has(batch, Flaw.NO_ID) for column in (links, batch["title"], batch["price"])]


def _own_ids(batch: pa.RecordBatch, identity: pa.Array, places: np.ndarray) -> pa.Array:
    """`places` numbers the products under each id from 0. All but the first get a suffix."""
    renamed = pa.array(places > 0)
    numbers = pa.array(places + 1).cast(pa.string()).filter(renamed)
    suffixes = pc.if_else(_has(batch, Flaw.NO_ID)[places > 0], numbers, digests(identity.filter(renamed), 4))
    suffixed = pc.binary_join_element_wise(batch["product_id"].filter(renamed), suffixes, "~")
    return pc.replace_with_mask(batch["product_id"], renamed, suffixed)


def _first_filled(column: pa.Array, starts: np.ndarray, product: np.ndarray) -> pa.Array:
    """For each row, the first value among the rows of its product."""
    places = np.where(column.is_valid().to_numpy(zero_copy_only=False), np.arange(len(column)), len(column))
    firsts = np.minimum.reduceat(places, starts)[product]
    return column.take(pa.array(firsts, mask=firsts == len(column)))


def _all_paths(categories: pa.Array, starts: np.ndarray, product: np.ndarray) -> pa.Array:
    """Each product's distinct paths, on its first row."""
    paths = categories.flatten()
    owners = starts[product[pc.list_parent_indices(categories).to_numpy()]]
    _, firsts = np.unique(owners * (len(paths) + 1) + _ranks(paths), return_index=True)
    kept = np.sort(firsts)
    return Ragged.from_lengths(kept, np.bincount(owners[kept], minlength=len(categories))).to_list(paths.take(kept))


def fold_repeats(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Takes product rows of CLEANED, with all the rows of each key among them, and returns as many."""
    identity = identities(batch[name] for name in IDENTIFYING)
    keys = [_ranks(batch["provider"]), _ranks(batch["product_id"]), _ranks(identity), *_particulars(batch)]
    rows = pc.fill_null(batch["row"], 0).to_numpy()
    # A table's rows have no numbers, so there the content decides which comes first.
    ties = [_ranks(batch[name]) for name in ("description", "price", "category")]
    order = np.lexsort([*ties, rows, batch["feed"].to_numpy(), *reversed(keys)])
    batch, identity, keys = batch.take(order), identity.take(order), [key[order] for key in keys]

    offsets, key_offsets = group_offsets(*keys), group_offsets(*keys[:2])
    starts, product = offsets[:-1], np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    is_first = np.arange(len(order)) == starts[product]
    columns = dict(zip(CLEANED.names, batch.columns, strict=True))
    columns |= {name: _first_filled(batch[name], starts, product) for name in _FILLED_FROM_REPEATS}
    columns["categories"] = _all_paths(batch["categories"], starts, product)
    columns["outcome"] = pa.array(np.where(is_first, Outcome.PRODUCT, Outcome.MERGED).astype(np.int8))

    # The product that sorts first keeps the id, whatever the order of the rows.
    places = (product - np.repeat(product[key_offsets[:-1]], np.diff(key_offsets))) * is_first
    columns["product_id"] = _own_ids(batch, identity, places)

    other_price = pc.fill_null(pc.not_equal(batch["price"], columns["price"]), False).to_numpy(zero_copy_only=False)
    flaws = (
        batch["flaws"].to_numpy() * is_first
        | (places > 0) * Flaw.SHARED_ID.value
        | other_price * Flaw.OTHER_PRICE.value
    )
    columns["flaws"] = pa.array(flaws.astype(np.int8))
    return pa.RecordBatch.from_arrays([columns[name] for name in CLEANED.names], schema=CLEANED)
