"""Blocking and comparing on Spark: a chain of shuffles from index entries to compared pairs."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from catint_spark.compute.arrays import Ragged, group_offsets, sorted_distinct
from catint_spark.compute.blocks import Blocks
from catint_spark.compute.exchange import Exchange, Routed, Tables
from catint_spark.compute.platform import Shared
from catint_spark.match.blocking.neighbours import block_neighbours, candidate_pairs, without_placeholders
from catint_spark.match.comparing.pairs import Comparison, distinct_pairs
from catint_spark.match.preparing.columns import batch_of, rows_of, tokens, values, with_columns, without
from catint_spark.match.scoring.competition import directed_scores, find_runner_ups, with_runner_ups

_NOT_COMPARED = ("provider", "product_id", "values", "number_bigrams", "names")


def by(table: pa.RecordBatch, column: str) -> tuple[pa.RecordBatch, np.ndarray]:
    """Return the table with the column that it is shuffled by."""
    return table, values(table, column)


@dataclass(frozen=True)
class Candidates:
    exchange: Exchange
    comparison: Shared[Comparison]

    def find(self, *entries: Blocks[pa.RecordBatch]) -> Blocks[Tables]:
        """Return the candidate `pairs`, the records whose barcodes are `placeholders`, and the search's `stats`."""
        exchange, search = self.exchange, partial(_search_blocks, self.comparison.value.frequencies.records)
        blocks = exchange.gather(*(some.map(partial(_to_blocks, exchange)) for some in entries))
        return exchange.regather(exchange.regather(blocks.map(search)).map(_keep_nearest)).map(_drop_repeats)

    def compare(self, found: Blocks[Tables], records: Blocks[pa.RecordBatch]) -> Blocks[Tables]:
        """Return the `pairs` with their features and runner-ups, the distinct `placeholders`, and the `stats`."""
        exchange = self.exchange
        waiting = found.map(partial(_request_records, exchange))
        together = exchange.gather(
            waiting, records.map(lambda batch: {"records": by(without(batch, *_NOT_COMPARED), "id")})
        )
        compared = exchange.regather(together.map(partial(_send_records, exchange))).map(self._compare)
        return exchange.regather(exchange.regather(compared).map(_find_runner_ups)).map(_attach_runner_ups)

    def _compare(self, tables: Tables) -> Routed:
        pairs = self.comparison.value.compare(tables["records"], tables["pairs"])
        return {"pairs": by(pairs, "left"), "scores": by(directed_scores(pairs), "record"), **_passed_on(tables)}


def _to_blocks(exchange: Exchange, entries: pa.RecordBatch) -> Routed:
    """Send each entry to every bucket that owns one of its keys, with only that bucket's keys."""
    keys = tokens(entries, "keys")
    buckets = exchange.bucket_of(keys.values).astype(np.uint16)
    order = np.argsort(buckets, kind="stable")
    buckets, rows = buckets[order], keys.rows()[order]
    keys = Ragged(keys.values[order], group_offsets(buckets, rows))
    starts = keys.offsets[:-1]
    copies = without(entries, "keys", "spare_keys").take(rows[starts])
    return {"entries": (with_columns(copies, keys=keys.to_binary()), buckets[starts])}


def _request_records(exchange: Exchange, tables: Tables) -> Routed:
    """Send each pair to the bucket of its `partition_key`, and request each of their records once for that bucket."""
    pairs = tables["pairs"]
    ends = pa.concat_arrays([pairs["left"], pairs["right"]]).dictionary_encode()
    buckets = np.tile(exchange.bucket_of(values(pairs, "partition_key")), 2)
    distinct = sorted_distinct(ends.indices.to_numpy().astype(np.int64) * exchange.buckets + buckets)
    rows, buckets = np.divmod(distinct, exchange.buckets)
    requests = batch_of(id=ends.dictionary.to_numpy()[rows], bucket=buckets.astype(np.uint16))
    return {"pairs": by(pairs, "partition_key"), "requests": by(requests, "id"), **_passed_on(tables)}


def _send_records(exchange: Exchange, tables: Tables) -> Routed:
    """Send each record once to every bucket that requested it."""
    uses = np.unique(values(tables["placeholders"], "use"))
    records, requests = without_placeholders(tables["records"], uses), tables["requests"]
    tables = tables | {"placeholders": batch_of(id=uses, use=uses)}
    wanted = np.zeros((exchange.buckets, records.num_rows), bool)
    wanted[values(requests, "bucket"), rows_of(values(records, "id"), values(requests, "id"))] = True
    buckets, rows = np.nonzero(wanted)
    return {
        "records": (records.take(rows), buckets),
        "pairs": by(tables["pairs"], "partition_key"),
        **_passed_on(tables),
    }


def _passed_on(tables: Tables) -> Routed:
    """Return the small tables that every step passes on unchanged."""
    return {"stats": by(tables["stats"], "pairs"), "placeholders": by(tables["placeholders"], "id")}


def _search_blocks(catalog_size: int, tables: Tables) -> Routed:
    found = block_neighbours(tables["entries"], catalog_size)
    stats = batch_of(pairs=[0], sketch_pairs=[found.sketch_pairs], largest_block=[found.largest_block])
    return {
        "neighbours": by(found.neighbours, "id"),
        **_passed_on({"stats": stats, "placeholders": found.placeholders}),
    }


def _keep_nearest(tables: Tables) -> Routed:
    return {"pairs": by(candidate_pairs(tables["neighbours"]), "right"), **_passed_on(tables)}


def _drop_repeats(tables: Tables) -> Tables:
    pairs, stats = distinct_pairs(tables["pairs"]), tables["stats"]
    sketch_pairs, largest = values(stats, "sketch_pairs").sum(), values(stats, "largest_block").max(initial=0)
    return tables | {
        "pairs": pairs,
        "stats": batch_of(pairs=[pairs.num_rows], sketch_pairs=[sketch_pairs], largest_block=[largest]),
    }


def _find_runner_ups(tables: Tables) -> Routed:
    return {
        "pairs": by(tables["pairs"], "left"),
        "runner_up": by(find_runner_ups(tables["scores"]), "left"),
        **_passed_on(tables),
    }


def _attach_runner_ups(tables: Tables) -> Tables:
    return {"pairs": with_runner_ups(tables["pairs"], tables["runner_up"])} | {
        name: tables[name] for name in _passed_on(tables)
    }
