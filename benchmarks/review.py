"""What answering the review queue teaches, beside answering random products.

    python -m benchmarks.review --data DIR

DIR holds master.csv, feed.csv and gold.csv (provider, product_id, label). A gain is the change in accuracy
on the products that were not answered, from the first run to the run with the answers.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.timing import print_table
from catint_spark import Pipeline
from catint_spark.export.exports import export_review
from catint_spark.schema import KEY


def right(pipeline: Pipeline, gold: pd.Series) -> pd.Series:
    return pipeline.table("categories").select(*KEY, "category").toPandas().set_index(KEY).category[gold.index] == gold


def answered(first: Pipeline, answers: pd.Series, folder: Path) -> Pipeline:
    """A copy of the warehouse, after a run with these answers."""
    pipeline = Pipeline(shutil.copytree(first.warehouse, folder))
    answers.rename("category").to_csv(path := folder.with_suffix(".csv"))
    pipeline.run(stages="categorize", corrections=path)
    return pipeline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--answers", type=int, default=300)
    parser.add_argument("--draws", type=int, default=3, help="of random products")
    options = parser.parse_args()
    gold = pd.read_csv(options.data / "gold.csv", dtype=str).set_index(KEY).label
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        first = Pipeline(folder / "first")
        first.run(options.data / "master.csv", options.data / "feed.csv", stages="categorize")
        before = right(first, gold)
        queue = pd.read_csv(export_review(first, folder / "review.csv").path, dtype=str).head(options.answers)
        chosen = {"review queue": gold[queue.dropna(subset=KEY).set_index(KEY).index]}
        chosen |= {f"random {seed}": gold.sample(options.answers, random_state=seed) for seed in range(options.draws)}
        rows = []
        for how, answers in chosen.items():
            after = right(answered(first, answers, folder / how), gold)
            old, new = (100 * marks.drop(answers.index).mean() for marks in (before, after))
            rows.append([how, len(answers), old, new, new - old])
    print_table(["products answered", "answers", "accuracy before", "after", "gain"], rows)
    print(f"\nThe queue gains {rows[0][-1] / pd.Series([row[-1] for row in rows[1:]]).mean():.2f} times as much.")


if __name__ == "__main__":
    main()
