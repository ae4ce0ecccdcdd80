"""Accepting a proposal moves its sure members, and asks about the others."""

import pytest

from catint_spark.evolve.proposals import with_sure
from catint_spark.review.questions import questions
from catint_spark.warehouse import Warehouse
from catint_spark.warehouse.results import Results
from tests.kinds import titles
from tests.shop import Shop, rows_of, write_csv

APPLIANCES, KETTLES = "Home > Appliances", "Home > Appliances > Kettle"


@pytest.mark.slow
def test_a_member_that_may_not_belong_waits_for_an_answer(spark, tmp_path):
    shelves = {APPLIANCES: [*titles("kettle", 20), *titles("toaster", 20)], "Home > Lamps": titles("lamp", 20)}
    master = [
        {"id": f"{title} {n}", "title": title, "category": path}
        for path, some in shelves.items()
        for n, title in enumerate(some)
    ]
    master.append({"id": "odd", "title": "Acme descaler for kettle", "category": APPLIANCES})
    shop = Shop(spark, tmp_path)

    def asked():
        return {
            each.product_id or each.suggestion: each
            for each in questions(Results(Warehouse(spark, str(shop.warehouse))))
        }

    shop.night({"master": master}, "categorize,evolve")
    proposal = asked()[KETTLES]
    assert "1 of its 21 products may not belong" in proposal.why and "descaler" not in proposal.details

    accepted = write_csv(tmp_path / "accept.csv", [{"proposal_id": proposal.proposal_id, "answer": "accept"}])
    shop.night({}, "categorize", corrections=accepted)
    rows = {row["product_id"]: row for row in rows_of(shop.warehouse, "categories")}
    odd = rows.pop("odd")
    assert (odd["category"], odd["decision"], odd["safe_category"]) == (KETTLES, "review", APPLIANCES)
    assert [(row["category"], row["decision"]) for row in rows.values()] == [(KETTLES, "accepted")] * 20
    assert asked()["odd"].suggestion == KETTLES

    answer = write_csv(tmp_path / "odd.csv", [{"provider": "master", "product_id": "odd", "category": APPLIANCES}])
    shop.night({}, "categorize", corrections=answer)
    assert shop.by_id("categories", "decision", "master")["odd"] == "accepted"
    assert shop.by_id("categories", "category", "master")["odd"] == APPLIANCES


def test_members_that_were_stored_without_sure_need_the_name_in_their_title(spark):
    titled = [("a", "Dark SOY sauce"), ("b", "Insect killer"), ("c", None)]
    products = spark.createDataFrame(
        [("shop", *row) for row in titled], "provider string, product_id string, title string"
    )
    proposals = spark.createDataFrame(
        [("new", "new_category", "Soy Sauce & Miso"), ("move", "misplaced", "Home")], ["proposal_id", "kind", "name"]
    )
    members = [*(("shop", key, "new") for key in "abc"), ("shop", "b", "move")]
    found = with_sure(spark.createDataFrame(members, ["provider", "product_id", "proposal_id"]), proposals, products)
    assert {(row.proposal_id, row.product_id) for row in found.collect() if row.sure} == {("new", "a"), ("move", "b")}
    assert found.where("not sure").count() == 2
