import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from catint_spark.compute import blocks
from catint_spark.compute.blocks import Blocks
from catint_spark.compute.frames import map_batches
from catint_spark.compute.models import PART_BYTES, model_table, read_model


def test_statistics_are_summed_through_a_tree(spark, monkeypatch):
    monkeypatch.setattr(blocks, "cores", lambda spark: 5)
    monkeypatch.setattr(blocks, "FAN_IN", 2)
    numbers = Blocks.of(spark.range(1000, numPartitions=7)).map(lambda batch: batch["id"].to_numpy()).keep()

    total, by_name = numbers.sum(lambda ids: (ids.sum(), {"remainders": np.bincount(ids % 3, minlength=3)}))

    assert total == 499_500
    assert by_name["remainders"].tolist() == [334, 333, 333]


def test_the_sum_of_no_rows_is_none(spark):
    assert Blocks.of(spark.range(0)).sum(len) is None


def test_a_model_comes_back_from_its_table(spark):
    large, sparse = np.arange(PART_BYTES // 4), csr_array(np.eye(3, dtype=np.float32))

    state = read_model(
        model_table(spark, {"large": large, "sparse": sparse, "plain": {"names": ["a"], "k": np.int64(2)}})
    )

    assert np.array_equal(state["large"], large)
    assert np.array_equal(state["sparse"].toarray(), np.eye(3))
    assert state["plain"] == {"names": ["a"], "k": 2}


def test_two_maps_in_a_row_are_one_python_call(spark, capsys):
    schema = pa.schema([("id", pa.int64())])
    doubled = map_batches(spark.range(5), lambda batch: {"id": batch["id"].to_numpy() * 2}, schema)
    shifted = map_batches(doubled, lambda batch: {"id": batch["id"].to_numpy() + 1}, schema)

    shifted.explain()

    assert capsys.readouterr().out.count("MapInArrow") == 1
    assert sorted(row.id for row in shifted.collect()) == [1, 3, 5, 7, 9]
    assert sorted(row.id for row in doubled.collect()) == [0, 2, 4, 6, 8]


def test_a_map_reads_the_cache_of_the_map_before_it(spark):
    schema = pa.schema([("id", pa.int64())])
    drawn = map_batches(
        spark.range(5), lambda batch: {"id": np.random.default_rng().integers(2**60, size=len(batch))}, schema
    )
    rows = drawn.cache().collect()

    copied = map_batches(drawn, lambda batch: batch, schema).collect()

    drawn.unpersist()
    assert copied == rows
