import random
from decimal import Decimal

import pyarrow as pa
import pytest

from catint_spark.feeds.values.gtins import parse_gtins
from catint_spark.feeds.values.paths import parse_paths, path_separator, separator_votes
from catint_spark.feeds.values.prices import decimal_mark, decimal_votes, parse_prices
from catint_spark.feeds.values.text import first_url, plain_ids, plain_text


def prices(*cells):
    column = pa.array(cells, pa.string())
    return parse_prices(column, decimal_mark(decimal_votes(column)))


def paths(*cells):
    column = pa.array(cells, pa.string())
    return parse_paths(column, path_separator(separator_votes(column)))[1].to_pylist()


def gtins(*cells):
    return parse_gtins(pa.array(cells, pa.string())).to_pylist()


@pytest.mark.parametrize(
    ("cell", "amount", "currency"),
    [
        ("4,20", "4.20", None),
        ("1 234,56", "1234.56", None),
        ("1\u202f234,56\xa0€", "1234.56", "EUR"),
        ("1'234.50", "1234.50", None),
        ("1.234.567,89", "1234567.89", None),
        ("1,23,456.78", "123456.78", None),
        ("£29.99 each", "29.99", "GBP"),
        ("799 INR", "799", "INR"),
        ("1 299zł", "1299", "PLN"),
        ("₹1,299", "1299", "INR"),
        ("Rs. 450/-", "450", None),
        ("€ 1.399,-", "1399", "EUR"),
        ("CHF 12.–", "12", "CHF"),
        ("$.99", "0.99", None),
        ("$12.50 CAD", "12.50", "CAD"),
        ("USD, $348.65", "348.65", "USD"),
        ("R$ 19,90", "19.90", "BRL"),
        ("£4.99 £0.67 per 100ml", "4.99", "GBP"),
        ("£2.99 100g", "2.99", "GBP"),
        ("12,99 €/kg", "12.99", "EUR"),
        ("0,125", "0.125", None),
        ("19.989999999999998", "19.99", None),
        ("0", "0", None),
    ],
)
def test_a_price_is_read(cell, amount, currency):
    found = prices(cell)
    assert (found.amounts[0].as_py(), found.currencies[0].as_py()) == (Decimal(amount), currency)


@pytest.mark.parametrize(
    "cell",
    [
        *("call us", "-5", "10-20", "$10 - $20", "$10 to $20", "2 for £5", "20% off", "$5 off", "$1.2k", "1.2.3"),
        *("12,34,5", "8.71E+12", "9" * 30, "3 pack", "£5 100g", "(5.00)", ".", ",", "$12 99", "€5 USD"),
    ],
)
def test_what_is_no_price_is_not_guessed(cell):
    assert prices(cell).amounts.to_pylist() == [None]


def test_the_column_decides_what_three_digits_after_a_mark_mean():
    assert prices("1,234", "5.50").amounts[0].as_py() == 1234
    assert prices("1,234", "5,50").amounts[0].as_py() == Decimal("1.234")
    assert prices("1.234", "5,50").amounts[0].as_py() == 1234
    for undecided in (prices("1,234", "7"), prices("1,234", "5,50", "6.50")):
        assert (undecided.amounts[0].as_py(), undecided.ambiguous[0].as_py()) == (None, True)


@pytest.mark.parametrize(("group", "mark"), [(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ","), ("", ".")])
def test_any_amount_survives_being_written_in_any_style(group, mark):
    rng = random.Random(1)
    amounts = [Decimal(rng.randrange(10 ** rng.randint(1, 12))) / 100 for _ in range(500)]
    dresses = ["{}", "€{}", "{} €", "EUR {}", "{} EUR each"]
    numbers = (f"{amount:,.2f}".removesuffix(".00").translate({44: group, 46: mark}) for amount in amounts)
    assert prices(*(rng.choice(dresses).format(number) for number in numbers)).amounts.to_pylist() == amounts


def with_check_digit(body):
    total = sum(int(digit) * (3 if place % 2 == 0 else 1) for place, digit in enumerate(reversed(body)))
    return body + str(-total % 10)


def test_valid_gtins_pass_in_one_form_and_any_changed_digit_fails():
    rng = random.Random(2)
    lengths = rng.choices([7, 11, 12, 13], k=500)
    codes = [with_check_digit(str(rng.randrange(10 ** (length - 1), 10**length))) for length in lengths]
    assert gtins(*codes) == codes
    assert gtins(*(code.zfill(14) for code in codes)) == codes
    places = [rng.randrange(len(code)) for code in codes]
    broken = [
        code[:at] + str((int(code[at]) + rng.randint(1, 9)) % 10) + code[at + 1 :]
        for code, at in zip(codes, places, strict=True)
    ]
    assert set(gtins(*broken)) == {None}


def test_gtins_lose_what_spreadsheets_did_to_them():
    written = ["'036000291452", '="036000291452"', "36000291452", "36000291452.0", "0 36000 29145 2"]
    assert set(gtins(*written, "036000291452, 4006381333931")) == {"036000291452"}


def test_a_gtin_that_a_spreadsheet_rounded_is_not_used():
    assert with_check_digit("871100000000")[-1] != "0"
    rounded = next(code for start in range(871, 999) if (code := with_check_digit(f"{start}000000000"))[-1] == "0")
    assert gtins("8.71E+12", "8,71E+12", rounded, "0000000000000", None) == [None] * 5


@pytest.mark.parametrize("separator", [">", " > ", "->", " >> ", "/", " / ", "|", " | ", " › ", " &gt; "])
def test_any_paths_survive_any_separator(separator):
    rng = random.Random(3)
    names = ["Home", "Baby & Toddler", "Mops, Brushes", "T-Shirts", "Café", "4K TVs", "Men's"]
    wanted = [rng.sample(names, rng.randint(1, 4)) for _ in range(200)]
    assert paths(*map(separator.join, wanted)) == [[" > ".join(levels)] for levels in wanted]


def test_a_slash_is_part_of_a_name_unless_the_column_uses_it():
    assert paths("Music > AC/DC", "Storage > Hard Drives / SSD", "AC/DC") == [
        ["Music > AC/DC"],
        ["Storage > Hard Drives / SSD"],
        ["AC/DC"],
    ]
    assert paths("Audio/Video", "Phones", "Cameras")[0] == ["Audio/Video"]
    assert paths("Music / AC/DC", "Music / Jazz")[0] == ["Music > AC/DC"]


def test_a_cell_may_hold_several_paths():
    assert paths("A > B | C > D", "A > B, A > C", "A > Pots, Pans > C", "['A', 'B']", '["A >> B"]', None) == [
        ["A > B", "C > D"],
        ["A > B", "A > C"],
        ["A > Pots, Pans > C"],
        ["A > B"],
        ["A > B"],
        [],
    ]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<p>Soft &amp; warm</p><ul><li>one</li><li>two</li></ul>", "Soft & warm one two"),
        ("&lt;b&gt;Bold&lt;/b&gt; claim", "Bold claim"),
        ("Tom &amp;amp; Jerry", "Tom & Jerry"),
        ("<b>W</b>ool<script>track()</script>", "Wool"),
        ("Size <M>, <5 kg, R&D, a&copy=1", "Size <M>, <5 kg, R&D, a&copy=1"),
        ("two\nlines\xa0 here", "two lines here"),
        ("Cafe\u0301", "Café"),
        ("<p> </p>", None),
    ],
)
def test_markup_becomes_text(cell, text):
    assert plain_text(pa.array([cell, "plain", None])).to_pylist() == [text, "plain", None]


def test_the_first_of_several_images_is_taken():
    cells = ["http://a/1.jpg, http://a/2.jpg", '["http://a/1.jpg", "http://a/2.jpg"]', "['http://a/1.jpg']"]
    assert first_url(pa.array([*cells, "http://a/w,600.jpg"])).to_pylist() == [
        *["http://a/1.jpg"] * 3,
        "http://a/w,600.jpg",
    ]


def test_ids_lose_a_point_zero_only_if_all_have_it():
    assert plain_ids(pa.array(["7.0", "8.0", None])).to_pylist() == ["7", "8", None]
    assert plain_ids(pa.array(["7.0", "7.1", '="007"'])).to_pylist() == ["7.0", "7.1", "007"]
