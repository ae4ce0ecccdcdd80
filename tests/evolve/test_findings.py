import numpy as np
import pyarrow as pa
import pytest

from catint_spark.evolve.mistakes import confused_pairs, mistakes
from catint_spark.evolve.novelties import CANDIDATE_MISFIT, new_categories, parent_of
from catint_spark.evolve.splits import Splitter
from catint_spark.evolve.term_counts import TermCounts
from catint_spark.settings.cluster import ClusterSettings
from catint_spark.text.features import Features
from tests.kinds import features_of, titles


def census_of(shelves):
    labels = [category for category, texts in shelves.items() for _ in texts]
    return TermCounts.of(
        features_of([text for texts in shelves.values() for text in texts]), pa.array(labels, pa.string())
    )


def batch_of(category, texts):
    columns = {"provider": ["master"] * len(texts), "product_id": texts, "label": [category] * len(texts)}
    columns |= features_of(texts).batch.to_pydict()
    return pa.RecordBatch.from_pydict(columns, pa.schema([(name, pa.string()) for name in columns]))


def splits_of(category, shelves):
    splitter = Splitter(census_of(shelves), 5, ClusterSettings(), "english")
    return list(splitter.proposals([batch_of(category, shelves[category])]))


def test_categories_are_split_alike_together_and_alone():
    shelves = {
        "Appliances": [*titles("kettle 1.7 l", 40), *titles("toaster, 2 pack", 30), *titles("hand blender", 30)],
        "Odds": titles("lamp", 3),
        "Furniture": [*titles("chair with arms", 40), *titles("table", 40), None, ""],
    }
    splitter = Splitter(census_of(shelves), 5, ClusterSettings(), "english")

    together = list(splitter.proposals(batch_of(*shelf) for shelf in shelves.items()))

    assert {child.name for child in together} == {"Kettle", "Toaster", "Hand Blender", "Chair", "Table"}
    assert together == [child for category in shelves for child in splits_of(category, shelves)]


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
    term_counts = census_of({"Kettles": titles("kettle", 100), "Lamps": titles("lamp", 100), None: feed})
    novelty = term_counts.novelty(features_of(feed))
    assert np.median(novelty[:feed_size]) < 0.05 < CANDIDATE_MISFIT
    assert np.median(novelty[feed_size:]) > 0.14


def test_twins_are_confused_as_often_as_by_chance_whatever_their_sizes():
    sizes = {"Sofas": 100, "Couches": 10, "Chairs": 100, "Stools": 2}
    confusions = {("Couches", "Sofas"): 9, ("Sofas", "Couches"): 5, ("Chairs", "Sofas"): 20, ("Stools", "Chairs"): 2}
    assert confused_pairs(confusions, sizes, 0.6, 5) == {("Couches", "Sofas"): pytest.approx(0.95)}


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


def children_of(category, shelves):
    """Each child's name, with whether each of its titles is a sure member."""
    columns = (child.members.to_pydict() | {"name": child.name} for child in splits_of(category, shelves))
    return {child["name"]: dict(zip(child["product_id"], child["sure"], strict=True)) for child in columns}


def with_endings(kind, endings, count=30):
    return [f"{title} {ending}" for ending in endings for title in titles(kind, count, seed=len(ending))]


@pytest.mark.parametrize(
    "endings",
    [["500 g", "2 kg"], ["6sX300ml", "1.5L"], ["6 pack", "12 pcs"], ["sugar free", "value pack"], ["conc", "refill"]],
    ids=str,
)
def test_quantities_packs_and_modifiers_name_no_child(endings):
    assert children_of("Cordials", {"Cordials": with_endings("cordial", endings), "Lamps": titles("lamp", 50)}) == {}


def test_a_child_is_no_category_that_the_department_has():
    mixed = [*titles("kettle", 40), *titles("toaster", 30), *titles("blender", 30)]
    shelves = {"Home > Appliances": mixed, "Home > Toasters": titles("grill", 40), "Toys > Kettles": titles("doll", 40)}
    assert set(children_of("Home > Appliances", shelves)) == {"Kettle", "Blender"}


def test_a_category_that_lists_two_kinds_may_be_split_into_them():
    shelves = {"Jams & Honey": [*titles("jam", 40), *titles("honey", 40), "Acme honey mustard", "Cato honey - wild"]}
    children = children_of("Jams & Honey", shelves)
    assert set(children) == {"Jam", "Honey"}
    assert children["Honey"]["Cato honey - wild"] and "Acme honey mustard" not in children["Honey"]


def test_a_member_whose_title_does_not_name_its_kind_is_doubtful():
    unnamed = "Acme descaler for kettle"
    shelves = {"Appliances": [*titles("kettle", 40), *titles("toaster", 40), unnamed]}
    [kettles] = [members for members in children_of("Appliances", shelves).values() if unnamed in members]
    assert {title for title, is_sure in kettles.items() if not is_sure} == {unnamed}


def test_a_name_is_whole_and_has_no_cut_word():
    cut = [*titles("liq detergent", 30), *titles("liquid detergent", 4)]
    shelves = {"Laundry": [*cut, *titles("lint brush", 30), *titles("ironing board", 30)]}
    assert set(children_of("Laundry", shelves)) == {"Detergent", "Lint Brush", "Ironing Board"}


def with_columns(texts, **columns):
    columns |= {"provider": ["shop"] * len(texts), "product_id": texts}
    batch = features_of(texts).batch
    return Features(
        pa.RecordBatch.from_pydict(dict(zip(batch.schema.names, batch.columns, strict=True)) | columns), "english"
    )


def test_a_new_category_is_new_and_holds_only_its_kind():
    ghee, others = with_endings("ghee", ["500 ml"], 8), with_endings("bleach", ["500 ml"], 3)
    feed = [*ghee, *others, *with_endings("oil", ["500 ml"], 20)]
    shelves = {"Food > Oils": titles("rapeseed", 40), "Home > Cleaners": titles("bleach", 40), None: feed}
    constants = {"guess": "Food > Oils", "confidence": 0.5, "misfit": 0.4}
    candidates = with_columns(feed, **{name: [value] * len(feed) for name, value in constants.items()})
    [new] = new_categories(candidates, census_of(shelves), 5, ClusterSettings())
    assert (new.category, new.name, new.members["product_id"].to_pylist()) == ("Food", "Ghee", ghee)


def test_a_move_needs_the_products_kind_to_bear_it_out():
    moves = {"Acme lamp": "Home > Lamps", "Acme kettle": "Home > Lamps", "Acme gizmo": "Home > Lamps"}
    moves |= {
        "Acme doll": "Toys > Play",
        "Acme widget": "Toys > Play",
        "Cato doll": "Toys > Play",
        "Big doll": "Toys > Play",
    }
    shelves = {"Home > Kitchen": [*titles("kettle", 60), *moves], "Home > Lamps": titles("lamp", 20)}
    term_counts = census_of(shelves | {"Toys > Play": titles("doll", 20)})
    disputed = with_columns([*moves], label=["Home > Kitchen"] * 7, value=[*moves.values()], confidence=[1.0] * 7)
    found = {move.name: (move.score, move.members.to_pylist()) for move in mistakes(disputed, {}, term_counts, 5)}
    assert {name: [(row["product_id"], row["sure"]) for row in rows] for name, (_, rows) in found.items()} == {
        "Home > Lamps": [("Acme lamp", True)],
        "Toys > Play": [("Acme doll", True), ("Acme widget", False), ("Cato doll", True), ("Big doll", True)],
    }
    assert found["Home > Lamps"][0] > found["Toys > Play"][0]
