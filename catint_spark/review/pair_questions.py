"""Which pairs of offers to ask a person about."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.products import with_sides
from catint_spark.results import Results
from catint_spark.review.answers import NO, PAIR
from catint_spark.review.question import Question
from catint_spark.review.store import CORRECTIONS
from catint_spark.schema import KEY, SIDES


def pair_questions(results: Results, offers: DataFrame, limit: int) -> list[Question]:
    """One answer settles all the pairs between two entities."""
    if (matches := results.table("matches")) is None:
        return []
    offers = offers.select(*KEY, "title", "price", "entity_id", "wanted")
    between = F.sort_array(F.array("left_entity_id", "right_entity_id")).alias("between")
    pairs = with_sides(matches.where(F.col("decision") == "review"), offers).where("left_wanted or right_wanted")
    shown = [f"{side}_{name}" for side in SIDES for name in ("provider", "id", "title", "price")]
    best = F.max(F.struct("score", *shown, "evidence")).alias("best")
    groups = pairs.groupBy(between).agg(best, F.count("*").alias("pairs"))
    if (corrections := results.table(CORRECTIONS)) is not None:
        apart = corrections.where((F.col("kind") == PAIR) & (F.col("answer") == NO))
        apart = apart.select(*KEY, "other_provider", "other_id").toDF(*shown[:2], *shown[4:6])
        groups = groups.join(with_sides(apart, offers).select(between), "between", "left_anti")
    likeliest = groups.orderBy(F.desc(F.col("pairs") * F.col("best.score")), "between").limit(limit)
    return [
        Question(
            PAIR,
            title=_priced(row.left_title, row.left_price),
            details=_priced(row.right_title, row.right_price),
            confidence=row.score,
            why=row.evidence,
            stands_for=row.pairs,
            provider=row.left_provider,
            product_id=row.left_id,
            other_provider=row.right_provider,
            other_id=row.right_id,
        )
        for row in likeliest.select("best.*", "pairs").collect()
    ]


def _priced(title: str | None, price: str | None) -> str | None:
    return f"{title} ({price})" if price else title
