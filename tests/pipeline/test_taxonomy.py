import pytest

from tests.shop import Shop, offers

PATHS = ["Küche > Wasserkocher", "Küche > Küchengeräte für Getränke", "Möbel > Stühle und Bänke"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_taxonomy_file_reads_the_same_in_any_encoding(spark, tmp_path, encoding):
    shop, path = Shop(spark, tmp_path), tmp_path / "taxonomy.txt"
    path.write_text("\r\n".join(PATHS), encoding)

    shop.night({"acme": offers(2)}, taxonomy=path)

    assert {row["path"] for row in shop.rows("taxonomy")} == set(PATHS)
