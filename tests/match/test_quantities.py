import numpy as np
import pyarrow as pa
import pytest

from catint_spark.errors import UserError
from catint_spark.text.quantities import read_quantities, same_amount
from catint_spark.text.vocabulary import load_vocabulary

SURE = [
    ("Iced tea 6sX250ml", "250 ml", 6, "iced tea"),
    ("Noodles 4S 70G", "70 g", 4, "noodles"),
    ("Nappies 3X40S", None, 120, "nappies"),
    ("Cola 2 x 6 x 330 ml", "330 ml", 12, "cola"),
    ("Cola 330mlx24", "330 ml", 24, "cola"),
    ("Cola 6 x 330 ml (1.98 l)", "330 ml", 6, "cola"),
    ("Mustard 14 oz (397 g)", "396.9 g", 0, "mustard"),
    ("Puzzle 1,500 pieces", None, 1500, "puzzle"),
    ("Butter 1/2 kg", "500 g", 0, "butter"),
    ("Formula step 3 - 900g", "900 g", 0, "formula step 3"),
    ("Fideos N 34 X 500grs", "500 g", 0, "fideos n 34"),
    ("Vino 1,125 lts", "1.125 l", 0, "vino"),
    ("Servilletas x 80 un.", None, 80, "servilletas"),
    ("Waschgel 3er Pack", None, 3, "waschgel"),
    ("Zahnpasta 75ml Doppelpack", "75 ml", 2, "zahnpasta"),
    ("Eau plate 1,5 L lot de 6", "1.5 l", 6, "eau plate"),
    ("Passata confezione da 12", None, 12, "passata"),
    ("Luiers 44 stuks", None, 44, "luiers"),
    ("Cerveja caixa com 12 latas", None, 12, "cerveja"),
    ("Chusteczki 56 szt.", None, 56, "chusteczki"),
    ("Box of 500 g pralines", "500 g", 0, "box of pralines"),
    ("Lens 85mm f/1.4 L", None, 0, "lens 85mm f 1.4 l"),
    ("Chain 9 ct white gold", None, 0, "chain 9 ct white gold"),
    ("Paper 80 g/m2", None, 0, "paper 80 g m2"),
    ("Phone 5G 8250U 3er", None, 0, "phone 5g 8250u 3 er"),
    ("", None, 0, ""),
    (None, None, 0, ""),
]


def test_reads_amounts_packs_and_the_other_words():
    found = read_quantities(pa.array([case[0] for case in SURE]))
    read = zip(found.spelled().to_pylist(), found.pack.tolist(), found.rest_texts().to_pylist(), strict=True)
    assert list(read) == [case[1:] for case in SURE]
    assert not found.pack_doubtful.any()
    assert found.amount_is_each[:2].tolist() == [True, False]


@pytest.mark.parametrize(
    "title", ["Nappies 9-14kg", "Nappies 9 to 14 kg", "Seat 9kg - 18kg", "Scale max 180 kg", "Bar 20g protein 60g"]
)
def test_ranges_limits_and_rival_amounts_are_doubtful(title):
    found = read_quantities(pa.array([title]))
    assert found.amount_doubtful[0]
    assert found.spelled().to_pylist() == [None]


@pytest.mark.parametrize("title", ["Phone 6s 64GB", "Gold chain 18ct", "Tea 20 bags pack of 3"])
def test_a_count_that_may_be_something_else_is_doubtful(title):
    assert read_quantities(pa.array([title])).pack_doubtful[0]


@pytest.mark.parametrize("texts", [[], [None], ["tea"]])
def test_texts_without_numbers(texts):
    assert read_quantities(pa.array(texts, pa.string())).spelled().to_pylist() == [None] * len(texts)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("12 fl oz", "354 ml", True),
        ("1 lb", "450 g", True),
        ("1024 GB", "1 TB", True),
        ("0.5 kg", "500 g", True),
        ("125 g", "130 g", False),
        ("354 ml", "355 ml", False),
        ("1 kg", "980 g", False),
        ("12 fl oz", "330 ml", False),
    ],
)
def test_amounts_differ_only_by_rounding_between_units(one, other, same):
    found = read_quantities(pa.array([one, other])).amounts
    assert same_amount(found.amount[:1], found.unit[:1], found.amount[1:], found.unit[1:]) == np.array([same])


def test_a_users_file_adds_words(tmp_path):
    (file := tmp_path / "czech.toml").write_text('[count]\npieces = "kusů ks"\n', encoding="utf-8")
    titles = pa.array(["Plenky 44 kusů", "Nappies 30 pcs"])
    assert read_quantities(titles).pack.tolist() == [0, 30]
    assert read_quantities(titles, load_vocabulary([str(file)])).pack.tolist() == [44, 30]
    file.write_text('[color]\nred = "rudá"\n', encoding="utf-8")
    with pytest.raises(UserError, match=r"czech.toml: \[color\] is no section. Did you mean colour"):
        load_vocabulary([str(file)])
