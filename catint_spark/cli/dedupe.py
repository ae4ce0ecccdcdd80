"""`catint dedupe`: the results of a query from several sources, without their duplicates."""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from catint_spark.cli.options import add_settings, is_small_job, remark, settings_from
from catint_spark.engine import spark_session
from catint_spark.errors import UserError
from catint_spark.export.targets import endings_for, target
from catint_spark.settings.source import parse_source

HELP = "merge the duplicates among some files into one row each, with no warehouse"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="[PROVIDER=]FILE", help="the results of each source")
    parser.add_argument(
        "--to", metavar="FILE", help="ending in .csv, .tsv, .xlsx, .jsonl or .parquet (default: print CSV)"
    )
    add_settings(parser)


def run(options: argparse.Namespace) -> None:
    sources, settings = list(map(parse_source, options.files)), settings_from(options)
    path = target(options.to, endings_for("golden")) if options.to else None
    spark = spark_session(small=is_small_job(source.path for source in sources))
    from catint_spark.export.files import write_rows
    from catint_spark.feeds.load import load_feeds
    from catint_spark.match.online import dedupe

    load = load_feeds(spark, sources, settings, {})
    if errors := [report.error for report in load.reports if report.error]:
        raise UserError("\n".join(errors))
    for report in load.reports:
        if report.rejected:
            remark(f"{report.source.label}: {report.rejected:,} rows are unusable; `catint check` says why")
    rows = dedupe(load.products, settings.match, settings.text)
    with TemporaryDirectory() as folder:
        written = path or Path(folder, "products.csv")
        count = write_rows(rows, written, "products", ["title", "entity_id"])
        if not path:
            with written.open(encoding="utf-8", newline="") as lines:
                shutil.copyfileobj(lines, sys.stdout)
    remark(f"{sum(report.products for report in load.reports):,} results are {count:,} products")
