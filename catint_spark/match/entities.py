"""The distributed way from compared pairs to the tables `entities` and `matches`."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.blocks import Blocks
from catint_spark.compute.components import EDGES_PER_TASK, connected_components
from catint_spark.compute.exchange import Exchange, Routed, Tables
from catint_spark.compute.frames import Columns
from catint_spark.compute.platform import materialize
from catint_spark.match.candidates import by
from catint_spark.match.columns import batch_of, rows_of, values
from catint_spark.match.evidence import evidence
from catint_spark.match.model import Judge
from catint_spark.match.resolve import is_notable, no_rulings, resolve
from catint_spark.products import product_schema
from catint_spark.schema import KEY

MATCH = pa.schema(
    [
        *((name, pa.string()) for name in ("left_provider", "left_id", "right_provider", "right_id")),
        ("score", pa.float64()),
        ("decision", pa.string()),
        ("evidence", pa.string()),
    ]
)
_EDGE = pa.schema([("left", pa.int64()), ("right", pa.int64())])


@dataclass(frozen=True)
class Resolved:
    blocks: Blocks[Tables]
    judge: Judge

    @property
    def entities(self) -> DataFrame:
        rows = self.blocks.rows(lambda tables: tables["entities"], product_schema(("entity", pa.int64())))
        return rows.select(*KEY, F.lower(F.lpad(F.hex("entity"), 16, "0")).alias("entity_id"))

    @property
    def matches(self) -> DataFrame:
        return self.blocks.rows(partial(_match_rows, self.judge), MATCH)

    def counts(self) -> dict[str, int]:
        def count(tables: Tables) -> dict[str, int]:
            merged, entities = values(tables["matches"], "merged"), tables["entities"]
            firsts = values(entities, "id") == values(entities, "entity")
            return {"entities": int(firsts.sum()), "accepted": int(merged.sum()), "review": int((~merged).sum())}

        return self.blocks.sum(count) or {"entities": 0, "accepted": 0, "review": 0}


def find_entities(
    nodes: Blocks[pa.RecordBatch],
    pairs: Blocks[pa.RecordBatch],
    rulings: DataFrame | None,
    judge: Judge,
    exchange: Exchange,
    rows: int,
    rows_per_task: int = EDGES_PER_TASK,
) -> Resolved:
    """`rows` counts the nodes and pairs. Where one task can't hold them, each takes whole connected components."""
    judged = pairs.map(judge.judged)
    sources = [
        nodes.map(lambda batch: {"nodes": by(batch, "id"), "rulings": by(no_rulings(), "left")}),
        judged.map(lambda batch: {"pairs": by(batch, "left")}),
    ]
    if rulings is not None:
        sources.append(
            Blocks.of(rulings).map(
                lambda batch: {"rulings": by(batch_of(**{name: batch[name] for name in batch.schema.names}), "left")}
            )
        )
    if rows <= rows_per_task:
        whole, tasks = Exchange(1).gather(*sources), 1
    else:
        edges = judged.rows(lambda batch: batch.filter(pa.array(is_notable(batch, judge))), _EDGE)
        edges = materialize(edges if rulings is None else edges.union(rulings.select("left", "right")))
        components = Blocks.of(connected_components(edges, rows_per_task))
        labelled = exchange.gather(*sources, components.map(lambda batch: {"components": by(batch, "node")}))
        whole, tasks = exchange.regather(labelled.map(_to_components)), exchange.buckets
    resolved = whole.map(partial(_resolve, judge))
    return Resolved((exchange.regather if tasks == exchange.buckets else exchange.gather)(resolved).keep(), judge)


def _to_components(tables: Tables) -> Routed:
    def to_component(name: str, column: str) -> tuple[pa.RecordBatch, np.ndarray]:
        ids = values(tables[name], column)
        if "components" not in tables:
            return tables[name], ids
        rows = rows_of(values(tables["components"], "node"), ids)
        return tables[name], np.where(rows >= 0, np.append(values(tables["components"], "component"), 0)[rows], ids)

    return {
        name: to_component(name, column) for name, column in [("nodes", "id"), ("pairs", "left"), ("rulings", "left")]
    }


def _resolve(judge: Judge, tables: Tables) -> Routed:
    entities, matches = resolve(tables["nodes"], tables["pairs"], tables["rulings"], judge)
    return {"entities": by(entities, "id"), "matches": by(matches, "left")}


def _match_rows(judge: Judge, tables: Tables) -> Columns:
    pairs = tables["matches"]
    decisions = pc.if_else(pairs["merged"], "accepted", "review")
    explained = {"score": values(pairs, "score").round(4), "decision": decisions, "evidence": evidence(pairs, judge)}
    return {name: pairs[name] for name in MATCH.names[:4]} | explained
