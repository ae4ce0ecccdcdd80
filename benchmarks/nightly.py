"""What a night costs beside the first load, and whether many nights drift from a fresh load.

Each provider has a file of its own. After the nights on which all change comes one on which only one provider does.

python -m benchmarks.nightly --products 1000000 --nights 1
python -m benchmarks.nightly --products 10000 --categories 100 --nights 30 --fresh
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.generator import Shape, generate, write_csv
from benchmarks.meter import Cost, measure
from benchmarks.timing import print_table
from catint_spark import Pipeline, spark_session
from catint_spark.pipeline.summary import RunSummary
from catint_spark.schema import KEY

_AS_TEXT = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(["id", "gtin", "price"], pa.string()))


class Nights:
    """Each night a share of the products changes: a quarter each is added, removed, retitled and repriced."""

    def __init__(self, shape: Shape, nights: int, share: float) -> None:
        self.each, self.rng = int(shape.products * share / 4), np.random.default_rng(shape.seed)
        pool = generate(Shape(**vars(shape) | {"products": shape.products + nights * self.each}))
        pool = pool.take(self.rng.permutation(len(pool)))
        self.live, self.waiting = pool[: shape.products], pool[shape.products :]

    def advance(self, provider: str | None = None) -> None:
        """With a `provider`, only its products change."""
        place = self.rng.permutation(len(self.live)) // self.each
        arriving, self.waiting = self.waiting[: self.each], self.waiting[self.each :]
        if provider:
            place = np.where(pc.equal(self.live["provider"], provider), place, -1)
            arriving = arriving.filter(pc.equal(arriving["provider"], provider))
        title, price = self.live["title"], self.live["price"]
        changed = {
            "title": pc.if_else(place == 0, pc.binary_join_element_wise(title, "new", " "), title),
            "price": pc.if_else(place == 1, pc.add(pc.round(price), 0.5), price),
        }
        live = pa.table({name: changed.get(name, self.live[name]) for name in self.live.column_names})
        self.live = pa.concat_tables([live.filter(place != 2), arriving])

    def write(self, folder: Path) -> None:
        write_csv(self.live, folder)
        feed = pyarrow.csv.read_csv(folder / "feed.csv", convert_options=_AS_TEXT)
        (folder / "feeds").mkdir(exist_ok=True)
        for provider in feed["provider"].unique().to_pylist():
            rows = feed.filter(pc.equal(feed["provider"], provider)).drop_columns(["provider"])
            pyarrow.csv.write_csv(rows, folder / "feeds" / f"{provider}.csv")


def run(pipeline: Pipeline, folder: Path) -> tuple[RunSummary, Cost]:
    summaries, feeds = [], sorted((folder / "feeds").iterdir())
    cost = measure(lambda: summaries.append(pipeline.run(folder / "master.csv", feeds)), folder / "events", True)
    return summaries[0], cost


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
    nights = Nights(Shape(options.products, options.categories), options.nights + 1, options.share)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        warm_up = Nights(Shape(2_000, 20), 2, options.share)
        for _ in range(2):
            warm_up.write(folder)
            run(Pipeline(folder / "warm-up", spark=spark), folder)
            warm_up.advance()
        pipeline, rows = Pipeline(folder / "warehouse", spark=spark), []
        scheduler = spark.sparkContext._jsc.sc().dagScheduler()
        one = min(set(nights.live["provider"].unique().to_pylist()) - {"master"})
        for night in ["first load", *range(1, options.nights + 1), "one provider"]:
            if night != "first load":
                nights.advance(one if night == "one provider" else None)
            nights.write(folder)
            jobs = scheduler.nextJobId()
            summary, cost = run(pipeline, folder)
            jobs, share = scheduler.nextJobId() - jobs, cost.seconds / rows[0][1] if rows else 1
            refitted = [name for name, stage in summary.stages.items() if stage.action == "refitted"]
            moved = moved_untouched(pipeline.table("changes"), summary.run_id)
            rows.append([night, cost.seconds, f"{share:.0%}", jobs, cost.task_mb, ", ".join(refitted), moved or ""])
            print(rows[-1], summary.seconds, flush=True)
        print_table(["night", "seconds", "share", "jobs", "task MB", "refitted", "untouched products that moved"], rows)
        figures = [["after the last night", *quality(pipeline, folder)]]
        if options.fresh:
            fresh = Pipeline(folder / "fresh", spark=spark)
            run(fresh, folder)
            figures.append(["a fresh load", *quality(fresh, folder)])
        print_table(["catalog", "accuracy", "F1"], figures)


if __name__ == "__main__":
    main()
