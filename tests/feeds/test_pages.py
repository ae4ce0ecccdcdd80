import json
from decimal import Decimal

import pytest


def page(title, body=""):
    return f"<!doctype html><html><head><title>{title}</title></head><body>{body}</body></html>"


def marked(*things):
    return page("Shop", f'<script type="application/ld+json">{json.dumps({"@graph": things})}</script>')


def test_a_folder_of_pages_is_a_feed(read, write, tmp_path):
    offer = {"@type": "Offer", "price": 19.99, "priceCurrency": "EUR", "availability": "https://schema.org/InStock"}
    kettle = {"@type": "Product", "name": "Kettle", "sku": "k1", "brand": {"name": "Acme"}, "offers": [offer]}
    steps = [{"position": at, "name": name} for at, name in enumerate(["Home", "Kitchen", "Small", "Kettle"])]
    write(marked(kettle, {"@type": "BreadcrumbList", "itemListElement": steps}), "shop/a.html")
    mug = (
        '<div itemscope itemtype="https://schema.org/Product"><h1 itemprop="name">Mug</h1>'
        '<p itemprop="brand" itemscope><span itemprop="name">Bolt</span></p>'
        '<p itemprop="offers" itemscope><meta itemprop="price" content="5.00"></p></div>'
    )
    write(page("Shop", mug), "shop/b.html")
    broken = '<script type="application/ld+json">{broken</script>'
    write(page("Oak table", f"<nav>Menu</nav><p>Seats six.</p>{broken}<footer>Legal</footer>"), "shop/c.html")
    write(page("Advert"), "shop/c_files/frame.html")
    feed = read(tmp_path / "shop")
    assert (feed["product_id"], feed["title"]) == (["k1", "b.html", "c.html"], ["Kettle", "Mug", "Oak table"])
    assert (feed["brand"], feed["price"]) == (["Acme", "Bolt", None], [Decimal("19.99"), 5, None])
    assert (feed["category"][0], feed["availability"][0]) == ("Kitchen > Small", "in_stock")
    assert feed["description"][2] == "Seats six."


def test_a_product_group_gives_its_variants(read):
    variants = [{"sku": "s", "size": "S"}, {"sku": "l", "size": "L"}]
    feed = read(
        marked({"@type": "ProductGroup", "name": "Tee", "productGroupID": "t", "hasVariant": variants}), "a.htm"
    )
    assert [feed[name] for name in ("product_id", "parent_id", "title")] == [["s", "l"], ["t", "t"], ["Tee", "Tee"]]


def test_a_malformed_canonical_link_stays_as_it_is(read):
    saved = '<!-- saved from url=(0009)http://a/ --><link rel="canonical" href="//[b"><title>Tea</title>'
    assert read(saved, "a.html")["url"] == ["//[b"]


def specification(price, kind=None, **more):
    return {"price": price, "priceCurrency": "EUR", **more} | (
        {"priceType": f"https://schema.org/{kind}"} if kind else {}
    )


@pytest.mark.parametrize(
    ("specifications", "price"),
    [
        ([specification(30, "StrikethroughPrice"), specification(24)], 24),
        ([specification(35, "MSRP"), specification(30, "ListPrice"), specification(24, "SalePrice")], 24),
        ([specification(20, validForMemberTier={"@id": "#gold"}), specification(24)], 24),
        ([specification(4, referenceQuantity={"value": 100}), specification(24)], 24),
        ([specification(30, "StrikethroughPrice"), specification(24, validThrough="2001-01-01")], 30),
        ([specification(30, "ListPrice")], 30),
        ([specification(30, "StrikethroughPrice")], None),
    ],
)
def test_a_pages_price_is_what_anyone_pays(read, specifications, price):
    lamp = {"@type": "Product", "name": "Lamp", "offers": {"priceSpecification": specifications}}
    assert read(marked(lamp), "a.html").columns("price", "currency") == [(price, "EUR")]


def test_references_within_a_page_are_followed(read):
    group = {"@type": "ProductGroup", "@id": "#tee", "name": "Tee", "productGroupID": "t", "brand": {"@id": "#acme"}}
    small = {"@type": "Product", "@id": "#s", "sku": "s", "isVariantOf": {"@id": "#tee"}, "offers": {"@id": "#offer"}}
    large = {"@type": "Product", "@id": "#l", "sku": "l", "name": "Big tee", "isVariantOf": {"@id": "#tee"}}
    others = {"@type": "Brand", "@id": "#acme", "name": "Acme"}, {"@type": "Offer", "@id": "#offer", "price": "9"}
    listing = group | {"gtin": "4006381333931", "hasVariant": [{"@id": "#s"}, {"@id": "#l"}, {"url": "/elsewhere"}]}
    for first in (group, listing):
        feed = read(marked(first, small, large, *others), "a.html")
        assert feed.columns("product_id", "title", "brand", "parent_id", "price", "gtin") == [
            ("s", "Tee", "Acme", "t", 9, None),
            ("l", "Big tee", "Acme", "t", None, None),
        ]


def test_an_empty_code_hides_no_other(read):
    lamp = {"@type": "Product", "name": "Lamp", "sku": "", "gtin": "", "gtin12": "n/a", "gtin13": "4006381333931"}
    feed = read(marked(lamp | {"offers": {"sku": "L1"}}), "a.html")
    assert feed.columns("product_id", "gtin") == [("L1", "4006381333931")]


@pytest.mark.parametrize(
    "origin",
    [
        "<!-- saved from url=(0027)https://shop.example/p/lamp -->",
        '<link rel="canonical" href="https://shop.example/p/lamp">',
        '<base href="https://shop.example/p/"><link rel="canonical" href="lamp">',
    ],
)
def test_relative_addresses_become_whole(read, origin):
    lamp = {"@type": "Product", "name": "Lamp", "image": {"name": "Front", "url": "../img/1.jpg"}}
    feed = read(origin + marked(lamp), "a.html")
    assert feed.columns("url", "image") == [("https://shop.example/p/lamp", "https://shop.example/img/1.jpg")]
