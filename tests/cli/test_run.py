import json
import subprocess
import sys

import pytest

from catint_spark.cli import execute
from tests.shop import offers, write_csv


@pytest.fixture
def catint(spark, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "acme.csv", offers(3))

    def run(command):
        code = execute([*command.split(), "--warehouse", "warehouse"])
        return code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        ("--feed missing.csv", "", "missing.csv"),
        ("--feed bad.csv", "", "bad.csv"),
        ("--feed bad.csv", "price\n1.00\n2.00\n", "bad.csv"),
        ("--master acme.csv", "", "The master has no categories"),
        ("--feed acme.csv --stages categorize", "", "There is no master"),
        ("--feed acme.csv --stages mach", "", "Did you mean match"),
        ("--feed acme.csv --set match.metod=udd", "", "Did you mean match.method"),
        ("--feed acme.csv --retire bolt", "", "no such provider"),
        ("--feed master=acme.csv", "", "Only --master"),
        ("", "", "nothing to load"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(catint, tmp_path, arguments, content, message):
    (tmp_path / "bad.csv").write_text(content)

    code, output, errors = catint(f"run {arguments}")

    assert (code, output) == (2, "")
    assert errors.count("catint: ") == 1
    assert message in errors
    assert not (tmp_path / "warehouse").exists()


def test_a_held_feed_gives_exit_3_and_settings_are_remembered(catint):
    code, output, _ = catint("run --feed acme.csv missing.csv --stages cluster --set cluster.k=2 --json")
    summary = json.loads(output)
    assert (code, summary["products"], summary["held"][0]["source"]) == (3, 3, "missing.csv")

    code, output, _ = catint("run --feed acme.csv --stages cluster --json")
    assert (code, json.loads(output)["stages"]["cluster"]["action"]) == (0, "unchanged")
    assert "3 added; 1 held" in catint("history")[1]
    assert "runs 1 to 2" in catint("rollback 5")[2]


@pytest.mark.parametrize("arguments", ["--help", "run --warehouse w --set cluster.kk=2", "run --stages"])
def test_help_and_mistakes_do_not_load_spark(arguments):
    program = "import atexit, sys; atexit.register(lambda: print('pyspark' in sys.modules))\n"
    program += "from catint_spark.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, *arguments.split()], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "False"
