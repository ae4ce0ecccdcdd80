import pytest

from catint_spark.categorize.labels import read_moves, reconcile
from catint_spark.errors import UserError
from catint_spark.taxonomy import parse_taxonomy

FIRST = {"Home": "1", "Home > Kettles": "2", "Home > Lamps": "3", "Home > Rugs": "4", "Home > Mugs": "5"}
SECOND = {"House": "1", "House > Kettles": "2", "House > Lamps": "3", "House > Lamps > Desk": "6", "House > Cups": "7"}
LABELS = dict.fromkeys(["Home", "Home > Kettles", "Home > Lamps", "Home > Rugs"], 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Version: 1\n1 - Toys\n22 - Toys > Kites - Large\n", [("1", "Toys"), ("22", "Toys > Kites - Large")]),
        ("# Format\n\ngid://shop/Category/t-1    : Toys > Kites\n", [("gid://shop/Category/t-1", "Toys > Kites")]),
        ("\ufeffToys->Kites\r\ntoys  >  KITES\r\nTea/Coffee", [(None, "Toys > Kites"), (None, "Tea/Coffee")]),
        ("Toys/Kites\nToys|Dolls", [(None, "Toys > Kites"), (None, "Toys > Dolls")]),
        ("0 - 3 Months\nHats", [(None, "0 - 3 Months"), (None, "Hats")]),
    ],
)
def test_taxonomy_files(text, expected):
    assert [tuple(row.values()) for row in parse_taxonomy(text, "t.txt").to_pylist()] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# only a comment\n", "t.txt holds no categories"),
        ("1 - Toys\n1 - Hats", "t.txt, line 2: the id 1 is also on line 1"),
        ("Toys\n > \n", "t.txt, line 2: '>' names no category"),
    ],
)
def test_bad_taxonomy_files(text, message):
    with pytest.raises(UserError, match=message):
        parse_taxonomy(text, "t.txt")


def test_spellings_of_a_path_are_one_category_in_the_commonest():
    labels = reconcile({"home>kettles": 1, "Home > Kettles": 5, "HOME / Kettles": 2, " ": 1})
    assert list(labels.categories) == ["Home > Kettles"]
    assert labels.renamed == {"home>kettles": "Home > Kettles", "HOME / Kettles": "Home > Kettles", " ": None}


def test_a_label_may_be_a_published_id():
    assert reconcile({"2": 1}, FIRST).renamed == {"2": "Home > Kettles"}


def test_a_label_that_the_taxonomy_lacks_is_named_with_the_nearest():
    with pytest.raises(UserError, match=r"'Home > Ketles'\. Did you mean Home > Kettles\?"):
        reconcile({"Home > Ketles": 1}, FIRST)


def test_labels_follow_their_ids_on_every_later_night_and_split_or_removed_ones_go_to_review():
    labels = reconcile(LABELS, FIRST)
    for _ in range(3):
        labels = reconcile(LABELS, SECOND, before=labels)
        expected = {"Home": "House", "Home > Kettles": "House > Kettles", "Home > Lamps": None, "Home > Rugs": None}
        assert labels.renamed == expected
    assert reconcile({"Home > Mugs": 1}, SECOND, before=labels).renamed == {"Home > Mugs": None}


def test_a_label_follows_its_id_when_another_category_takes_its_path():
    before = reconcile({"Tea": 1}, {"Tea": "1"})
    assert reconcile({"Tea": 1}, {"Tea": "2", "Infusions": "1"}, before=before).renamed == {"Tea": "Infusions"}


def test_the_users_map_wins(tmp_path):
    rows = ["old,new", "home > rugs,House > Cups", "3,House > Lamps", "Home > Kettles,2", "Home > Kettles,7", "Home,"]
    (tmp_path / "map.csv").write_text("\n".join(rows))
    labels = reconcile(LABELS, SECOND, read_moves(tmp_path / "map.csv"), reconcile(LABELS, FIRST))
    expected = {"Home": None, "Home > Kettles": None, "Home > Lamps": "House > Lamps", "Home > Rugs": "House > Cups"}
    assert labels.renamed == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to\n", "the first row must be old,new"),
        ("old,new\nPots, Pans,Cookware\n", "row 2: write an old and a new category"),
        ("old,new\nHome,House > Cup\n", "which the taxonomy lacks. Did you mean House > Cups"),
    ],
)
def test_bad_maps(tmp_path, text, message):
    (tmp_path / "map.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        reconcile({"Home": 1}, SECOND, read_moves(tmp_path / "map.csv"))
