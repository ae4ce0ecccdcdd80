"""Feeds and warehouses on object storage and in a metastore."""

import sys

import pytest

from benchmarks.servers import ROOT, SPARK_BIN, free_port
from tests.shop import offers, write_csv

pytestmark = pytest.mark.slow

SECRET = "a-secret-for-this-test"

METASTORE = """
from pyspark.sql import SparkSession
from catint_spark import Pipeline
from catint_spark.warehouse import Warehouse

spark = SparkSession.builder.enableHiveSupport().getOrCreate()
spark.sql("CREATE SCHEMA shop")
spark.sql("CREATE TABLE shop.acme USING delta AS SELECT id, concat('Kettle K', id, '00') AS title FROM range(5)")
Warehouse(spark, "spark_catalog.shop").write({"products": spark.range(1)}, {})  # as an unfinished run leaves it
pipeline = Pipeline("spark_catalog.shop", spark=spark)
pipeline.run(feeds="shop.acme", stages="match")
spark.sql("DELETE FROM shop.acme WHERE id = 0")
assert pipeline.run(feeds="shop.acme", stages="match").changes["retired"] == 1
assert spark.table("shop.entities").where("provider = 'acme'").count() == 4
pipeline.rollback(1)
assert spark.table("shop.products").count() == 5
"""


@pytest.fixture(scope="module")
def bucket(servers):
    """A client of an S3 server with the bucket `shop`, and the options with which Spark reaches it."""
    import boto3

    port = free_port()
    servers.start("s3", [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", port], port)
    endpoint = f"http://127.0.0.1:{port}"
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": SECRET}
    client = boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)
    client.create_bucket(Bucket="shop")
    hadoop = next((SPARK_BIN.parent / "jars").glob("hadoop-client-api-*")).stem.rpartition("-")[2]
    settings = {
        "endpoint": endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "test",
        "secret.key": SECRET,
    }
    options = [word for key, value in settings.items() for word in ("--conf", f"spark.hadoop.fs.s3a.{key}={value}")]
    return client, ["--packages", f"org.apache.hadoop:hadoop-aws:{hadoop}", *options]


def test_feeds_and_warehouse_on_s3(servers, bucket, tmp_path):
    client, options = bucket
    client.upload_file(str(write_csv(tmp_path / "acme.csv", offers(5))), "shop", "feeds/acme.csv")
    job = [ROOT / "jobs" / "run.py", "--warehouse", "s3a://shop/warehouse", "--stages", "match"]

    code, output = servers.run("job", servers.submit_command(*options, *job, "--feed", "s3a://shop/feeds/acme.csv"))

    assert code == 0, output[-3000:]
    assert "Run 1: 5 products" in output
    assert SECRET not in output
    keys = [entry["Key"] for entry in client.list_objects_v2(Bucket="shop")["Contents"]]
    assert "warehouse/entities/_delta_log/00000000000000000000.json" in keys
    assert not any(SECRET.encode() in client.get_object(Bucket="shop", Key=key)["Body"].read() for key in keys)


def test_an_unreachable_warehouse_is_found_at_the_start(servers, bucket):
    job = [ROOT / "jobs" / "run.py", "--warehouse", "s3a://no-such-bucket/warehouse", "--feed", "acme.csv"]

    code, output = servers.run("job", servers.submit_command(*bucket[1], *job))

    assert code == 2, output[-3000:]
    assert "s3a://no-such-bucket/warehouse can't be written" in output


def test_a_schema_as_the_warehouse_and_a_table_as_a_feed(servers, tmp_path):
    (tmp_path / "job.py").write_text(METASTORE)
    code, output = servers.run("job", servers.submit_command(tmp_path / "job.py"))
    assert code == 0, output[-3000:]


def test_a_session_without_delta_is_found_at_the_start(servers, tmp_path):
    job = [ROOT / "jobs" / "run.py", "--warehouse", tmp_path, "--feed", "acme.csv"]
    code, output = servers.run("job", [SPARK_BIN / "spark-submit", *job])
    assert code == 2
    assert "This SparkSession has no Delta Lake" in output
