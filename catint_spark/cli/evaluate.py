import argparse
import json
from typing import TYPE_CHECKING

from catint_spark.cli.options import add_warehouse, open_pipeline
from catint_spark.errors import UserError

if TYPE_CHECKING:
    from catint_spark.categorize.evaluation import Evaluation

HELP = "measure categories on the master's held-out labels, and clusters"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_warehouse(parser)
    parser.add_argument("--json", action="store_true", help="print the measures as JSON")


def run(options: argparse.Namespace) -> None:
    spark = open_pipeline(options).spark
    from catint_spark.categorize.stage import fitted
    from catint_spark.cluster.stage import measures
    from catint_spark.pipeline import open_catalog

    catalog = open_catalog(spark, options.warehouse)
    categorizer, clusters = fitted(catalog), measures(catalog)
    if not categorizer and not clusters:
        raise UserError(f"{options.warehouse} has no categories or clusters. Run those stages first.")
    evaluation = categorizer.evaluate() if categorizer else None
    if options.json:
        categories = evaluation and evaluation._asdict() | {"confusions": [c._asdict() for c in evaluation.confusions]}
        print(json.dumps({"categories": categories, "clusters": clusters}))
        return
    if evaluation:
        print("\n".join(_lines(evaluation)))
    if clusters:
        print("Clusters")
        print("\n".join(f"  {name.replace('_', ' '):24}{value:.3f}" for name, value in clusters.items()))


def _lines(evaluation: "Evaluation") -> list[str]:
    if not evaluation.products:
        return ["Categories: the master has no labels to measure them on."]
    shares = {"accuracy": evaluation.accuracy}
    shares |= {f"accuracy at level {level}": share for level, share in enumerate(evaluation.accuracy_by_level, 1)}
    shares |= {"would be accepted": evaluation.accepted, "right among those": evaluation.accepted_precision}
    return [
        f"Categories, on {evaluation.products:,} held-out master products",
        *(f"  {name:24}{share:.1%}" for name, share in shares.items() if share is not None),
        *(["Most confused"] if evaluation.confusions else []),
        *(f"  {pair.products:6,}  {pair.one}  <->  {pair.other}" for pair in evaluation.confusions),
    ]
