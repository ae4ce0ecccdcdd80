"""The best value of each column among an entity's offers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.compute.arrays import Ragged, group_offsets
from catint_spark.match.columns import values
from catint_spark.match.records import without_placeholders

DESCRIBING = ("title", "description", "brand", "gtin", "mpn", "image")
OFFER = ("price", "currency", "availability", "url")


def best_values(offers: pa.RecordBatch, offsets: np.ndarray) -> dict[str, pa.Array]:
    """One row for each entity. Offers are sorted by entity and key, and a lower `rank` is a preferred provider."""
    entity, rank = Ragged(np.zeros(offers.num_rows), offsets).rows(), values(offers, "rank")
    texts = {name: without_placeholders(offers[name]) for name in DESCRIBING}
    completeness = np.sum([text.is_valid().to_numpy(zero_copy_only=False) for text in texts.values()], axis=0)
    best = {"entity_id": offers["entity_id"].take(offsets[:-1]), "offer_count": np.diff(offsets)}
    ranks = dict.fromkeys(DESCRIBING, rank) | {"category": values(offers, "category_rank")}
    for name, text in (texts | {"category": offers["category"]}).items():
        rows = _for_each(len(offsets) - 1, *_winners(entity, text, ranks[name], completeness))
        best |= {name: text.take(rows), f"{name}_provider": offers["provider"].take(rows)}
    return best | _best_offer(offers, entity, offsets) | _best_fields(offers, entity, completeness, len(offsets) - 1)


def _codes(texts: pa.Array) -> np.ndarray:
    return texts.dictionary_encode().indices.fill_null(-1).to_numpy().astype(np.int64)


def _firsts(group: np.ndarray, rows: np.ndarray, *preferences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The groups that these rows belong to, and each one's row with the lowest preferences, taken in turn."""
    rows = rows[np.lexsort([key[rows] for key in (*reversed(preferences), group)])]
    rows = rows[group_offsets(group[rows])[:-1]]
    return group[rows], rows


def _winners(
    group: np.ndarray, texts: pa.Array, rank: np.ndarray, completeness: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """By provider, then by how many offers agree, then by how complete the offer is and how long the value."""
    _, value, votes = np.unique(
        group * (len(group) + 1) + _codes(pc.utf8_lower(texts)) + 1, return_inverse=True, return_counts=True
    )
    lengths = pc.binary_length(texts).fill_null(0).to_numpy()
    return _firsts(group, np.flatnonzero(lengths), rank, -votes[value], -completeness, -lengths)


def _for_each(entities: int, found: np.ndarray, rows: np.ndarray) -> pa.Array:
    """A row for every entity, or null."""
    chosen = np.full(entities, -1)
    chosen[found] = rows
    return pa.array(chosen, mask=chosen < 0)


def _best_offer(offers: pa.RecordBatch, entity: np.ndarray, offsets: np.ndarray) -> dict[str, pa.Array]:
    """An offer with a price, from the preferred provider, then in the commonest currency, in stock and cheapest."""
    price, currency = offers["price"].cast(pa.float64()).to_numpy(zero_copy_only=False), _codes(offers["currency"])
    entities, priced = len(offsets) - 1, price > 0
    _, market = np.unique(entity * (len(entity) + 1) + currency + 1, return_inverse=True)
    sold_out = pc.match_substring_regex(offers["availability"], "(?i)out|discontinued").fill_null(False)
    preferences = [
        ~priced,
        values(offers, "rank"),
        -np.bincount(market, priced)[market],
        sold_out.to_numpy(zero_copy_only=False),
        price,
    ]
    found, rows = _firsts(entity, np.flatnonzero(priced | np.isnan(price)), *preferences)
    chosen = _for_each(entities, found, rows)
    in_range = np.flatnonzero(priced & np.isin(market, market[rows]))
    return {
        **{name: offers[name].take(chosen) for name in OFFER},
        "price_provider": offers["provider"].take(chosen),
        "price_product_id": offers["product_id"].take(chosen),
        "min_price": offers["price"].take(_for_each(entities, *_firsts(entity, in_range, price))),
        "max_price": offers["price"].take(_for_each(entities, *_firsts(entity, in_range, -price))),
    }


def _best_fields(
    offers: pa.RecordBatch, entity: np.ndarray, completeness: np.ndarray, entities: int
) -> dict[str, pa.Array]:
    offer = pc.list_parent_indices(offers["field_names"]).to_numpy()
    names, texts = offers["field_names"].flatten(), without_placeholders(offers["field_values"].flatten())
    _, group = np.unique(
        entity[offer] * (len(names) + 1) + pc.rank(names, tiebreaker="dense").to_numpy().astype(np.int64),
        return_inverse=True,
    )
    _, rows = _winners(group, texts, values(offers, "rank")[offer], completeness[offer])
    offsets = Ragged.from_lengths(rows, np.bincount(entity[offer[rows]], minlength=entities)).offsets.astype(np.int32)
    return {
        "fields": pa.MapArray.from_arrays(offsets, names.take(rows), texts.take(rows)),
        "field_providers": pa.MapArray.from_arrays(offsets, names.take(rows), offers["provider"].take(offer[rows])),
    }
