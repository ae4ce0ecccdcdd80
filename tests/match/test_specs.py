import pyarrow as pa
import pytest

from catint_spark.text.specs import KINDS, stated_specs


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Olive oil 1 L", {"quantity": "1 l"}),
        ("Olive oil 1000ml", {"quantity": "1 l"}),
        ("Olive oil 1,000 ml", {"quantity": "1 l"}),
        ("Olivenöl 0,75l", {"quantity": "750 ml"}),
        ("Coffee 16 oz", {"quantity": "453.6 g"}),
        ("Soda 12 fl. oz, pack of 6", {"quantity": "354.9 ml", "pack": "6"}),
        ("Cola 12x330ml", {"quantity": "330 ml", "pack": "12"}),
        ("Cola 33cl x 24", {"quantity": "330 ml", "pack": "24"}),
        ("Batteries AA six-pack", {"pack": "6"}),
        ("Phone 5G 256GB Space Gray", {"capacity": "256 GB", "colour": "grey"}),
        ("Disk 2-TB", {"capacity": "2 TB"}),
        ("Crew tee, black, M", {"colour": "black", "size": "M"}),
        ("Crew tee size L cotton", {"size": "L"}),
        ("Crew tee X-Large", {"size": "XL"}),
        ("Trail shoe size 42.5", {"size": "42.5"}),
        ("HDMI cable 2 m", {}),
        ("Model S charger, 1920 x 1080", {}),
        ("", {}),
        (None, {}),
    ],
)
def test_reads_what_a_title_states(title, expected):
    found = stated_specs(pa.array([title], pa.string()))
    assert {kind: found[kind][0].as_py() for kind in KINDS} == dict.fromkeys(KINDS) | expected


def test_a_number_never_takes_its_unit_from_the_next_text():
    found = stated_specs(pa.array(["Route 66", "kg scale", "Flour 2 kg"]))
    assert found["quantity"].to_pylist() == [None, None, "2 kg"]
