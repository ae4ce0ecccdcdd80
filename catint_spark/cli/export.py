import argparse

from catint_spark.cli.options import add_warehouse, open_pipeline
from catint_spark.errors import UserError
from catint_spark.export.targets import endings_for, target

HELP = "write the catalog, the review workbook or any table to a file"
REVIEW_OPTIONS = ("limit", "provider", "category", "attribute")


def add_fields(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fields",
        type=lambda names: [name for name in names.split(",") if name.strip()],
        metavar="NAME,...",
        help="the feeds' other columns to include (default: the setting export.fields)",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", metavar="WHAT", help="catalog, offers, merchant, master, taxonomy, review, or a table")
    add_warehouse(parser)
    parser.add_argument("--to", required=True, metavar="FILE", help="ending in .csv, .tsv, .xlsx, .jsonl or .parquet")
    parser.add_argument("--since", type=int, metavar="RUN", help="only the changes after this run, with deletions")
    add_fields(parser)
    review = parser.add_argument_group("for review")
    review.add_argument("--limit", type=int, metavar="N", help="how many questions (default: 500)")
    review.add_argument("--provider", help="only this provider's products")
    review.add_argument("--category", metavar="PATH", help="only this category and those below it")
    review.add_argument("--attribute", metavar="NAME", help="add a sample of products to label for this attribute")


def run(options: argparse.Namespace) -> None:
    path = target(options.to, endings_for(options.what))
    chosen = {name: value for name in REVIEW_OPTIONS if (value := getattr(options, name)) is not None}
    if chosen and options.what != "review":
        raise UserError(f"--{next(iter(chosen))} is only for the export review.")
    if options.what == "review" and (options.since is not None or options.fields is not None):
        raise UserError("--since and --fields are not for the export review.")
    pipeline = open_pipeline(options)
    from catint_spark.export.exports import export_results, export_review

    if options.what == "review":
        print(export_review(pipeline, path, **chosen))
    else:
        print(export_results(pipeline, options.what, path, since=options.since, fields=options.fields))
