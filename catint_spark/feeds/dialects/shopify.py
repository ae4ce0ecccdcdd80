"""Shopify's product CSV, in which only a product's first row has its title and description."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.feeds.dialects.export import Export
from catint_spark.feeds.rows import OPTIONS, any_filled
from catint_spark.feeds.values.columns import join_filled, where

_A_VARIANTS_OWN = re.compile(
    r"#|variant_|option\d_value|sku$|barcodes?$|price|compare_at|cost_per|inventory|weight|image_p|.*_mpn$"
)
_SELLING = re.compile(r"(variant_)?(price|sku)|option\d_value")
_CATEGORIES = ("type", "custom_product_type", "product_category", "google_shopping_google_product_category")


def rewrite(export: Export) -> None:
    columns, length = export.columns, export.length
    handles = export.pop("handle" if export.has("handle") else "url_handle")
    pairs = [
        (f"{found[1]}_name", name) for name in sorted(columns) if (found := re.fullmatch(r"(option\d)_value", name))
    ]
    titled = columns.get("title", handles).is_valid()
    is_variant = pa.array(any_filled((columns[name] for name in columns if _SELLING.fullmatch(name)), length))
    has_variants = pc.is_in(handles, handles.filter(is_variant))
    export.skip(pc.and_not(pc.or_(has_variants, pc.invert(titled)), is_variant))
    parents = pc.index_in(handles, where(titled, handles), skip_nulls=True)
    export.inherit([name for name in columns if not _A_VARIANTS_OWN.match(name)], parents)
    for _, name in pairs:  # Shopify's word for a product without options
        columns[name] = where(pc.not_equal(columns[name], "Default Title"), columns[name])
    columns[OPTIONS] = join_filled((columns[name] for _, name in pairs), length)
    columns["handle_and_options"] = where(handles.is_valid(), join_filled([handles, columns[OPTIONS]], length))
    columns["parent_id"] = handles
    if any(map(export.has, _CATEGORIES)):
        columns["category"] = export.get(*_CATEGORIES)
        export.pop("type")
    export.spread_options(pairs)
