"""Shopify's and WooCommerce's exports, whose variants lean on a parent row, as self-contained rows."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.feeds.headers import field_name, meaning
from catint_spark.feeds.limits import MAX_WHOLE_BYTES, MIB, FeedError
from catint_spark.feeds.rows import PART_ROWS, SKIP, Rows, any_filled, joined
from catint_spark.feeds.values.columns import join_filled, map_distinct, matches, where

Columns = dict[str, pa.Array]

OPTIONS = "#options"  # a variant's option values, which tell it from its siblings
_SHOPIFY_OWN = re.compile(r"variant_|option\d_value|sku$|barcode$|price|compare_at|cost_per|inventory|weight|image_p")
_WOO_INHERITED = re.compile(
    r"name$|(short_)?description$|categories$|tags$|brands?$|images$|weight_|length_|width_|height_"
)


def _inherit(columns: Columns, names: Iterable[str], parents: pa.Array) -> None:
    """Fill each row's empty cells from the row that `parents` names."""
    for name in names:
        columns[name] = pc.coalesce(columns[name], columns[name].take(parents))


def _spread_options(columns: Columns, pairs: list[tuple[str, str]]) -> None:
    """Turn pairs of columns like (`Option1 Name`, `Option1 Value`) into a column for each name."""
    for name_column, value_column in pairs:
        names, values = columns.pop(name_column, None), columns.pop(value_column)
        names = pa.nulls(len(values), pa.string()) if names is None else map_distinct(field_name, names)
        names = pc.fill_null(names, value_column)
        for name in names.filter(values.is_valid()).unique().to_pylist():
            found = meaning(name)
            # An option called Title or Type must not pass for the product's own.
            target = f"option_{name}" if not name or (found and found[0] not in ("brand", "gtin", "mpn")) else name
            own = where(pc.equal(names, name), values)
            columns[target] = pc.coalesce(own, columns[target]) if target in columns else own


def _option_pairs(columns: Columns, value_pattern: str) -> list[tuple[str, str]]:
    return [(f"{found[1]}_name", name) for name in sorted(columns) if (found := re.fullmatch(value_pattern, name))]


def _shopify(columns: Columns, length: int) -> Columns:
    handles = columns.pop("handle" if "handle" in columns else "url_handle")
    pairs = _option_pairs(columns, r"(option\d)_value")
    selling = [
        column for name, column in columns.items() if re.fullmatch(r"(variant_)?(price|sku)|option\d_value", name)
    ]
    titled = columns.get("title", handles).is_valid()
    parents = pc.index_in(handles, where(titled, handles), skip_nulls=True)
    is_variant = any_filled(selling, length)
    has_variants = pc.is_in(handles, handles.filter(pa.array(is_variant)))
    columns[SKIP] = pc.and_not(pc.or_(has_variants, pc.invert(titled)), pa.array(is_variant))
    _inherit(columns, [name for name in columns if name[0] != "#" and not _SHOPIFY_OWN.match(name)], parents)
    for _, name in pairs:  # Shopify's word for a product without options
        columns[name] = where(pc.not_equal(columns[name], "Default Title"), columns[name])
    columns[OPTIONS] = join_filled((columns[name] for _, name in pairs), length)
    columns["handle_and_options"] = where(handles.is_valid(), join_filled([handles, columns[OPTIONS]], length))
    columns["parent_id"] = handles
    kinds = ("type", "custom_product_type", "product_category", "google_shopping_google_product_category")
    if given := [columns.pop(name) if name == "type" else columns[name] for name in kinds if name in columns]:
        columns["category"] = pc.coalesce(*given)
    _spread_options(columns, pairs)
    return columns


def _woo_paths(cell: str) -> str:
    """WooCommerce puts commas between paths, and a backslash before a comma within a name."""
    paths = [path.replace("\\,", ",").split(">") for path in re.split(r"(?<!\\),", cell)]
    return json.dumps(sorted(paths, key=len, reverse=True), ensure_ascii=False)


def _woocommerce(columns: Columns, length: int) -> Columns:
    nothing = pa.nulls(length, pa.string())
    ids, skus, references = columns.get("id", nothing), columns.get("sku", nothing), columns.pop("parent", nothing)
    by_id = pc.index_in(pc.replace_substring(references, "id:", ""), ids, skip_nulls=True)
    parents = pc.coalesce(pc.index_in(references, skus, skip_nulls=True), by_id)
    columns[SKIP] = matches(columns["type"], r"(?i)\b(variable|grouped)\b")
    columns["woocommerce_type"] = columns.pop("type")
    if "categories" in columns:
        columns["categories"] = map_distinct(_woo_paths, columns["categories"])
    pairs = _option_pairs(columns, r"(attribute_\d+)_value_s")
    columns[OPTIONS] = where(references.is_valid(), join_filled((columns[name] for _, name in pairs), length))
    before = set(columns)
    for name in before:
        if re.fullmatch(r"attribute_\d+_(visible|global|default)", name):
            del columns[name]
    _spread_options(columns, pairs)
    _inherit(columns, [name for name in columns if _WOO_INHERITED.match(name) or name not in before], parents)
    own_ids = ids if ids.null_count < length else skus
    columns["parent_id"] = pc.coalesce(own_ids.take(parents), pc.replace_substring(references, "id:", ""))
    return columns


def _shop(rows: Rows) -> tuple[str, Callable[[Columns, int], Columns]] | None:
    names = rows.headers.keys()
    if names & {"handle", "url_handle"} and names & {"option1_value", "variant_price", "variant_sku"}:
        return "Shopify", _shopify
    if "type" in names and "regular_price" in names and names & {"parent", "visibility_in_catalog", "categories"}:
        return "WooCommerce", _woocommerce
    return None


def _whole(parts: Iterable[Rows]) -> Rows:
    held, size = [], 0
    for rows in parts:
        held.append(rows)
        size += rows.batch.nbytes
        if size > MAX_WHOLE_BYTES:
            limit = f"{MAX_WHOLE_BYTES // MIB:,} MiB"
            raise FeedError(
                f"{rows.file}: a shop's export is over the limit of {limit}. Send a folder of smaller files."
            )
    return joined(held)


def with_variants(parts: Iterator[Rows]) -> Iterator[Rows]:
    """One file's rows. A shop's export is read whole, since a variant's parent may stand anywhere in it."""
    for first in parts:
        if not (shop := _shop(first)):
            yield from chain([first], parts)
            return
        name, rewrite = shop
        rows = _whole(chain([first], parts))
        columns = rewrite(dict(zip(rows.batch.schema.names, rows.batch.columns, strict=True)), len(rows))
        headers = {column: rows.headers.get(column, column) for column in columns if column[0] != "#"}
        batch = pa.RecordBatch.from_pydict(columns)
        for start in range(0, max(len(rows), 1), PART_ROWS):
            part = batch.take(np.arange(start, min(start + PART_ROWS, len(rows))))
            yield replace(rows, format=f"{name} export, {rows.format}", batch=part, headers=headers)
