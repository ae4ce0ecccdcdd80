import numpy as np
from scipy.sparse import csr_array

from catint_spark.compute import blocks
from catint_spark.compute.blocks import Blocks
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
