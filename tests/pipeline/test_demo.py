"""The whole job on the demo's catalog, against its true answers."""

from collections import Counter
from itertools import combinations
from pathlib import Path

from deltalake import DeltaTable

from catint_spark.demo.findings import findings
from catint_spark.demo.kinds import NEW_KIND
from catint_spark.pipeline import open_catalog
from tests.shop import rows_of, versions


def by_key(pipeline, table):
    return {(row["provider"], row["product_id"]): row for row in rows_of(pipeline.warehouse, table)}


def pairs(groups):
    members = {}
    for key, group in sorted(groups.items()):
        members.setdefault(group, []).append(key)
    return {pair for keys in members.values() for pair in combinations(keys, 2)}


def test_every_row_is_accounted_for(demo, demo_pipeline):
    (summary,) = demo_pipeline.history()
    assert by_key(demo_pipeline, "products").keys() == demo.truth.keys()
    assert [row["product_id"] for row in rows_of(demo_pipeline.warehouse, "rejects")] == ["9999"]
    assert sum(feed.rows for feed in summary.feeds) == len(demo.truth) + 1


def test_products_get_their_categories(demo, demo_pipeline):
    categories = by_key(demo_pipeline, "categories")
    known = [key for key in categories if demo.truth[key].kind != NEW_KIND]
    assert len(categories) == sum(provider != "master" for provider, _ in demo.truth)
    assert sum(categories[key]["category"] == demo.truth[key].kind.category for key in known) >= 0.97 * len(known)


def test_most_products_of_a_kind_that_the_master_lacks_go_to_review(demo, demo_pipeline):
    rows = by_key(demo_pipeline, "categories").items()
    decisions = Counter((demo.truth[key].kind == NEW_KIND, row["decision"]) for key, row in rows)
    assert decisions[True, "review"] > decisions[True, "accepted"]
    assert decisions[False, "review"] < 0.03 * decisions[False, "accepted"]


def test_offers_of_one_product_share_an_entity(demo, demo_pipeline):
    entities = {key: row["entity_id"] for key, row in by_key(demo_pipeline, "entities").items()}
    found, true = pairs(entities), pairs({key: product.number for key, product in demo.truth.items()})
    assert 2 * len(found & true) / (len(found) + len(true)) >= 0.95
    golden = rows_of(demo_pipeline.warehouse, "golden")
    assert Counter(row["entity_id"] for row in golden) == Counter(set(entities.values()))


def test_any_delta_reader_opens_every_table(demo_pipeline):
    for table in versions(demo_pipeline.warehouse):
        assert DeltaTable(Path(demo_pipeline.warehouse, table)).protocol().min_reader_version == 1


def test_the_demo_shows_each_result(spark, demo_pipeline):
    sections = "\n".join(findings(open_catalog(spark, demo_pipeline.warehouse))).split("\n\n")
    assert len(sections) == 6
    assert all(len(section.strip().splitlines()) > 1 for section in sections)
