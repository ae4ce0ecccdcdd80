"""Arguments that several commands take."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from catint_spark.engine import spark_session
from catint_spark.settings import Settings
from catint_spark.settings.config import build_settings, merge, parse_assignments, read_config

if TYPE_CHECKING:
    from catint_spark.pipeline import Pipeline

SMALL_FEED_BYTES = 4 * 2**20
SMALL_WAREHOUSE_BYTES = 16 * 2**20


def add_warehouse(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--warehouse", required=True, metavar="DIR|CATALOG.SCHEMA", help="where the Delta tables are")


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE.toml", help="a file of settings")
    parser.add_argument("--set", action="append", default=[], metavar="SECTION.KEY=VALUE", help="one setting")


def settings_from(options: argparse.Namespace) -> Settings:
    config = read_config(options.config) if options.config else {}
    return build_settings(merge(config, parse_assignments(options.set)))


def remark(line: str) -> None:
    # One write, so that the lines of stages that run side by side stay apart.
    print(f"{line}\n", end="", file=sys.stderr, flush=True)


def is_small_job(feeds: Iterable[str] = (), warehouse: str | None = None) -> bool:
    """Return whether the job ends before Spark's compilers pay for themselves, at about 40,000 products."""
    return _are_within(feeds, SMALL_FEED_BYTES) and _are_within([warehouse] if warehouse else [], SMALL_WAREHOUSE_BYTES)


def _are_within(paths: Iterable[str], most_bytes: int) -> bool:
    """Return whether these are local files or folders, of at most so many bytes in all."""
    total = 0
    for path in map(Path, paths):
        if not path.exists():
            return False
        for file in path.rglob("*") if path.is_dir() else [path]:
            is_model = file.parent.name.endswith(("_model", "_encoder", "_vectors"))  # large for any catalog
            total += file.stat().st_size if file.is_file() and not is_model else 0
            if total > most_bytes:
                return False
    return True


def open_pipeline(options: argparse.Namespace) -> "Pipeline":
    """For a command that reads a warehouse."""
    spark = spark_session(small=is_small_job(warehouse=options.warehouse))
    from catint_spark.pipeline import Pipeline

    return Pipeline(options.warehouse, spark=spark)
