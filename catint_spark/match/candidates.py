"""The distributed way from records to compared pairs. Each step sends its rows to where the next one needs them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from catint_spark.compute.arrays import Ragged, group_offsets
from catint_spark.compute.blocks import Blocks
from catint_spark.compute.exchange import Exchange, Routed, Tables
from catint_spark.compute.platform import Shared
from catint_spark.match.blocking import block_neighbours, candidate_pairs
from catint_spark.match.columns import batch_of, rows_of, values, with_columns
from catint_spark.match.keys import keys_of
from catint_spark.match.layout import Layout
from catint_spark.match.pairs import best_rivals, bids, compared_pairs, distinct_pairs, rivals_of
from catint_spark.match.rarity import Rarity


def by(table: pa.RecordBatch, column: str) -> tuple[pa.RecordBatch, np.ndarray]:
    return table, values(table, column)


@dataclass(frozen=True)
class Candidates:
    exchange: Exchange
    layout: Layout
    rarity: Shared[Rarity]
    floor: float  # pairs with lower prior log odds are dropped

    def find(self, entries: Blocks[pa.RecordBatch]) -> Blocks[Tables]:
        """From index entries, the distinct `pairs` in the bucket of their right record, and a `tally` of the work."""
        exchange = self.exchange
        neighbours = exchange.regather(exchange.gather(entries.map(self._to_blocks)).map(_search_blocks))
        return exchange.regather(neighbours.map(_keep_nearest)).map(_drop_repeats)

    def compare(self, found: Blocks[Tables], records: Blocks[pa.RecordBatch]) -> Blocks[Tables]:
        """The `pairs` with their similarities and rivals, and the `tally`."""
        exchange = self.exchange
        waiting = found.map(lambda tables: {"pairs": by(tables["pairs"], "right"), **_tally(tables)})
        together = exchange.gather(waiting, records.map(lambda batch: {"records": by(batch, "id")}))
        compared = exchange.regather(together.map(self._to_left_records)).map(self._compare)
        return exchange.regather(exchange.regather(compared).map(_find_rivals)).map(_attach_rivals)

    def _to_blocks(self, entries: pa.RecordBatch) -> Routed:
        """An entry goes once to each bucket that has some of its keys, with those keys."""
        keys = keys_of(entries)
        buckets = self.exchange.bucket_of(keys.values).astype(np.uint16)
        order = np.argsort(buckets, kind="stable")
        buckets, rows = buckets[order], keys.rows()[order]
        keys = Ragged(keys.values[order], group_offsets(buckets, rows))
        starts = keys.offsets[:-1]
        copies = entries.select([name for name in entries.schema.names if name != "keys"]).take(rows[starts])
        return {"entries": (with_columns(copies, keys=keys.to_binary()), buckets[starts])}

    def _to_left_records(self, tables: Tables) -> Routed:
        """Send each right record once to every bucket that holds a partner of it. All records stay here too."""
        records, pairs, count = tables["records"], tables["pairs"], self.exchange.buckets
        ids = values(records, "id")
        wanted = rows_of(ids, values(pairs, "right")) * count + self.exchange.bucket_of(values(pairs, "left"))
        copies = np.union1d(wanted, np.arange(len(ids)) * count + self.exchange.bucket_of(ids))
        compared = records.select(
            [name for name in records.schema.names if name not in ("provider", "product_id", "values", "joints")]
        )
        return {
            "records": (compared.take(copies // count), copies % count),
            "pairs": by(pairs, "left"),
            **_tally(tables),
        }

    def _compare(self, tables: Tables) -> Routed:
        pairs = compared_pairs(tables["records"], tables["pairs"], self.layout, self.rarity.value, self.floor)
        return {"pairs": by(pairs, "left"), "bids": by(bids(pairs), "record"), **_tally(tables)}


def _tally(tables: Tables) -> Routed:
    return {"tally": by(tables["tally"], "pairs")}


def _search_blocks(tables: Tables) -> Routed:
    found = block_neighbours(tables["entries"])
    tally = batch_of(pairs=[0], sketch_pairs=[found.sketch_pairs], largest_block=[found.largest_block])
    return {"neighbours": by(found.neighbours, "id"), **_tally({"tally": tally})}


def _keep_nearest(tables: Tables) -> Routed:
    return {"pairs": by(candidate_pairs(tables["neighbours"]), "right"), **_tally(tables)}


def _drop_repeats(tables: Tables) -> Tables:
    pairs, tally = distinct_pairs(tables["pairs"]), tables["tally"]
    sketch_pairs, largest = values(tally, "sketch_pairs").sum(), values(tally, "largest_block").max(initial=0)
    return {
        "pairs": pairs,
        "tally": batch_of(pairs=[pairs.num_rows], sketch_pairs=[sketch_pairs], largest_block=[largest]),
    }


def _find_rivals(tables: Tables) -> Routed:
    return {"pairs": by(tables["pairs"], "left"), "rivals": by(best_rivals(tables["bids"]), "left"), **_tally(tables)}


def _attach_rivals(tables: Tables) -> Tables:
    pairs = tables["pairs"]
    return {"pairs": with_columns(pairs, rivals=rivals_of(pairs, tables["rivals"])), "tally": tables["tally"]}
