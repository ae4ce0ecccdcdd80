"""A batch of products to rows of `attributes`: for each attribute, the best of what is known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from catint_spark.attributes.model import AttributeModel
from catint_spark.attributes.spelling import speller
from catint_spark.attributes.stated import STATED, Found, canonical, in_text, kind_of
from catint_spark.compute.arrays import concatenate
from catint_spark.compute.frames import as_batch
from catint_spark.feeds.headers import field_name
from catint_spark.feeds.values.columns import as_mask, map_distinct, where
from catint_spark.products import product_schema
from catint_spark.schema import KEY
from catint_spark.text.words import words_of

ATTRIBUTE = product_schema(
    ("attribute", pa.string()),
    ("value", pa.string()),
    ("confidence", pa.float64()),
    ("origin", pa.string()),
    ("source", pa.string()),
)
ANSWER = ATTRIBUTE.append(pa.field("brand", pa.string()))
APPLIES, DOES_NOT_APPLY = "yes", "no"


def scope_target(name: str) -> str:
    """The learner's target that says, for a product without a category, whether an attribute applies."""
    return f"#applies {name}"


@dataclass(frozen=True)
class Answers:
    """A batch holds `given_N` and `applies_N` for each of `names`, and `given_KIND` for each stated kind."""

    names: Sequence[str]
    model: AttributeModel | None

    def rows(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        stated = in_text(words_of(batch["own_title"]), batch["description"])
        certain = np.ones(batch.num_rows)
        known = {
            kind: [Found("column", canonical(kind, batch[f"given_{kind}"]), certain), *stated[kind]] for kind in STATED
        }
        learned = {}
        if self.model:
            inferred = self._inferred(self.model, batch)
            for place, name in enumerate(self.names):
                spell = speller(self.model.learned.classes[name])
                extracted = known.pop(kind_of(field_name(name)) or "", [])[1:]
                learned[name] = [
                    Found("column", map_distinct(spell, batch[f"given_{place}"]), certain),
                    inferred[name],
                    *(found._replace(values=map_distinct(spell, found.values)) for found in extracted),
                ]
        return concatenate([part for name, found in (learned | known).items() for part in _best(batch, name, found)])

    def _inferred(self, model: AttributeModel, batch: pa.RecordBatch) -> dict[str, Found]:
        rankings, inferred = model.rank(batch), {}
        for place, name in enumerate(self.names):
            values = pa.array(model.learned.classes[name]).take(rankings[name].classes[:, 0])
            if (target := scope_target(name)) in rankings:
                by_text = rankings[target].classes[:, 0] == model.learned.classes[target].index(APPLIES)
                by_category = batch[f"applies_{place}"]
                values = where(
                    pa.array(np.where(as_mask(by_category.is_valid()), as_mask(by_category), by_text)), values
                )
            inferred[name] = Found("model", values, rankings[name].probabilities[:, 0])
        return inferred


def _best(batch: pa.RecordBatch, name: str, candidates: Sequence[Found]) -> list[pa.RecordBatch]:
    """Each product's row from the first of the candidates that has a value for it."""
    is_open, parts = np.ones(batch.num_rows, bool), []
    for found in candidates:
        rows = np.flatnonzero(is_open & as_mask(found.values.is_valid()))
        is_open[rows] = False
        constants = {
            "attribute": name,
            "origin": "given" if found.source == "column" else "inferred",
            "source": found.source,
        }
        columns = {column: batch[column].take(rows) for column in (*KEY, "brand")}
        columns |= {column: pa.repeat(text, len(rows)) for column, text in constants.items()}
        parts.append(
            as_batch(columns | {"value": found.values.take(rows), "confidence": found.confidence[rows]}, ANSWER)
        )
    return parts
