"""A saved web page: its schema.org products where it has some, and else its title and text."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import PurePosixPath
from typing import IO, Any
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from catint_spark.feeds.formats.records import Record, read_records
from catint_spark.feeds.limits import MAX_NESTING, MAX_ROW_BYTES, MIB, FileError
from catint_spark.feeds.rows import Cells

_PRODUCT_TYPES = frozenset({"Product", "ProductGroup", "IndividualProduct", "ProductModel", "Book", "Vehicle", "Car"})
_PLAIN = ("color", "size", "material", "pattern", "model", "description", "mpn", "brand", "manufacturer", "image")
_AROUND_THE_TEXT = "script, style, noscript, template, svg, nav, body > header, footer, aside, [role=navigation]"
_SAVED_FROM = re.compile(r"<!-- saved from url=\(\d+\)(\S+) -->")
_TEXT_CHARACTERS = 5_000
_MAX_TAGS = 100_000


def _as_list(value: Any) -> list:
    return value if isinstance(value, list) else [] if value is None else [value]


def _objects(value: Any) -> list[dict]:
    return [item for item in _as_list(value) if isinstance(item, dict)]


def _plain(value: Any) -> Any:
    """schema.org allows a text, an object or a list of either nearly everywhere."""
    for _ in range(MAX_NESTING):
        if isinstance(value, list):
            value = value[0] if value else None
        elif isinstance(value, dict):
            value = next((value[key] for key in ("name", "url", "contentUrl", "@value", "value") if key in value), None)
        else:
            return value
    return None


def _of_type(value: Any, types: frozenset[str], depth: int = 0) -> Iterator[dict]:
    """The things of these types that the page is about. Those in its lists have pages of their own."""
    for thing in _objects(value) if depth < MAX_NESTING else ():
        if types & {str(name).rpartition("/")[2].rpartition(":")[2] for name in _as_list(thing.get("@type"))}:
            yield thing
        else:
            for key in ("@graph", "mainEntity", "breadcrumb"):
                yield from _of_type(thing.get(key), types, depth + 1)


def _json_ld(page: LexborHTMLParser) -> Iterator[Any]:
    for script in page.css('script[type="application/ld+json" i]'):
        try:
            yield from _as_list(json.loads(script.text(), parse_float=Decimal, strict=False))
        except (ValueError, RecursionError):
            continue  # broken markup is common, and the page still has its text


def _microdata(page: LexborHTMLParser) -> list[dict]:
    """The page's outermost items, in the shape of JSON-LD."""
    items: dict[int, dict] = {}
    outermost = []
    for node in page.css("[itemscope], [itemprop]"):
        attributes = node.attributes
        if "itemscope" in attributes:
            value: Any = items.setdefault(node.mem_id, {"@type": attributes.get("itemtype")})
        else:
            value = attributes.get("content") or attributes.get("href") or attributes.get("src") or _text(node)
        owner = node.parent
        while owner is not None and owner.mem_id not in items:
            owner = owner.parent
        if owner is not None and (names := attributes.get("itemprop")):
            for name in names.split():
                items[owner.mem_id][name] = [*_as_list(items[owner.mem_id].get(name)), value]
        elif "itemscope" in attributes:
            outermost.append(value)
    return outermost


def _text(node: LexborNode | None) -> str:
    return " ".join(node.text(separator=" ").split()) if node else ""


def _meta(page: LexborHTMLParser, name: str) -> str | None:
    node = page.css_first(f'meta[property="{name}"], meta[name="{name}"]')
    return node.attributes.get("content") if node else None


def _breadcrumb(things: list[Any], title: Any) -> str | None:
    for crumbs in _of_type(things, frozenset({"BreadcrumbList"})):
        steps = sorted(
            _objects(crumbs.get("itemListElement")), key=lambda step: str(_plain(step.get("position"))).zfill(3)
        )
        names = [_plain(step.get("name") or _objects(step.get("item"))) for step in steps]
        return " > ".join(str(name) for name in names if name and name != title and str(name).lower() != "home")
    return None


def _product(thing: dict) -> dict[str, Any]:
    offer = next(iter(_objects(thing.get("offers"))), {})
    stated = next(iter(_objects(offer.get("priceSpecification"))), {}) | offer
    codes = offer | thing
    record = {
        "id": _plain(codes.get("sku") or thing.get("productID")),
        "title": _plain(thing.get("name")),
        "category": _plain(thing.get("category")),
        "price": _plain(stated.get("price", stated.get("lowPrice"))),
        "currency": _plain(stated.get("priceCurrency")),
        "availability": _plain(offer.get("availability")),
        "gtin": next((_plain(codes[key]) for key in sorted(codes) if key.startswith(("gtin", "isbn"))), None),
        "parent_id": _plain(thing.get("inProductGroupWithID") or thing.get("productGroupID")),
        **{key: _plain(thing.get(key)) for key in _PLAIN},
    }
    others = {
        str(_plain(item.get("name"))): _plain(item.get("value")) for item in _objects(thing.get("additionalProperty"))
    }
    return others | {name: value for name, value in record.items() if value not in (None, "")}


def _sellable(thing: dict) -> list[dict[str, Any]]:
    """A group's variants, each with what it inherits; or else the product itself."""
    product, variants = _product(thing), list(map(_product, _objects(thing.get("hasVariant"))))
    if not any(variants):
        return [product]
    parent = product.pop("id", None)
    return [{"parent_id": parent} | product | variant for variant in variants if variant]


def _plain_page(page: LexborHTMLParser) -> dict[str, Any]:
    title = _meta(page, "og:title") or _text(page.css_first("title")) or _text(page.css_first("h1"))
    record = {
        "title": title,
        "price": _meta(page, "product:price:amount") or _meta(page, "og:price:amount"),
        "currency": _meta(page, "product:price:currency") or _meta(page, "og:price:currency"),
        "image": _meta(page, "og:image"),
    }
    for node in reversed(page.css(_AROUND_THE_TEXT)):
        node.decompose()
    return record | {"description": _text(page.css_first("main") or page.body)[:_TEXT_CHARACTERS]}


def _records(name: str, markup: str) -> Iterator[Record]:
    page, saved_from = LexborHTMLParser(markup), _SAVED_FROM.search(markup[:2_000])
    linked, inline = list(_json_ld(page)), _microdata(page)
    things = list(_of_type(linked, _PRODUCT_TYPES)) or list(_of_type(inline, _PRODUCT_TYPES))
    products = [product for thing in things for product in _sellable(thing) if product.get("title")]
    canonical = page.css_first('link[rel="canonical"]')
    url = (canonical.attributes.get("href") if canonical else None) or _meta(page, "og:url")
    with suppress(ValueError):  # a malformed address stays as it is
        url = urljoin(saved_from[1], url) if saved_from else url
    for product in products or [_plain_page(page)]:
        crumbs = _breadcrumb(linked + inline, product["title"])
        # Of several products on a page, each gets its id from its own title and codes.
        own_id = (url or PurePosixPath(name).name) if len(products) < 2 else None
        yield {"id": own_id, "url": url} | product | ({"category": crumbs} if crumbs else {})


def read_page(name: str, text: IO[str]) -> Iterator[Cells]:
    markup = text.read(MAX_ROW_BYTES + 1)
    if len(markup) > MAX_ROW_BYTES or markup.count("<") > _MAX_TAGS:
        raise FileError(f"the page is over the limit of {MAX_ROW_BYTES // MIB} MiB or {_MAX_TAGS:,} tags.")
    return read_records("web pages", enumerate(_records(name, markup.removeprefix("\ufeff")), 1))
