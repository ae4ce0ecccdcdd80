"""The exports by name."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.frames import from_columns
from catint_spark.errors import UserError, suggestion
from catint_spark.export import merchant, views
from catint_spark.export.files import write_lines, write_rows
from catint_spark.export.review_workbook import COLUMNS, write_review
from catint_spark.export.since import changes_between, key_of
from catint_spark.export.targets import TABLE_ENDINGS, endings_for, replacing, target
from catint_spark.pipeline import Pipeline
from catint_spark.pipeline.draft import LOGS
from catint_spark.pipeline.rollback import require_kept
from catint_spark.results import Results
from catint_spark.review.questions import questions
from catint_spark.warehouse import Warehouse
from catint_spark.warehouse.runs import RUNS

VIEWS: dict[str, Callable[[Results], DataFrame]] = {
    "catalog": views.catalog,
    "offers": views.offers,
    "master": views.master,
    "taxonomy": views.taxonomy,
}
_NUMBERS = {"number": pa.int64(), "confidence": pa.float64(), "stands_for": pa.int64()}
_QUESTION = pa.schema([(name, _NUMBERS.get(name, pa.string())) for name in ("number", *COLUMNS)])


@dataclass(frozen=True)
class Exported:
    path: Path
    rows: int
    incomplete: int = 0  # a Merchant feed's items that lack a required field
    missing: dict[str, int] = field(default_factory=dict)  # how many lack each

    def __str__(self) -> str:
        lacking = ", ".join(f"{name} {count:,}" for name, count in self.missing.items())
        gaps = f" {self.incomplete:,} lack a field that Google requires ({lacking})." if self.incomplete else ""
        return f"Wrote {self.rows:,} row{'s' * (self.rows != 1)} to {self.path}.{gaps}"


def export_results(
    pipeline: Pipeline, what: str, to: str | Path, *, since: int | None = None, fields: Iterable[str] | None = None
) -> Exported:
    """Write `catalog`, `offers`, `merchant`, `master`, `taxonomy`, `review` or any table to a file on this machine.

    `since` is a run, after which only the changes are wanted. `fields` takes the place of `export.fields`.
    """
    path = target(to, endings_for(what))
    is_merchant = what == "merchant" or path.suffix.lower() == ".xml"
    if since is not None and (is_merchant or what == "review" or path.suffix.lower() == ".txt"):
        raise UserError(f"{path} can't hold deletions, so it is always whole. Leave out --since.")
    if what == "review":
        return export_review(pipeline, path)
    results = Results(Warehouse(pipeline.spark, pipeline.warehouse))
    results.show_fields(fields)
    if is_merchant:
        return _merchant_feed(merchant.merchant_items(views.catalog(results)), path)
    rows = _rows(results, what) if since is None else _changes(results, what, since)
    if path.suffix.lower() == ".txt":
        return Exported(path, write_lines(rows, views.taxonomy_line(), path, ["path"]))
    return Exported(path, write_rows(rows, path, what, key_of(what)))


def export_review(
    pipeline: Pipeline,
    to: str | Path,
    *,
    limit: int = 500,
    provider: str | None = None,
    category: str | None = None,
    attribute: str | None = None,
) -> Exported:
    """Write the review queue. Once its `answer` column is filled, the file is a run's `corrections`."""
    path, results = target(to, TABLE_ENDINGS), Results(Warehouse(pipeline.spark, pipeline.warehouse))
    asked = questions(results, limit, provider, category, attribute)
    if path.suffix.lower() == ".xlsx":
        categories = sorted(row.path for row in views.taxonomy(results).select("path").collect())
        with replacing(path) as draft:
            write_review(draft, asked, categories)
    else:
        rows = [{"number": number} | asdict(question) for number, question in enumerate(asked, 1)]
        table = from_columns(pipeline.spark, pa.Table.from_pylist(rows, _QUESTION), _QUESTION)
        write_rows(table, path, "review", ["number"])
    return Exported(path, len(asked))


def _rows(results: Results, what: str) -> DataFrame:
    if what in VIEWS:
        return VIEWS[what](results)
    names = sorted({*VIEWS, "merchant", "review", RUNS, *results.run.versions})
    if what not in names:
        raise UserError(f"There is no export {what}.{suggestion(what, names)} There are: {', '.join(names)}.")
    return results.warehouse.require(what)


def _changes(results: Results, what: str, since: int) -> DataFrame:
    now, run = _rows(results, what), results.warehouse.run(since)
    if what in (*LOGS, RUNS):
        return now.where(F.col("run_id") > since)
    require_kept(results.warehouse, run)
    earlier = Results(results.warehouse, run)
    earlier.fields = results.fields
    needed = {"catalog": "golden", "offers": "products", "master": "products", "taxonomy": "products"}.get(what, what)
    if needed not in run.versions or (what == "master" and what not in earlier.providers):
        return changes_between(now.limit(0), now, key_of(what))
    return changes_between(VIEWS[what](earlier) if what in VIEWS else earlier.require(what), now, key_of(what))


def _merchant_feed(items: DataFrame, path: Path) -> Exported:
    if path.suffix.lower() == ".xml":
        rows = write_lines(items, merchant.item_line(items), path, ["id"], merchant.HEAD, merchant.TAIL)
    else:
        rows = write_rows(items, path, "merchant", ["id"])
    return Exported(path, rows, *merchant.gaps(items))
