from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from catint_spark import UserError
from catint_spark.pipeline import unchanged_feeds
from catint_spark.pipeline.state import State
from catint_spark.settings.source import Source
from catint_spark.warehouse import Warehouse
from tests.shop import Shop, offers, versions, write_csv


def test_a_whole_feed_adds_edits_and_retires(shop):
    rows = offers(30, start=1)
    rows[0]["title"], rows[1]["price"], rows[2]["stock"] = "Jug kettle", "99.00", "4"
    rows[3] = {"id": "p4"}  # rejected tonight

    summary = shop.night({"acme": rows})

    changes = {row["product_id"]: row["change"] for row in shop.rows("changes") if row["run_id"] == 2}
    assert changes == {"p0": "retired", "p1": "edited", "p2": "offer", "p3": "offer", "p30": "added"}
    titles = shop.by_id("products", "title")
    assert (len(titles), titles["p1"], titles["p4"]) == (30, "Jug kettle", "Kettle model K400")
    assert len(shop.by_id("products", "title", "bolt")) == 3
    assert summary.products == 33
    assert [(row["product_id"], row["row"]) for row in shop.rows("rejects")] == [("p4", 5)]

    before = versions(shop.warehouse)
    shop.night({"acme": rows[::-1][:26] + rows[:4][::-1]}, dry_run=True)
    assert versions(shop.warehouse) == before
    shop.night({"acme": rows})
    assert versions(shop.warehouse) == before | {"runs": before["runs"] + 1}


def test_a_partial_feed_keeps_what_it_leaves_out(shop):
    changes = [{"id": "p1", "price": "5.00"}, {"id": "p2", "deleted": "yes"}, {"id": "ghost", "price": "1.00"}]

    summary = shop.night({"acme": changes}, partial=True)

    products = {row["product_id"]: row for row in shop.rows("products") if row["provider"] == "acme"}
    assert len(products) == 29
    assert (products["p1"]["price"], products["p1"]["title"]) == (Decimal(5), "Kettle model K100")
    assert summary.changes == {"offer": 1, "retired": 1}
    assert [row["product_id"] for row in shop.rows("rejects")] == ["ghost"]
    assert (summary.feeds[0].products, summary.feeds[0].rejected) == (2, 1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (offers(20), "10 of its 30 ids have vanished"),
        (offers(30, brand=""), "brand has become empty"),
        ([row | {"price": row["price"].replace(".", "")} for row in offers(30)], "prices have moved tenfold"),
        ([], "no rows"),
    ],
)
def test_a_damaged_feed_is_held_and_the_others_go_in(shop, rows, cause):
    before = shop.by_id("products", "content_hash")

    summary = shop.night({"acme": rows, "bolt": offers(4)})

    (held,) = summary.held
    assert cause in held.cause
    assert held.age_days is not None
    assert shop.by_id("products", "content_hash") == before
    assert summary.changes == {"added": 1}


def test_force_lets_a_feed_in_and_retire_removes_a_provider(shop):
    summary = shop.night({"acme": offers(5)}, force=["acme"], retire=["bolt"])
    assert (summary.held, summary.changes, len(shop.rows("products"))) == ([], {"retired": 28}, 5)


def test_a_dated_file_name_does_not_add_a_provider(shop):
    before = versions(shop.warehouse)
    with pytest.raises(UserError, match="--feed acme="):
        shop.pipeline.run(feeds=write_csv(shop.folder / "acme_0302.csv", offers(30)))
    assert versions(shop.warehouse) == before


def test_dataframes_are_feeds_and_a_name_stays_text(spark, shop):
    name = "o'brien`s; --"
    shop.pipeline.run(feeds={name: spark.createDataFrame([(7, "Teapot")], "id int, title string")}, stages=[])
    assert shop.by_id("products", "title", name) == {"7": "Teapot"}


def test_a_folder_at_a_uri_may_hold_any_file_names(shop, tmp_path):
    (tmp_path / "cord").mkdir()
    (tmp_path / "cord" / "README.md").write_text("Our feeds.")
    write_csv(tmp_path / "cord" / "spring feed [1].csv", offers(2))
    assert shop.pipeline.run(feeds={"cord": (tmp_path / "cord").as_uri()}, stages=[]).changes == {"added": 2}


@pytest.mark.slow
def test_only_what_a_model_reads_makes_an_edit(spark, tmp_path):
    def feeds(night):
        cells = dict.fromkeys(["scraped_at", "rating", "reviews", "shipping", "lagerbestand", "views"], night)
        rows = offers(30, colour="red", url=f"https://shop.example/kettle?session={night}", **cells)
        return {"acme": rows, "bolt": [rows[0] | {"colour": ["red", "blue"][night]}, *rows[1:]]}

    shop = Shop(spark, tmp_path)
    shop.night(feeds(0), "match")

    summary = shop.night(feeds(1), "match")

    assert (summary.changes["offer"], summary.changes["edited"]) == (59, 1)
    assert summary.stages["match"].action == "updated"


@pytest.mark.slow
def test_a_feed_is_parsed_again_only_if_it_would_read_differently(shop, monkeypatch):
    def is_parsed(rows, **overrides):
        shop.pipeline.overrides = overrides
        return not shop.night({"bolt": rows}).feeds[0].unchanged

    shop.night({"bolt": offers(3)})
    assert not is_parsed(offers(3), **{"providers.acme.decimal": "."})
    assert is_parsed(offers(3), **{"providers.bolt.currency": "CHF"})
    assert set(shop.by_id("products", "currency", "bolt").values()) == {"CHF"}
    monkeypatch.setattr(unchanged_feeds, "READER_VERSION", 0)
    assert is_parsed(offers(3))

    ends = datetime.now(UTC) + timedelta(days=2)
    sale = offers(3, sale_price="5.00", sale_price_effective_date=f"2020-01-01T00:00Z/{ends:%Y-%m-%d}T00:00Z")
    assert [is_parsed(sale), is_parsed(sale)] == [True, False]
    state = State.of(Warehouse(shop.pipeline.spark, str(shop.warehouse)).last)
    found = unchanged_feeds.fingerprints(shop.pipeline.spark, [Source(str(shop.folder / "bolt.csv"), "bolt")])
    config = {"providers": {"bolt": {"currency": "CHF"}}}
    assert [
        len(unchanged_feeds.unchanged_sources(found, state, config, ends - timedelta(days))) for days in (2, 0)
    ] == [1, 0]


def test_a_setting_without_its_feed_is_named_until_it_applies(shop):
    shop.pipeline.overrides = {"providers.acme.currency": "CHF", "providers.blot.currency": "CHF"}
    for _ in range(2):
        waiting, unknown = shop.night({}).notes
        assert "--feed acme=" in waiting
        assert "Did you mean bolt?" in unknown
    assert shop.night({"acme": offers(30)}).notes == [unknown]
    assert set(shop.by_id("products", "currency").values()) == {"CHF"}


def test_a_catalog_in_two_files_is_judged_as_one(shop):
    def night(first, second):
        files = [write_csv(shop.folder / f"part{n}.csv", rows) for n, rows in enumerate([first, second])]
        return shop.pipeline.run(feeds=[f"acme={file}" for file in files], stages=[])

    summary = night([{"id": "p0"}, *offers(23, start=1)], offers(6, start=24, brand=""))
    assert (summary.held, summary.changes, len(shop.rows("rejects"))) == ([], {"edited": 6}, 1)

    with pytest.raises(UserError, match="none of its 6 rows"):
        night(offers(24), [{"id": row["id"], "title": ""} for row in offers(6, start=24)])


def test_a_list_of_changes_does_not_use_up_a_new_setting(shop):
    shop.pipeline.overrides = {"providers.acme.currency": "CHF"}
    [note] = shop.night({"acme": [{"id": "p1", "price": "5.00"}]}, partial=True).notes
    assert "settings for reading acme" in note


@pytest.mark.slow
def test_tables_go_with_the_last_of_their_products_and_ids_come_back(spark, tmp_path):
    shop = Shop(spark, tmp_path)
    shop.night({"acme": offers(3)}, "match")
    entities = shop.by_id("entities", "entity_id")

    shop.night({}, "match", retire=["acme"])
    assert shop.rows("entities") == shop.rows("golden") == []

    shop.night({"acme": offers(3)}, "match")
    assert shop.by_id("entities", "entity_id") == entities
