"""What a night costs beside the first load, and whether many nights drift from a fresh load.

python -m benchmarks.nightly --products 1000000 --nights 1
python -m benchmarks.nightly --products 10000 --categories 100 --nights 30 --fresh
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.generator import Shape, generate, write_csv
from benchmarks.timing import print_table, timed
from catint_spark import Pipeline, spark_session
from catint_spark.pipeline.summary import RunSummary
from catint_spark.schema import KEY


class Nights:
    """Each night a share of the products changes: a quarter each is added, removed, retitled and repriced."""

    def __init__(self, shape: Shape, nights: int, share: float) -> None:
        self.each, self.rng = int(shape.products * share / 4), np.random.default_rng(shape.seed)
        pool = generate(Shape(**vars(shape) | {"products": shape.products + nights * self.each}))
        pool = pool.take(self.rng.permutation(len(pool)))
        self.live, self.waiting = pool[: shape.products], pool[shape.products :]

    def advance(self) -> None:
        place = self.rng.permutation(len(self.live)) // self.each
        title, price = self.live["title"], self.live["price"]
        live = self.live.drop_columns(["title", "price"])
        live = live.add_column(
            2, "title", pc.if_else(place == 0, pc.binary_join_element_wise(title, "new", " "), title)
        )
        live = live.add_column(6, "price", pc.if_else(place == 1, pc.add(pc.round(price), 0.5), price))
        self.live = pa.concat_tables([live.filter(place != 2), self.waiting[: self.each]])
        self.waiting = self.waiting[self.each :]


def run(pipeline: Pipeline, folder: Path) -> tuple[RunSummary, float]:
    return timed(lambda: pipeline.run(folder / "master.csv", folder / "feed.csv"))


def quality(pipeline: Pipeline, folder: Path) -> tuple[float, float]:
    """The categories' accuracy, and the F1 of the pairs that share an entity."""
    gold = pipeline.spark.read.csv(str(folder / "gold.csv"), header=True)
    right = (F.col("category") == F.col("true_category")).cast("double")
    accuracy = pipeline.table("categories").join(gold, KEY, "inner").agg(F.avg(right)).collect()[0][0]
    entities = pipeline.table("entities").join(gold, KEY, "inner")

    def pairs(*columns: str) -> int:
        return entities.groupBy(*columns).count().agg(F.sum(F.col("count") * (F.col("count") - 1))).collect()[0][0]

    return accuracy, 2 * pairs("entity_id", "true_entity") / (pairs("entity_id") + pairs("true_entity"))


def moved_untouched(changes: DataFrame, run_id: int) -> dict[str, int]:
    """Products that were not in the night's changes, yet got another category or entity."""
    tonight = changes.where(F.col("run_id") == run_id)
    touched = tonight.where(F.col("change").isin("added", "edited", "retired"))
    moved = tonight.where(F.col("change").isin("category", "entity")).join(touched, KEY, "left_anti")
    return dict(map(tuple, moved.groupBy("change").count().collect()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--products", type=int, default=1_000_000)
    parser.add_argument("--categories", type=int, default=700)
    parser.add_argument("--nights", type=int, default=1)
    parser.add_argument("--share", type=float, default=0.01, help="of the products, changed each night")
    parser.add_argument("--fresh", action="store_true", help="compare the last night with a fresh load")
    options = parser.parse_args()
    spark = spark_session(small=options.products <= 50_000)
    nights = Nights(Shape(options.products, options.categories), options.nights, options.share)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_csv(generate(Shape(2_000, 20)), folder)
        run(Pipeline(folder / "warm-up", spark=spark), folder)
        pipeline, rows = Pipeline(folder / "warehouse", spark=spark), []
        for night in range(options.nights + 1):
            if night:
                nights.advance()
            write_csv(nights.live, folder)
            summary, seconds = run(pipeline, folder)
            refitted = [name for name, stage in summary.stages.items() if stage.action == "refitted"]
            moved = moved_untouched(pipeline.table("changes"), summary.run_id)
            rows.append([night or "first load", seconds, ", ".join(refitted), moved or ""])
            print(rows[-1], summary.seconds, flush=True)
        print_table(["night", "seconds", "refitted", "untouched products that moved"], rows)
        figures = [["after the last night", *quality(pipeline, folder)]]
        if options.fresh:
            fresh = Pipeline(folder / "fresh", spark=spark)
            run(fresh, folder)
            figures.append(["a fresh load", *quality(fresh, folder)])
        print_table(["catalog", "accuracy", "F1"], figures)


if __name__ == "__main__":
    main()
