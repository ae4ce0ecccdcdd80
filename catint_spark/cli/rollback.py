import argparse

from catint_spark.cli.options import add_warehouse, open_pipeline

HELP = "go back to an earlier run's catalog, as a new run"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=int, metavar="RUN", help="a run's number, as `catint history` shows it")
    add_warehouse(parser)


def run(options: argparse.Namespace) -> None:
    print(open_pipeline(options).rollback(options.run))
