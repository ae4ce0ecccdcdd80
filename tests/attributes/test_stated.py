"""What a title states, and how surely."""

import pyarrow as pa
import pytest

from catint_spark.attributes.stated import OPENING, StatedReader, measured
from catint_spark.settings.export import ExportSettings
from catint_spark.text.vocabulary import load_vocabulary


def stated(title, description=None, brand=None, reader=None):
    """Each kind's value, confidence and source."""
    texts = (pa.array([text, None], pa.string()) for text in (title, description, brand))
    found = (reader or StatedReader()).read(*texts)
    pairs = ((kind, each) for kind, candidates in found.items() for each in reversed(candidates))
    return {kind: (e.values[0].as_py(), e.confidence[0], e.source) for kind, e in pairs if e.values[0].is_valid}


def sure(title, **others):
    found = stated(title, **others)
    return {kind: value for kind, (value, confidence, _) in found.items() if confidence >= ExportSettings.confidence}


@pytest.mark.parametrize(
    ("title", "values"),
    [
        ("Red Falcon Energy Drink 330ml", {"quantity": "330 ml"}),
        ("Sunvale Orange Juice 2L", {"quantity": "2 l"}),
        ("Larkmead Green Tea Bags", {}),
        ("Larkmead Black Cherry Jam", {}),
        ("Larkmead Blue Moor Beer Bottles", {}),
        ("Vino blanco dulce 750 ml", {"quantity": "750 ml"}),
        ("White & Harlow Cordless Drill", {}),
        ("Black and Harlow Toaster White", {"colour": "white"}),
        ("Nexio Blu-ray Player", {}),
        ("Coffee Mug Red", {"colour": "red"}),
        ("Hearthly Coffee Machine - Black", {"colour": "black"}),
        ("Orange Cushion", {"colour": "orange"}),
        ("Linwick Men Navy Blue Shirt", {"colour": "navy"}),
        ("Linwick Parka Green Size L", {"colour": "green", "size": "L"}),
        ("Linwick Hoodie M Grey", {"colour": "grey", "size": "M"}),
        ("Fellrun Boots Size 42", {"size": "42"}),
        ("Medium Roast Ground Coffee", {}),
        ("Nexio Console Series S", {}),
        ("Nexio Memory Card 64GB 150MB/s", {"capacity": "64 GB"}),
        ("Nexio Laptop 8GB 256GB", {}),
        ("Cover for Nexio Tab 16GB", {}),
        ("Lumora 85mm f/1.4 L Lens", {}),
        ("Lumora NB-7L Battery", {}),
        ("Tidewell Washing Machine 9kg", {}),
        ("Tidewell Shampoo 16 oz", {}),
        ("Calmora Vitamin C 500mg", {}),
        ("Cumin Seeds 200g + Pepper 200g", {}),
        ("Calmora Nappies 9-14kg", {}),
        ("Oakmere Chain 9 ct gold", {"colour": "gold"}),
        ("Nexio Phone 6s", {}),
        ("Sunvale Iced Tea 4sX250ml", {"pack": "4", "quantity": "250 ml"}),
        ("Goldacre Noodles 4S 70G", {"pack": "4", "quantity": "70 g"}),
        ("", {}),
        (None, {}),
    ],
)
def test_only_what_is_true_of_the_product_is_sure(title, values):
    assert sure(title) == values


def test_a_word_of_the_brand_is_no_colour():
    assert sure("Red Cotton Shirt") == {"colour": "red"}
    assert stated("Red Cotton Shirt", brand="Red Cotton") == {}
    assert sure("Red Cotton Shirt in Red", brand="Red Cotton") == {"colour": "red"}


def test_the_catalog_shows_whether_a_word_comes_in_other_colours():
    def confidence(colours):
        titles = pa.array([f"Acme {number} {colour} zorbel" for number, colour in enumerate(colours * 5)])
        found = StatedReader().counted(titles).statements(titles, *[pa.nulls(len(titles), pa.string())] * 2)
        return found["colour"][0].probability[0]

    assert confidence(["green"] * 4) < 0.5 < 0.8 < confidence(["green", "blue", "grey", "pink"])


def test_a_second_colour_lowers_the_confidence():
    (one, alone, _), (first, shared, _) = (stated(title)["colour"] for title in ("Shirt - Grey", "Shirt - Gray/Red"))
    assert one == first == "grey" and shared < alone


def test_a_users_file_adds_kinds(tmp_path):
    (file := tmp_path / "words.toml").write_text('[class]\nconsumables = "zorbel"\n')
    assert "colour" in stated("Acme Zorbel Green")
    assert stated("Acme Zorbel Green", reader=StatedReader(load_vocabulary([str(file)]))) == {}


def test_a_description_counts_where_it_is_clear_but_is_not_sure():
    expected = ("500 ml", measured()["quantity"]["description"], "description")
    assert stated("Flask", "A large red or blue flask of 500 ml.") == {"quantity": expected}
    assert sure("Flask", description="A red flask of 500 ml.") == {}


def test_a_word_cut_at_the_end_of_the_opening_is_not_read():
    assert stated("Rice", "x" * (OPENING - 6) + " 500 grains") == {}


def test_no_titles_state_nothing():
    nothing = pa.array([], pa.string())
    found = StatedReader().counted(nothing).read(nothing, nothing, nothing)
    assert [len(each.values) for candidates in found.values() for each in candidates] == [0] * 5
