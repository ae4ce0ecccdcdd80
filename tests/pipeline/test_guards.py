"""All providers of a test share one night, each with its own kind of damage or of honest change."""

import random

from tests.shop import Shop

NOUNS = ["kettle", "toaster", "lamp", "duvet", "drill", "hammock", "blender", "teapot", "wallet", "stapler"]
OTHERS = ["gazebo", "violin", "sandal", "compass", "perfume", "trolley"]


def catalog():
    rng = random.Random(0)
    prices = [round(rng.lognormvariate(3, 0.8) + 2, 2) for _ in range(30)]
    return [
        {"id": f"p{n}", "title": f"{NOUNS[n % 10]} x{n}q", "brand": f"Brand{n % 6}", "description": f"Good {n}"}
        | {"price": price, "cost": round(price * 0.6, 2), "stock": 20 + n % 9, "currency": "EUR", "published": "true"}
        for n, price in enumerate(prices)
    ]


def each(change):
    return [row | change(row) for row in catalog()]


def shifted(name):
    rows = catalog()
    return [row | {name: other[name]} for row, other in zip(rows, rows[1:] + rows[:1], strict=True)]


def unrelated(row):
    return {"title": f"{OTHERS[int(row['id'][1:]) % 6]} z{row['id']}"}


DAMAGED = {
    "renumbered": (shifted("id"), "another product's title"),
    "sorted": (shifted("price"), "bear no relation"),
    "cost": (each(lambda row: {"price": row["cost"]}), "price holds the value of cost"),
    "stock": (each(lambda row: {"price": row["stock"], "stock": row["price"]}), "price holds the value of stock"),
    "swapped": (each(lambda row: {"title": row["description"], "description": row["title"]}), "title holds the value"),
    "placeholder": (each(lambda row: {"title": "Object Object"}), "one and the same title"),
    "undefined": (each(lambda row: {"title": "undefined"}), "title"),
    "currency": (each(lambda row: {"currency": "USD"}), "the currency has changed"),
    "unpublished": (each(lambda row: {"published": str(row["id"] == "p0")}), "no longer published"),
    "rejected": (catalog()[:8] + [{"id": row["id"]} for row in catalog()[8:]], "22 of its 30 rows are rejected"),
    "foreign": (each(lambda row: unrelated(row) | {"price": row["price"] + 1}), "unrelated products"),
}
HONEST = {
    "sale": (
        each(lambda row: {"price": round(row["price"] * (0.3 + row["stock"] % 7 / 10), 2), "was": row["price"]}),
        "offer",
    ),
    "reworded": (each(lambda row: {"title": f"{row['brand']} - {row['title'].title()} (new)"}), "edited"),
    "translated": (each(unrelated), "edited"),
    "converted": (each(lambda row: {"price": round(row["price"] * 1.1, 2), "currency": "USD"}), "offer"),
}


def test_damaged_feeds_are_held_and_honest_changes_go_in(spark, tmp_path):
    shop = Shop(spark, tmp_path)
    shop.night(dict.fromkeys(DAMAGED | HONEST, catalog()))

    summary = shop.night({name: rows for name, (rows, _) in (DAMAGED | HONEST).items()})

    causes = {feed.providers[0]: feed.cause for feed in summary.held}
    assert causes.keys() == DAMAGED.keys()
    assert {name: cause for name, cause in causes.items() if DAMAGED[name][1] not in cause} == {}
    changes = {(row["provider"], row["change"]) for row in shop.rows("changes") if row["run_id"] == 2}
    assert changes == {(name, change) for name, (_, change) in HONEST.items()}
