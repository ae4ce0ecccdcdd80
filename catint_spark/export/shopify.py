"""Shopify's product CSV: a row for each variant, of which the first also describes the product, then the images."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from catint_spark.compute.platform import materialize
from catint_spark.export.cells import amount, as_exported, filled, slug, starts_like_formula, without_formula
from catint_spark.export.options import listed_attributes, values
from catint_spark.export.problems import LEFT_OUT, WARNING, Rule, broken_rules, is_left_out, listed
from catint_spark.export.published import all_offers, held_offers, is_among
from catint_spark.export.shop import (
    ALTERED,
    WOOCOMMERCE,
    Shop,
    first_of_product,
    group_key,
    in_order,
    is_kept,
    made_unique,
    without_empty,
)
from catint_spark.export.taxonomies import google_names, shopify_names, with_standard_category

MAX_OPTIONS, MAX_VARIANTS, MAX_IMAGES, MAX_TEXT = 3, 2048, 250, 255
_NUMBERS = range(1, MAX_OPTIONS + 1)
_GOOGLE = "Google Shopping / Google Product Category"
_FULFILLMENT = "Variant Fulfillment Service"
_STOCK = ["Variant Inventory Tracker", "Variant Inventory Qty", "Variant Inventory Policy"]
COLUMNS = [
    *("Handle", "Title", "Body (HTML)", "Vendor", "Product Category", "Type", "Published"),
    *(f"Option{number} {part}" for number in _NUMBERS for part in ("Name", "Value", "Linked To")),
    *("Variant SKU", *_STOCK, _FULFILLMENT, "Variant Price", "Variant Compare At Price", "Variant Barcode"),
    *("Image Src", "Image Position", "Image Alt Text", _GOOGLE, "Variant Image", "Status"),
]
_OPTIONAL = [
    *("Body (HTML)", "Vendor", "Product Category", "Type", "Variant SKU", "Variant Barcode", "Image Src"),
    *("Image Position", "Image Alt Text", _GOOGLE, "Variant Image", *(f"Option{n} Linked To" for n in _NUMBERS)),
]


def shopify_rows(shop: Shop) -> tuple[DataFrame, DataFrame]:
    """The file's rows with their `product` and `place`, and the problems."""
    checked = materialize(_checked(shop))
    variants = checked.where(~is_left_out(F.col("problems")))
    variants = variants.withColumn("place", F.row_number().over(Window.partitionBy("product").orderBy("place")))
    products = materialize(_products(shop, variants))
    is_first = F.col("place") == 1
    heads = {name: F.when(is_first, F.col("head")[name]) for name in products.select("head.*").columns}
    rows = variants.join(products.select("product", "handle", "head", "has_variant_images"), "product", "inner")
    rows = rows.select("handle", "place", *(cell.alias(name) for name, cell in (heads | _variant_cells()).items()))
    rows = rows.join(_images(products), ["handle", "place"], "full")
    cells = (F.col(f"`{name}`").cast("string").alias(name) for name in COLUMNS)
    rows = materialize(rows.select(F.col("handle").alias("product"), "place", *cells))
    return _with_known_columns(shop, variants, rows), listed(checked, F.col("problems"))


def _checked(shop: Shop) -> DataFrame:
    """The variants with their `problems`."""
    listing, is_live, options = F.col("listing"), F.col("is_live"), F.col("options")
    own_cells = [
        listing["sku"],
        *(listing[f"option_{number}_{part}"] for number in _NUMBERS for part in ("name", "value")),
    ]
    is_altered = is_live & F.exists(F.array(*own_cells), starts_like_formula)
    is_long = F.exists(values(options), lambda value: F.length(value) > MAX_TEXT)
    any_value = F.filter(listed_attributes(listing), lambda option: option["value"].isNull())["name"]
    is_unshipped = (listing["platform"] == WOOCOMMERCE) & listing["type"].rlike("virtual|external")
    rules = [
        *shop.rules(),
        Rule(LEFT_OUT, "price", "it has no price", F.col("price").isNull()),
        Rule(
            LEFT_OUT,
            "options",
            f"Shopify holds {MAX_OPTIONS} options",
            F.size(options) > MAX_OPTIONS,
            F.array_join(options["name"], ", "),
        ),
        Rule(
            LEFT_OUT, "options", f"Shopify holds {MAX_VARIANTS:,} variants", F.col("size") > MAX_VARIANTS, F.col("size")
        ),
        Rule(LEFT_OUT, "options", f"an option has over {MAX_TEXT} characters", is_long),
        Rule(WARNING, "options", ALTERED, is_altered),
        Rule(
            WARNING,
            "type",
            "Shopify will take this virtual or external product for goods to ship",
            is_unshipped,
            listing["type"],
        ),
        Rule(
            WARNING,
            "options",
            "Shopify has no value that fits any choice",
            listing["type"].contains("variation") & (F.size(any_value) > 0),
            F.array_join(any_value, ", "),
        ),
    ]
    rows = shop.variants.withColumn("problems", broken_rules(rules))
    # An import that overwrites a product deletes the variants that the file lacks.
    lacks_one = F.max(is_live & is_left_out(F.col("problems"))).over(Window.partitionBy("product"))
    if (held := held_offers(shop.results)) is not None:
        lost = held.where(is_kept(shop.own)).unionByName(held.join(shop.variants, "entity_id", "left_anti"))
        groups = lost.select(group_key(shop.platform, shop.own).alias("group"), F.lit(True).alias("waits")).distinct()
        rows, lacks_one = rows.join(groups, "group", "left"), lacks_one | F.col("waits").isNotNull()
    cause = "another variant is left out, which Shopify would delete"
    sibling = Rule(LEFT_OUT, "options", cause, F.col("lacks_one") & ~is_left_out(F.col("problems")))
    return rows.withColumn("lacks_one", lacks_one).withColumn("problems", F.concat("problems", broken_rules([sibling])))


def _products(shop: Shop, variants: DataFrame) -> DataFrame:
    """Each product's `handle`, its `gallery`, and as `head` the cells that only its first row has."""
    names = ["provider", "parent_id", "sku", "name", "html", "brand", "options", "listing", "size"]
    names += ["category", "paths", "is_corrected", "is_live", "is_own"]
    main_image = F.get("images", 0)
    differ = F.min(main_image) != F.max(main_image)  # a distinct count would aggregate the wide rows twice
    products = first_of_product(variants, names, images=in_order(F.col("images")), has_variant_images=differ)
    products = with_standard_category(shop.results, products, "shopify", shopify_names)
    products = with_standard_category(shop.results, products, "google", google_names)
    taken = all_offers(shop.results).where(is_among(shop.own)).select("parent_id")
    products = products.withColumn("handle", _handle(shop))
    products = made_unique(products, "handle", F.col("product"), [F.desc("size")], taken)
    listing, is_live = F.col("listing"), F.col("is_live")
    gallery = F.coalesce(F.when(is_live, F.split(listing["images"], "\n")), "images")
    texts = F.when(is_live, F.split(listing["image_texts"], "\n"))
    head = F.struct(*(cell.alias(name) for name, cell in _product_cells(shop).items()))
    pictures = [F.slice(gallery, 1, MAX_IMAGES).alias("gallery"), texts.alias("texts")]
    return products.select("product", "handle", "has_variant_images", *pictures, head.alias("head"))


def _handle(shop: Shop) -> Column:
    """Made of ids, so that a later import finds the same product. A family without a parent has only its name."""
    listing, has_options = F.col("listing"), F.size("options") > 0
    parent = F.when(
        has_options | (listing["platform"] == shop.platform), F.coalesce(listing["parent_sku"], "parent_id")
    )
    source = F.when(has_options, parent).otherwise(F.coalesce(parent, "sku"))
    provider = F.when(~F.col("is_own") & ~listing["platform"].eqNullSafe(shop.platform), F.col("provider"))
    by_id = source.isNotNull() & F.lit(shop.results.settings.export.handles == "id")
    made = F.when(by_id, F.concat_ws("-", provider, source)).otherwise(F.col("name"))
    made = slug(F.substring(F.coalesce(slug(made), F.sha1("product")), 1, 200))
    return F.coalesce(F.when(F.col("is_live"), without_formula(F.col("parent_id"))), made)


def _product_cells(shop: Shop) -> dict[str, Column]:
    listing, is_live = F.col("listing"), F.col("is_live")

    def own(name: str) -> Column:
        return F.when(is_live, without_formula(listing[name]))

    # What the shop doesn't sell yet waits for its owner, as a draft.
    is_draft = F.lit(shop.is_live) & ~is_live
    standard = F.when(F.lower(own("category")) != "uncategorized", own("category"))
    shelf = F.get(F.filter("paths", lambda path: F.col("shopify").isNull() | (path != F.col("category"))), 0)
    corrected = F.when(F.col("is_corrected") & F.col("shopify").isNull(), F.col("category"))
    kind = F.coalesce(
        corrected,
        own("type"),
        F.when(~is_live | (listing["category"].isNull() & listing["google_category"].isNull()), shelf),
    )
    cells = {
        "Title": F.substring(F.coalesce(own("name"), "name"), 1, MAX_TEXT),
        "Body (HTML)": F.col("html"),
        "Vendor": F.substring("brand", 1, MAX_TEXT),
        "Product Category": F.coalesce(F.when(F.col("is_corrected"), F.col("shopify")), standard, "shopify"),
        "Type": F.substring(without_formula(kind), 1, MAX_TEXT),
        "Published": F.lit("true"),
        "Status": F.when(is_draft, "draft").otherwise(F.coalesce(own("status"), F.lit("active"))),
        _GOOGLE: F.coalesce(own("google_category"), "google"),
    }
    for number in _NUMBERS:
        cells[f"Option{number} Name"] = _option(number, "name", "Title")
        cells[f"Option{number} Linked To"] = own(f"option_{number}_link")
    return cells


def _option(number: int, part: str, default: str) -> Column:
    """A product without options has the one that Shopify would give it."""
    cell = F.get("options", number - 1)[part]
    cell = F.when(F.col("is_live"), as_exported(F.col("listing")[f"option_{number}_{part}"])).otherwise(cell)
    return F.coalesce(cell, F.lit(default)) if number == 1 else cell


def _variant_cells() -> dict[str, Column]:
    listing, is_live, availability = F.col("listing"), F.col("is_live"), F.col("availability")
    count = F.coalesce("stock", F.when(availability == "out_of_stock", 0))
    # Shopify sells whatever it counts.
    count = F.when(availability == "out_of_stock", F.least(count, F.lit(0))).otherwise(count)
    oversells = availability.isin("backorder", "preorder") | ((availability == "in_stock") & (count <= 0))
    regular = F.when(F.col("regular_price") > F.col("price"), amount(F.col("regular_price")))
    image = F.when(F.col("has_variant_images"), F.get("images", 0))
    return {
        **{f"Option{number} Value": _option(number, "value", "Default Title") for number in _NUMBERS},
        "Variant SKU": F.when(is_live, as_exported(listing["sku"])).otherwise(F.col("sku")),
        "Variant Inventory Tracker": F.when(count.isNotNull(), "shopify"),
        "Variant Inventory Qty": count,
        "Variant Inventory Policy": F.when(oversells, "continue").otherwise("deny"),
        _FULFILLMENT: F.lit("manual"),
        "Variant Price": amount(F.col("price")),
        "Variant Compare At Price": F.coalesce(F.when(is_live, without_formula(listing["compare_at_price"])), regular),
        "Variant Barcode": F.col("barcode"),
        "Variant Image": F.when(is_live, without_formula(listing["variant_image"])).otherwise(image),
    }


def _images(products: DataFrame) -> DataFrame:
    """A row holds one image, whatever its variant."""
    images = products.select("handle", "texts", F.posexplode("gallery").alias("at", "link"))
    return images.select(
        "handle",
        *((F.col("at") + 1).alias(name) for name in ("place", "Image Position")),
        without_formula(F.col("link")).alias("Image Src"),
        without_formula(filled(F.get("texts", F.col("at")))).alias("Image Alt Text"),
    )


def _with_known_columns(shop: Shop, variants: DataFrame, rows: DataFrame) -> DataFrame:
    knows_stock, has_lists = variants.agg(
        F.count(F.coalesce(F.col("stock").cast("string"), "availability")), F.count_if(F.col("barcode").rlike("[;:]"))
    ).collect()[0]
    rows = without_empty(rows if shop.has_stock and knows_stock else rows.drop(*_STOCK), _OPTIONAL)
    rows = rows.drop(_FULFILLMENT) if shop.is_live else rows  # a live shop may use another service
    # Only the newer column takes a list like `ean:...; upc:...`.
    return rows.withColumnRenamed("Variant Barcode", "Variant Barcodes") if has_lists else rows
