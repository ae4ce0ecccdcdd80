from catint_spark.cli.options import is_small_job


def test_a_job_is_small_by_its_feeds_and_its_warehouse(tmp_path):
    def file(name, megabytes):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(megabytes * 2**20))
        return str(path)

    feeds, warehouse = [file("acme.csv", 3), file("cato.csv", 3)], str(tmp_path / "warehouse")
    file("warehouse/products/part.parquet", 10)
    file("warehouse/categorize_model/part.parquet", 20)
    assert is_small_job(feeds[:1], warehouse)
    assert not is_small_job(feeds)
    assert not is_small_job(["s3a://bucket/feed.csv"])

    file("warehouse/golden/part.parquet", 10)
    assert not is_small_job(warehouse=warehouse)
