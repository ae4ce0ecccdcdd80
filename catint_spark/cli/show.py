import argparse

from catint_spark.cli.options import add_warehouse, open_pipeline

HELP = "explain one product, or find products by their title"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="WORD", help="PROVIDER ID, or some words of a title")
    add_warehouse(parser)
    parser.add_argument("--limit", type=int, default=20, metavar="N", help="how many products to find (default: 20)")


def run(options: argparse.Namespace) -> None:
    pipeline = open_pipeline(options)
    from catint_spark.report.show import show

    print(show(pipeline, *options.words, limit=options.limit))
