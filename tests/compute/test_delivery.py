import numpy as np
import pyarrow as pa
from pyspark import cloudpickle

from catint_spark.compute import delivery
from catint_spark.compute.frames import from_columns, map_partitions


def test_a_delivered_function_sees_each_partition_whole_and_in_order(spark, monkeypatch):
    monkeypatch.setattr(delivery, "PART_BYTES", 1_000)
    weights, schema = np.arange(900) * 2, pa.schema([("values", pa.list_(pa.int64()))])

    def weigh(batches):
        yield {"values": [weights[np.concatenate([batch["a.b"] for batch in batches])].tolist()]}

    parts = delivery.as_parts(cloudpickle.dumps(weigh))
    rows = spark.range(0, 900, 1, 3).where("id < 600").sortWithinPartitions("id", ascending=False).toDF("a.b")
    frame, function = delivery.with_parts(rows, from_columns(spark, parts, delivery.PARTS), len(parts["_part"]))

    found = [row["values"] for row in map_partitions(frame, function, schema).collect()]

    assert len(parts["_part"]) > 5
    assert found == [list(range(598, -1, -2)), list(range(1198, 599, -2))]


def test_every_task_of_a_local_dataframe_gets_the_function(spark):
    schema = pa.schema([("id", pa.int64())])
    parts = from_columns(spark, delivery.as_parts(cloudpickle.dumps(iter)), delivery.PARTS)
    frame, function = delivery.with_parts(from_columns(spark, {"id": np.arange(9)}, schema), parts, 1)
    assert sorted(row.id for row in map_partitions(frame, function, schema).collect()) == list(range(9))
