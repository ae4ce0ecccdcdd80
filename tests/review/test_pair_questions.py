from types import SimpleNamespace

from pyspark.sql import functions as F

from catint_spark.review.pair_questions import pair_questions


def test_the_most_doubtful_decisions_come_first_with_the_entities_other_offers(spark):
    offers = [
        *((provider, "kettle", "kettles") for provider in "abc"),
        ("d", "kettle", "another kettle"),
        *((provider, kind, kind) for kind in ("lamp", "vase") for provider in "ab"),
        *((provider, "hose", f"hose of {provider}") for provider in "ab"),
    ]
    matches = [
        ("a", "kettle", "b", "kettle", 0.99, "accepted"),
        ("a", "kettle", "c", "kettle", 0.98, "accepted"),
        ("a", "kettle", "d", "kettle", 0.48, "review"),
        ("b", "kettle", "d", "kettle", 0.46, "review"),
        ("a", "lamp", "b", "lamp", 0.55, "accepted"),
        ("a", "vase", "b", "vase", 0.97, "accepted"),
        ("a", "hose", "b", "hose", 0.31, "review"),
    ]
    offers = spark.createDataFrame(offers, ["provider", "product_id", "entity_id"])
    offers = offers.withColumns({"title": F.initcap("product_id"), "price": F.lit("9"), "wanted": F.lit(True)})
    matches = spark.createDataFrame(
        matches, ["left_provider", "left_id", "right_provider", "right_id", "score", "decision"]
    )
    tables = {"matches": matches.withColumn("evidence", F.lit("same title"))}

    asked = pair_questions(SimpleNamespace(table=tables.get), offers, 10)
    assert [(question.product_id, question.stands_for, question.why) for question in asked] == [
        ("kettle", 2, "same title. With the first: b's Kettle (9); c's Kettle (9)"),
        ("lamp", 1, "Merged, with doubt: same title"),
        ("hose", 1, "same title"),
    ]
