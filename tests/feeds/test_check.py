import io
import json
import shlex

import pytest

from catint_spark.cli import execute

FEED = "SKU,Name,Price,Colour\n007,Tea,£4.20,green\n8,Jam \x1b[2J,ask,\n9,,,\n"


def test_check_shows_format_mapping_counts_problems_and_rows(write, capsys):
    assert execute(["check", str(write(FEED, "acme.csv"))]) == 0
    shown = capsys.readouterr().out
    for part in ("separated by ','", "acme (by stem)", "3 rows: 2 products, 1 rejected", "unreadable prices: 1"):
        assert part in shown
    assert all(part in shown for part in ("<- SKU", "acme.csv, row 4", "007 | Tea | 4.20 | GBP"))
    assert "\x1b" not in shown


def test_rows_prints_only_the_products(write, capsys):
    assert execute(["check", f"acme={write(FEED)}", "--rows"]) == 0
    first, _ = map(json.loads, capsys.readouterr().out.splitlines())
    names = ("provider", "product_id", "price", "fields")
    assert [first[name] for name in names] == ["acme", "007", "4.20", {"colour": "green"}]


def test_an_unreadable_feed_exits_with_2(write, capsys):
    assert execute(["check", str(write(""))]) == 2
    assert "the file is empty" in capsys.readouterr().err


def test_accents_survive_a_terminal_that_has_only_ascii(write, monkeypatch):
    feed, printed = str(write("id,title\n1,Thé vert\n")), []
    for more in (["--rows"], []):
        monkeypatch.setattr("sys.stdout", output := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
        assert execute(["check", feed, *more]) == 0
        printed.append(output.buffer.getvalue())
    assert json.loads(printed[0].decode())["title"] == "Thé vert"
    assert rb"Th\xe9 vert" in printed[1]


@pytest.mark.parametrize(
    ("name", "header", "cells", "value"),
    [
        ("id", "Our key", ("A-17", "A-18"), {"product_id": "A-17"}),
        ("price", "VK brutto", ("4", "5"), {"price": "4.00"}),
        ("price", "Shop's", ("4.20", "5.10"), {"price": "4.20"}),
        ("category", "Where", ("Food > Tea", "Food > Jam"), {"category": "Food > Tea"}),
        ("category", "Rubrik", ("Tee", "Konfitüre"), {"category": "Tee"}),
    ],
)
def test_the_suggested_setting_can_be_pasted(write, capsys, name, header, cells, value):
    feed = str(
        write(f"title,Cost,Weight,{header}\nTea,1.10,0.25,{cells[0]}\nJam,2.20,0.45,{cells[1]}\n", "my shop.csv")
    )
    execute(["check", feed])
    [note] = [line for line in capsys.readouterr().out.splitlines() if "looks like it" in line]
    assert f"as the {name}, but {header} looks" in note
    execute(["check", feed, "--rows", *shlex.split(note.partition(" add ")[2])])
    shown = capsys.readouterr()
    assert value.items() <= json.loads(shown.out.splitlines()[0]).items()
    assert "looks like it" not in shown.err
