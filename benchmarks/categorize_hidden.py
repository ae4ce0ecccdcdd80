"""Categorizing with a master that lacks whole kinds: how many accepted products are right, and how many are lost."""

import argparse
import hashlib
from pathlib import Path

import pandas as pd
from pyspark.sql import SparkSession

from benchmarks.labelled import read
from benchmarks.timing import print_table
from catint_spark.categorize.estimator import Categorizer
from catint_spark.compute.frames import collect
from catint_spark.engine import spark_session
from catint_spark.schema import KEY
from catint_spark.settings.categorize import CategorizeSettings

HEADER = ["set", "categories", "products that fit", "accepted are right", "accepted of those that fit", "with all"]


def kept_categories(categories: list[str], options: argparse.Namespace) -> list[str]:
    if options.keep:
        return [path for path in categories if path.rpartition(" > ")[2] in options.keep]
    shuffled = sorted(categories, key=lambda path: hashlib.sha256(f"{options.seed}{path}".encode()).digest())
    return shuffled[round(options.hide * len(categories)) :]


def answers(spark: SparkSession, master: pd.DataFrame, folder: Path, settings: CategorizeSettings) -> pd.DataFrame:
    labelled, feed = (spark.createDataFrame(rows).replace("", None) for rows in (master, read(folder / "feed.csv")))
    found = collect(Categorizer(settings).fit(labelled, feed).transform(feed)).to_pandas()
    found = found.merge(read(folder / "gold.csv"), on=KEY)
    return found.assign(accepted=found.decision == "accepted", right=found.category == found.label)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each with master.csv, feed.csv and gold.csv")
    parser.add_argument("--hide", type=float, default=0.3, help="the share of the master's categories to hide")
    parser.add_argument("--keep", nargs="+", help="instead, keep only the categories with these last names")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    spark, settings, rows = spark_session(small=True), CategorizeSettings(), []
    for folder in options.folders:
        master = read(folder / "master.csv")
        kept = kept_categories(sorted(set(master.category)), options)
        part, whole = (
            answers(spark, given, folder, settings) for given in (master[master.category.isin(kept)], master)
        )
        shares = [found.accepted[found.label.isin(kept)].mean() for found in (part, whole)]
        rows.append((folder.name, len(kept), part.label.isin(kept).mean(), part.right[part.accepted].mean(), *shares))
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
