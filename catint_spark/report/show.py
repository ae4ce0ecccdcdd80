"""One product explained, or products found by their title, as text for a terminal."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, Row
from pyspark.sql import functions as F

from catint_spark.compute.frames import arrow_schema, map_batches
from catint_spark.errors import UserError
from catint_spark.pipeline import Pipeline
from catint_spark.products import is_master
from catint_spark.results import Results, price_text
from catint_spark.review.store import CORRECTIONS, OVERRULED
from catint_spark.schema import CORRECTION, KEY
from catint_spark.text.words import words_of
from catint_spark.warehouse import Warehouse

LISTED = 20  # lines of one section
_BASES = {
    "match": "it is the same product as one in the master",
    "context": "the other products under its breadcrumb",
    "nothing": "no word of it is known, so this is a guess",
    "branch": "a person named the branch for its breadcrumb",
    "declared": "its feed names this category",
    "model": "a language model chose it",
    "meaning": "what its text means",
    "unlike": "it resembles no category's products, so this is a guess",
}


def show(pipeline: Pipeline, *words: str, limit: int = 20) -> str:
    """`show(pipeline, provider, product_id)` explains a product. Any other words find the titles that hold them all."""
    if limit < 1:
        raise UserError(f"--limit is {limit}, but must be 1 or more.")
    results = Results(Warehouse(pipeline.spark, pipeline.warehouse))
    lines = list(_Product(results, *words).lines()) if len(words) == 2 else []
    if not lines:
        lines = list(_search(results, " ".join(words), limit))
    if not lines and len(words) == 2 and words[0] in results.providers:
        raise UserError(f"{words[0]} has no product {words[1]!r}, and no title holds both words.")
    # A feed's control characters could otherwise steer the terminal.
    return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in lines or ["No title holds these words."])


def _search(results: Results, query: str, limit: int) -> Iterator[str]:
    wanted = words_of(pa.array([query])).vocabulary.to_pylist()
    if not wanted:
        raise UserError(f"{query!r} holds no word to look for.")
    titles = results.require("products").select(*KEY, "title", price_text().alias("price"))

    def holding(batch: pa.RecordBatch) -> pa.RecordBatch:
        words, holds = words_of(batch["title"]), np.ones(batch.num_rows, bool)
        for word in wanted:
            starts = pc.starts_with(words.vocabulary, word).to_numpy(zero_copy_only=False)
            holds &= words.ids.filter(starts[words.ids.values]).lengths > 0
        return batch.filter(pa.array(holds))

    found = map_batches(titles, holding, arrow_schema(titles))
    rows = found.orderBy(F.length("title"), ~is_master(), *KEY).limit(limit + 1).collect()
    yield from _aligned([row.provider, row.product_id, row.price, row.title] for row in rows[:limit])
    if len(rows) > limit:
        yield "There are more. Add words, or raise --limit."


def _aligned(rows: Iterable[Sequence[str | None]]) -> list[str]:
    cells = [[cell or "" for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


class _Product:
    def __init__(self, results: Results, provider: str, product_id: str) -> None:
        self.results, self.key = results, (provider, product_id)

    def lines(self) -> Iterator[str]:
        """None if no such product was ever loaded."""
        history = self._history()
        if not history:
            return
        offer = self.results.offers().withColumn("price", price_text()).where(self._is(*KEY)).first()
        sections = {"Corrections": self._corrections(), "History": history}
        if offer:
            found = {"Category": self._category(offer), "Attributes": self._attributes()}
            sections = {"Offer": self._offer(offer), **found, **self._duplicates(offer), **sections}
        yield f"{' '.join(self.key)}: {(offer.title or '(no title)') if offer else 'retired'}"
        for heading, lines in sections.items():
            if lines:
                yield from ["", heading, *(f"  {line}" for line in lines)]

    def _is(self, provider: str, product_id: str) -> Column:
        return (F.col(provider) == self.key[0]) & (F.col(product_id) == self.key[1])

    def _rows(self, name: str) -> list[Row]:
        table = self.results.table(name)
        return [] if table is None else table.where(self._is(*KEY)).collect()

    def _offer(self, offer: Row) -> list[str]:
        names = ("brand", "breadcrumb", "price", "availability", "gtin", "mpn", "url", "entity_id")
        cells = {name: offer[name] for name in names} | {"published": "no" if offer.published is False else None}
        return _aligned([name, value] for name, value in (cells | (offer.fields or {})).items() if value)

    def _category(self, offer: Row) -> list[str]:
        filed = [f"the master file has {offer.label}"] if offer.label else []
        for row in self._rows("categories"):
            if row.basis == CORRECTION:
                return [f"{row.category} (corrected)", f"why: {row.evidence[0]}", *filed]
            reasons = [_BASES.get(row.basis), row.evidence and "the words " + ", ".join(row.evidence)]
            return [
                f"{row.category} ({row.confidence:.0%}, {row.decision})",
                f"why: {'; '.join(filter(None, reasons))}",
                *([f"safe: {row.safe_category}"] if row.safe_category not in (None, row.category) else []),
                *(f"or: {other.category} ({other.confidence:.0%})" for other in row.alternatives),
                *filed,
            ]
        return filed

    def _attributes(self) -> list[str]:
        rows = sorted(self._rows("attributes"), key=lambda row: row.attribute)
        return _aligned([row.attribute, row.value, f"{row.confidence:.0%}, from the {row.source}"] for row in rows)

    def _duplicates(self, offer: Row) -> dict[str, list[str]]:
        if (matches := self.results.table("matches")) is None or offer.entity_id is None:
            return {}
        pairs = [
            matches.where(self._is(f"{own}_provider", f"{own}_id")).select(
                f"{other}_provider", f"{other}_id", "evidence"
            )
            for own, other in [("left", "right"), ("right", "left")]
        ]
        others = self.results.offers().join(pairs[0].union(pairs[1]).toDF(*KEY, "why"), KEY, "left")
        is_same = F.col("entity_id") == offer.entity_id
        others = others.where(~self._is(*KEY) & (is_same | F.col("why").isNotNull()))
        others = others.select(*KEY, "title", "why", price_text().alias("price"), is_same.alias("same"))
        rows = others.orderBy(F.desc("same"), *KEY).limit(2 * LISTED).collect()
        return {
            "The same product": _offer_lines([row for row in rows if row.same]),
            "Perhaps the same, for review": _offer_lines([row for row in rows if not row.same]),
        }

    def _corrections(self) -> list[str]:
        if (table := self.results.table(CORRECTIONS)) is None:
            return []
        rows = table.where(self._is(*KEY) | self._is("other_provider", "other_id")).orderBy("run_id", "row").collect()
        lines = [[f"run {row.run_id}", f"{_about(row)}: {row.answer}", f"{row.source}, row {row.row}"] for row in rows]
        for row in self._rows(OVERRULED):
            lines.append(
                [f"run {row.run_id}", f"{row.attribute or 'category'}: {row.master_value}", "the master's edit wins"]
            )
        return _aligned(lines)

    def _history(self) -> list[str]:
        changes = self.results.require("changes").where(self._is(*KEY))
        rows = changes.orderBy(F.desc("run_id"), F.desc("change")).limit(LISTED).collect()
        return _aligned([f"run {row.run_id}", row.attribute or row.change, _moved(row)] for row in reversed(rows))


def _offer_lines(rows: list[Row]) -> list[str]:
    heads = _aligned([row.provider, row.product_id, row.price, row.title] for row in rows)
    whys = [f"    {row.why or 'through other offers'}" for row in rows]
    return [line for pair in zip(heads, whys, strict=True) for line in pair]


def _about(correction: Row) -> str:
    if correction.other_id:
        pair = f"{correction.provider} {correction.product_id} is {correction.other_provider} {correction.other_id}"
        return pair if correction.kind == "pair" else f"{pair}, by a language model"
    return correction.attribute or correction.kind


def _moved(change: Row) -> str | None:
    return f"{change.before or '(none)'} -> {change.after or '(none)'}" if change.before or change.after else None
