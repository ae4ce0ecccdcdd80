import argparse

from catint_spark.cli.options import add_warehouse, open_pipeline

HELP = "list the finished runs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_warehouse(parser)
    parser.add_argument("--last", type=int, default=30, metavar="N", help="how many runs (default: 30)")


def run(options: argparse.Namespace) -> None:
    print(f"{'run':>5}  {'finished (UTC)':16}  {'products':>11}  what changed")
    for summary in open_pipeline(options).history(options.last):
        finished = summary.finished_at[:16].replace("T", " ")
        print(f"{summary.run_id:5}  {finished}  {summary.products:11,}  {summary.headline()}")
