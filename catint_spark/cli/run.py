import argparse
import json
from dataclasses import asdict
from pathlib import Path

from catint_spark.cli.bar import progress_bar
from catint_spark.cli.options import add_settings, add_warehouse, is_small_job, settings_from
from catint_spark.engine import require_pyspark, spark_session
from catint_spark.settings.config import parse_assignments

HELP = "load the master and the feeds, and bring the integrated catalog up to date"
HELD = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_warehouse(parser)
    parser.add_argument("--master", metavar="PATH", help="your own catalog; its categories are the labels")
    parser.add_argument(
        "--feed",
        action="extend",
        nargs="+",
        default=[],
        metavar="[PROVIDER=]PATH",
        help="a file, folder, glob or table",
    )
    parser.add_argument("--taxonomy", metavar="PATH", help="Google's or Shopify's taxonomy file, or one path a line")
    parser.add_argument(
        "--stages", help="some of match,categorize,attributes,cluster,evolve (default: all that have their inputs)"
    )
    add_settings(parser)
    parser.add_argument("--partial", action="store_true", help="the inputs list changes, not whole catalogs")
    parser.add_argument("--force", action="append", default=[], metavar="PROVIDER", help="let a held feed in")
    parser.add_argument("--retire", action="append", default=[], metavar="PROVIDER", help="remove a provider")
    parser.add_argument("--refit", action="store_true", help="learn all models again")
    parser.add_argument("--corrections", metavar="PATH", help="an answered review workbook, or a CSV or table")
    parser.add_argument("--events", metavar="PATH", help="what customers viewed, for profiles (sets attributes.events)")
    parser.add_argument("--dry-run", action="store_true", help="show what would change, and write nothing")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")


def run(options: argparse.Namespace) -> int:
    settings = settings_from(options) if options.config else None
    overrides = parse_assignments(options.set)
    if options.events:
        is_local = Path(options.events).exists()  # later runs remember the path, wherever they start
        overrides["attributes.events"] = str(Path(options.events).resolve()) if is_local else options.events
    require_pyspark()
    from catint_spark.pipeline import Pipeline
    from catint_spark.pipeline.request import Request

    request = Request.of(
        master=options.master,
        feeds=options.feed,
        taxonomy=options.taxonomy,
        stages=options.stages,
        partial=options.partial,
        force=options.force,
        retire=options.retire,
        refit=options.refit,
        dry_run=options.dry_run,
        corrections=options.corrections,
    )
    paths = [source.path for source in request.all_sources(settings.providers if settings else {})]
    spark = spark_session(small=is_small_job(paths, options.warehouse if Path(options.warehouse).exists() else None))
    with progress_bar() as progress:
        pipeline = Pipeline(options.warehouse, settings, overrides=overrides, spark=spark, progress=progress)
        summary = pipeline.submit(request)
    print(json.dumps(asdict(summary), indent=2) if options.json else summary)
    return HELD if summary.held else 0
