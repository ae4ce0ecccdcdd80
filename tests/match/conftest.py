import numpy as np
import pyarrow as pa
import pytest

from catint_spark.match.blocking import block_neighbours, candidate_pairs
from catint_spark.match.columns import batch_of, values, with_columns
from catint_spark.match.evidence import evidence
from catint_spark.match.keys import index_entries
from catint_spark.match.layout import Layout
from catint_spark.match.matching import floor_for
from catint_spark.match.model import Judge
from catint_spark.match.pairs import best_rivals, bids, compared_pairs, distinct_pairs, rivals_of
from catint_spark.match.rarity import Rarity, count_tokens, table_bits
from catint_spark.match.records import encode
from catint_spark.match.resolve import resolve
from catint_spark.settings.match import MatchSettings
from catint_spark.text.hashing import mix

LABELS = ("provider", "parent_id", "currency", "domain")


class Matched:
    """The steps of matching on one batch of rows, without Spark. Each row is a dict with a provider."""

    def __init__(self, rows, **settings):
        self.settings = MatchSettings(**settings)
        self.layout = Layout(tuple(dict.fromkeys(name for row in rows for name in row if name not in LABELS)))
        self.ids = mix(np.arange(len(rows))).view(np.int64)
        names = {name: name for name in LABELS} | {self.layout.column(name): name for name in self.layout.fields}
        texts = {column: pa.array([row.get(name) for row in rows]).cast(pa.string()) for column, name in names.items()}
        keys = {"id": self.ids, "product_id": pa.array(map(str, range(len(rows)))), "settled": self.ids * 0}
        self.records = encode(batch_of(**keys, **texts), self.layout)
        self.rarity = Rarity.of(count_tokens(self.records, self.layout, table_bits(len(rows))), len(rows))
        self.found = block_neighbours(index_entries(self.records, self.rarity), len(rows))
        self.candidates = distinct_pairs(candidate_pairs(self.found.neighbours))
        pairs = compared_pairs(self.records, self.candidates, self.layout, self.rarity, floor_for(self.settings))
        self.pairs = with_columns(pairs, rivals=rivals_of(pairs, best_rivals(bids(pairs))))
        self.judge = Judge.learn(self.pairs, 1.0, self.layout, self.rarity, self.settings)
        entities, matches = resolve(self.records, self.judge.judged(self.pairs), self.judge)
        self.entities = values(entities, "entity")[np.argsort(np.argsort(self.ids))]
        self.reviews = evidence(matches, self.judge).filter(pa.array(~values(matches, "merged"))).to_pylist()
        self.reasons = evidence(matches, self.judge).filter(matches["merged"]).to_pylist()

    @property
    def groups(self):
        """The entities, each as its rows' numbers."""
        return sorted(np.flatnonzero(self.entities == entity).tolist() for entity in set(self.entities))


@pytest.fixture(scope="session")
def matched():
    return Matched
