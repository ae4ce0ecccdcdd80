import json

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
