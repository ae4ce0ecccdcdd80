"""`catint crawl`: save a shop's pages, to be read as a feed."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from catint_spark.cli.options import progress
from catint_spark.errors import UserError
from catint_spark.settings.checks import require

HELP = "Save a shop's pages into a folder, which can then be a feed."

_SHOWN_FAILURES = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="the shop's address, or that of one of its sitemaps")
    parser.add_argument("--to", required=True, type=Path, metavar="DIR", help="the folder for the pages")
    parser.add_argument("--delay", type=float, default=1.0, metavar="SECONDS", help="between requests (default: 1)")
    parser.add_argument("--max-pages", type=int, default=10_000, metavar="N", help="stop after these (default: 10000)")


def run(options: argparse.Namespace) -> None:
    require(options.delay >= 0, "--delay", options.delay, "0 or more")
    require(options.max_pages > 0, "--max-pages", options.max_pages, "1 or more")
    if find_spec("scrapy") is None:
        raise UserError("Scrapy is not installed. Install catint with its crawl extra: pip install '.[crawl]'")
    from catint_spark.feeds.crawl import Crawl, save_pages

    crawl = Crawl(options.url, options.to, options.delay, options.max_pages)
    progress(f"Saving up to {crawl.max_pages:,} pages into {crawl.folder}, {crawl.delay:g} s apart.")
    save_pages(crawl)
    for failure in crawl.failures[:_SHOWN_FAILURES]:
        progress(f"Left out {failure}")
    limit = " That is the limit of --max-pages, so the shop may have more." if crawl.saved == crawl.max_pages else ""
    print(f"Saved {crawl.saved:,} pages in {crawl.folder}, and left out {len(crawl.failures):,}.{limit}")
