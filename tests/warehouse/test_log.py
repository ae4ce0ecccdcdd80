import re
from pathlib import Path

import pytest
from deltalake import DeltaTable

from catint_spark.warehouse import Warehouse
from catint_spark.warehouse.log import plain_version


def test_every_version_has_the_files_and_rows_that_delta_finds(spark, tmp_path):
    place, folder = Warehouse(spark, str(tmp_path)).place, tmp_path / "numbers"
    name = place.sql_name("numbers")
    for mode, rows in [("append", 0), ("append", 4), ("append", 2), ("overwrite", 3), ("append", 5)]:
        place.save(spark.range(rows).write.format("delta").mode(mode), "numbers")
    for statement in [
        f"OPTIMIZE {name}",
        f"RESTORE TABLE {name} TO VERSION AS OF 2",
        f"DELETE FROM {name} WHERE id = 3",
    ]:
        spark.sql(statement).collect()

    assert place.version("numbers") == 7
    for version in range(8):
        oracle = DeltaTable(folder, version=version)
        if version != 6:  # a restore writes no checksum file
            assert sorted(plain_version(folder, version).files) == sorted(map(Path, oracle.file_uris()))
        found = [row.id for row in place.as_of("numbers", version).collect()]
        assert sorted(found) == sorted(oracle.to_pyarrow_table()["id"].to_pylist())


@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda file: file.write_text(""),
        lambda file: file.write_text(re.sub(r'"numFiles":\d+', '"numFiles":0', file.read_text())),
    ],
    ids=["missing", "empty", "stale"],
)
def test_a_version_without_a_sound_checksum_file_is_left_to_delta(spark, tmp_path, damage):
    warehouse = Warehouse(spark, str(tmp_path))
    warehouse.write({"numbers": spark.range(3)}, {})
    [checksum] = (tmp_path / "numbers" / "_delta_log").glob("0*.crc")
    damage(checksum)

    assert plain_version(tmp_path / "numbers", 0) is None
    assert warehouse.place.as_of("numbers", 0).count() == 3
