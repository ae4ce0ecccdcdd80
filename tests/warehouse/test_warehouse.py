import os
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from catint_spark import UserError
from catint_spark.cli import execute
from catint_spark.engine.failures import storage_failures
from catint_spark.errors import StorageError, WarehouseBusy
from catint_spark.pipeline import draft
from catint_spark.warehouse import Warehouse, lock, runs
from catint_spark.warehouse.places import Folder, LocalFolder
from tests.shop import Shop, offers, rows_of, versions


@pytest.mark.parametrize("table", ["products", "runs"])
def test_somebody_elses_table_is_never_overwritten(spark, tmp_path, table):
    shop = Shop(spark, tmp_path)
    write_deltalake(shop.warehouse / table, pa.table({"theirs": [1]}))

    with pytest.raises(UserError, match=f"table {table} that catint did not write"):
        shop.night({"acme": offers(2)})

    assert versions(shop.warehouse) == {table: 0}


def test_a_newer_format_is_refused(spark, tmp_path):
    write_deltalake(tmp_path / "runs", pa.table({"run_id": [1], "format": [runs.FORMAT + 1]}))
    with pytest.raises(UserError, match="Upgrade catint"):
        Warehouse(spark, str(tmp_path)).require_last()


def test_a_live_run_locks_out_another_and_a_killed_one_does_not(spark, tmp_path):
    program = "import sys, pathlib, catint_spark.warehouse.lock as lock\n"
    program += "with lock._folder_lock(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", program, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        with pytest.raises(UserError, match="Another run"), Warehouse(spark, str(tmp_path)).session():
            pass
        other.kill()
    with Warehouse(spark, str(tmp_path)).session():
        pass


def test_a_run_waits_for_one_that_applies_answers_but_not_the_other_way_round(spark, tmp_path, monkeypatch):
    (tmp_path / runs.RUNS).mkdir()
    place = LocalFolder(spark, tmp_path)
    with ExitStack() as applying:
        applying.enter_context(lock.hold_lock(place, is_applying=True))
        waits = []
        monkeypatch.setattr(lock.time, "sleep", lambda seconds: waits.append(applying.close()))

        with lock.hold_lock(place), pytest.raises(WarehouseBusy), lock.hold_lock(place, is_applying=True):
            pass

    assert len(waits) == 1


def test_a_lease_is_refused_while_it_is_renewed_and_taken_over_when_silent(spark, tmp_path, monkeypatch):
    place = Folder(spark, str(tmp_path))
    monkeypatch.setattr(lock, "RENEW_SECONDS", 1.0)
    with lock.Lease(place).held(), pytest.raises(UserError, match="Another run"), lock.Lease(place).held():
        pass

    dead = lock.Lease(place)
    dead._renew()
    monkeypatch.setattr(lock, "RENEW_SECONDS", 60.0)
    monkeypatch.setattr(lock, "SILENT_SECONDS", 0.0)
    with lock.Lease(place).held(), pytest.raises(UserError, match="Another run"):
        dead.confirm()


@pytest.mark.slow
def test_tidying_joins_files_and_keeps_earlier_runs(spark, tmp_path, monkeypatch):
    shop = Shop(spark, tmp_path)
    shop.night({"acme": offers(2)})
    monkeypatch.setattr(draft, "TIDY_EVERY", timedelta(0))

    shop.night({"acme": offers(3)})

    assert len(DeltaTable(shop.warehouse / "changes").file_uris()) == 1
    assert len(rows_of(shop.warehouse, "changes")) == 3
    warehouse = Warehouse(spark, str(shop.warehouse))
    assert [warehouse.read("products", run).count() for run in warehouse.runs(2)] == [3, 2]


def test_a_table_that_was_quiet_for_months_survives_an_unfinished_run(spark, tmp_path):
    shop = Shop(spark, tmp_path)
    shop.night({"acme": offers(2)})
    long_ago = time.time() - 100 * 86_400
    for commit in shop.warehouse.glob("*/_delta_log/*.json"):
        os.utime(commit, (long_ago, long_ago))
    unfinished = Warehouse(spark, str(shop.warehouse))
    unfinished.write({"products": unfinished.require("products").limit(0)})

    assert shop.night({"acme": offers(2)}).changes == {}
    assert len(shop.rows("products")) == 2


@pytest.mark.parametrize("folder", ["plain", "a [b] %20 *"])
def test_a_table_reads_the_same_in_any_folder_and_under_column_mapping(spark, tmp_path, folder):
    warehouse, rows = Warehouse(spark, str(tmp_path / folder)), spark.range(3).toDF("number")
    version = warehouse.write({"numbers": rows})["numbers"]
    assert sorted(warehouse.place.as_of("numbers", version).collect()) == rows.collect()

    name = warehouse.place.sql_name("numbers")
    spark.sql(f"ALTER TABLE {name} SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')")
    spark.sql(f"ALTER TABLE {name} RENAME COLUMN number TO amount")

    assert sorted(row.amount for row in warehouse.place.as_of("numbers", version + 2).collect()) == [0, 1, 2]


@pytest.mark.skipif(not hasattr(pa, "string_view"), reason="this pyarrow can't read the files that deltalake compacts")
def test_runs_go_on_after_a_users_optimize_and_short_vacuum(spark, tmp_path, capsys):
    shop = Shop(spark, tmp_path)
    shop.night({"acme": offers(2)})
    shop.night({"acme": offers(2, price="3.00"), "bolt": offers(2)})
    shop.night({"bolt": offers(3)})
    products = DeltaTable(shop.warehouse / "products")
    assert products.optimize.compact()["numFilesRemoved"] > 1
    assert products.vacuum(0, dry_run=False, enforce_retention_duration=False)

    assert shop.pipeline.table("products").count() == 5
    assert shop.night({"bolt": offers(4)}).changes == {"added": 1}
    assert len(shop.rows("products")) == 6

    assert execute(["rollback", "1", "--warehouse", str(shop.warehouse)]) == 2
    assert "VACUUM" in capsys.readouterr().err.splitlines()[-1]


def test_a_refused_vacuum_blocks_no_run(spark, tmp_path, monkeypatch):
    shop = Shop(spark, tmp_path)
    shop.night({"acme": offers(2)})
    monkeypatch.setattr(draft, "TIDY_EVERY", timedelta(0))
    # Delta refuses a retention that overflows.
    shop.pipeline.overrides = {"nightly.keep_days": 10**15}

    [note] = shop.night({"acme": offers(3)}).notes

    assert "not tidied" in note
    assert [run.run_id for run in shop.pipeline.history()] == [2, 1]


def test_a_full_disk_gets_one_message(tmp_path):
    with pytest.raises(StorageError, match="A disk is full"), storage_failures():
        Path("/dev/full").write_bytes(b"rows")
