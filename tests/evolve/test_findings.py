import numpy as np
import pyarrow as pa
import pytest

from catint_spark.evolve.census import Census
from catint_spark.evolve.mistakes import twins
from catint_spark.evolve.novelties import GROUP_MISFIT, parent_of
from catint_spark.evolve.splits import Splitter
from catint_spark.settings.cluster import ClusterSettings
from tests.kinds import features_of, titles


def census_of(shelves):
    labels = [category for category, texts in shelves.items() for _ in texts]
    return Census.of(features_of([text for texts in shelves.values() for text in texts]), pa.array(labels, pa.string()))


def splits_of(category, shelves):
    texts = shelves[category]
    columns = {"provider": ["master"] * len(texts), "product_id": texts, "label": [category] * len(texts)}
    columns |= features_of(texts).batch.to_pydict()
    batch = pa.RecordBatch.from_pydict(columns, pa.schema([(name, pa.string()) for name in columns]))
    return list(Splitter(census_of(shelves), 5, ClusterSettings(), "english").proposals(batch))


def test_a_category_of_several_kinds_is_split_into_them():
    mixed = [*titles("kettle", 40), *titles("toaster", 30), *titles("hand blender", 30)]
    children = splits_of("Appliances", {"Appliances": mixed, "Lamps": titles("lamp", 50)})
    found = {
        child.name: {title.split(maxsplit=3)[3] for title in child.members["product_id"].to_pylist()}
        for child in children
    }
    assert found == {"Kettle": {"kettle"}, "Toaster": {"toaster"}, "Hand Blender": {"hand blender"}}
    assert sum(child.members.num_rows for child in children) == 100


def test_brands_colours_and_styles_split_nothing():
    assert splits_of("Kettles", {"Kettles": titles("kettle", 300), "Lamps": titles("lamp", 200)}) == []


def test_product_lines_can_be_children():
    lines = {"Snapline": "Acme", "Vistamax": "Acme", "Opticore": "Cato", "Zoomer": "Cato"}
    texts = [f"{lines[line]} {line} {model} digital camera" for model, line in enumerate([*lines] * 30)]
    assert {child.name for child in splits_of("Digital Cameras", {"Digital Cameras": texts})} == set(lines)


@pytest.mark.parametrize("texts", [[None] * 20, ["steel kettle"] * 20], ids=["empty", "identical"])
def test_products_that_do_not_differ_are_not_split(texts):
    assert splits_of("Kettles", {"Kettles": texts}) == []


@pytest.mark.parametrize("feed_size", [30, 600])
def test_a_new_kind_is_novel_and_a_new_brand_is_not(feed_size):
    known = [f"Zed{title[title.index(' ') :]}" for title in titles("kettle", feed_size, seed=1)]
    feed = [*known, *titles("drone", feed_size // 2)]
    census = census_of({"Kettles": titles("kettle", 100), "Lamps": titles("lamp", 100), None: feed})
    novelty = census.novelty(features_of(feed))
    assert np.median(novelty[:feed_size]) < 0.05 < GROUP_MISFIT < np.median(novelty[feed_size:])


def test_twins_are_confused_as_often_as_by_chance_whatever_their_sizes():
    sizes = {"Sofas": 100, "Couches": 10, "Chairs": 100, "Stools": 2}
    confusions = {("Couches", "Sofas"): 9, ("Sofas", "Couches"): 5, ("Chairs", "Sofas"): 20, ("Stools", "Chairs"): 2}
    assert twins(confusions, sizes, 0.6, 5) == {("Couches", "Sofas"): pytest.approx(0.95)}


@pytest.mark.parametrize(
    ("guesses", "parent"),
    [
        (["A > B > x", "A > B > y", "A > C > z"], "A > B"),
        (["A > B > x", "A > C > y", "D > E > z"], "A"),
        (["A > x", "B > y", "B > z", "C > z", "D > z"], "B"),
        (["x", "y"], None),
    ],
)
def test_a_new_category_goes_under_the_branch_of_its_guesses(guesses, parent):
    assert parent_of(pa.array(guesses)) == parent
