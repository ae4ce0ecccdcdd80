import argparse

from catint_spark.cli.export import add_fields
from catint_spark.cli.options import add_warehouse, open_pipeline
from catint_spark.export.targets import PAGE_ENDINGS, target

HELP = "write the last run's results as one HTML page"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_warehouse(parser)
    parser.add_argument("--to", default="catint-report.html", metavar="FILE", help="default: catint-report.html")
    add_fields(parser)


def run(options: argparse.Namespace) -> None:
    path = target(options.to, PAGE_ENDINGS)
    pipeline = open_pipeline(options)
    from catint_spark.report.page import report

    print(f"Wrote {report(pipeline, fields=options.fields).save(path)}.")
