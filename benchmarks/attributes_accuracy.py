"""The most frequent value, naive Bayes, EM and the default method, on sets with known answers.

Each folder of DIR holds master.csv with the labelled products, feed.csv, and gold.csv with the feed's values.

    python -m benchmarks.attributes_accuracy --data DIR
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

from benchmarks.timing import print_table
from catint_spark.attributes.estimator import AttributeLearner
from catint_spark.engine import spark_session
from catint_spark.schema import KEY
from catint_spark.settings.attributes import AttributeSettings


def calibration(confidence: pd.Series, right: pd.Series) -> float:
    """One less the expected calibration error, in ten bins."""
    return 1 - (confidence - right).groupby(np.minimum(confidence * 10, 9).astype(int)).sum().abs().sum() / len(right)


def measure(spark: SparkSession, folder: Path) -> Iterator[list[object]]:
    labelled, gold = (pd.read_csv(folder / name, dtype=str) for name in ("master.csv", "gold.csv"))
    master, feed = (
        spark.read.csv(str(folder.resolve() / name), header=True, multiLine=True, escape='"')
        for name in ("master.csv", "feed.csv")
    )
    names, truth = tuple(gold.columns.drop(KEY)), gold.melt(KEY, var_name="attribute", value_name="truth")
    columns = [(truth.attribute.map(labelled.mode().iloc[0]) == truth.truth).groupby(truth.attribute).mean()]
    for method in ("nb", "em", "auto"):
        found = AttributeLearner(AttributeSettings(names, method)).fit(master, feed).transform(feed).toPandas()
        rows = truth.merge(found, "left", [*KEY, "attribute"]).eval("right = value == truth", engine="python")
        columns.append(rows.groupby("attribute").right.mean())
    columns.append(
        pd.Series({name: calibration(part.confidence, part.right) for name, part in rows.groupby("attribute")})
    )
    table = pd.concat(columns, axis=1)
    table.loc["mean"] = table.mean()
    yield from ([folder.name, name, *(f"{figure:.3f}" for figure in figures)] for name, *figures in table.itertuples())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    folders = sorted(path.parent for path in parser.parse_args().data.glob("*/gold.csv"))
    spark = spark_session(small=True)
    header = ["set", "attribute", "most frequent", "nb", "em", "auto", "calibration of auto"]
    print_table(header, [row for folder in folders for row in measure(spark, folder)])


if __name__ == "__main__":
    main()
