from pathlib import Path

import pytest

from catint_spark import Settings, UserError
from catint_spark.settings import ProviderSettings
from catint_spark.settings.config import build_settings, config_of, parse_assignments, read_config


def settings(*assignments):
    return build_settings(parse_assignments(assignments))


def test_words_become_typed_values():
    found = settings("cluster.k=12", "categorize.method=NB", "match.fields=title, brand", "categorize.precision=0.9")
    assert (found.cluster.k, found.categorize.method, found.categorize.precision) == (12, "nb", 0.9)
    assert found.match.fields == ("title", "brand")


def test_a_providers_name_may_hold_dots():
    found = settings("providers.shop.example.columns.title=Artikel", "providers.shop.example.partial=yes")
    assert found.providers["shop.example"].columns == {"title": "Artikel"}
    assert found.providers["shop.example"].partial is True


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("categorize.metod=nb", "Did you mean categorize.method"),
        ("categorise.method=nb", "Did you mean categorize"),
        ("categorize.method=svm", "one of auto, nb, em, rpcpml"),
        ("categorize.precision=95", "between 0 and 1"),
        ("cluster.k=many", "a whole number or auto"),
        ("text.language=elvish", "english"),
        ("method=nb", "SECTION.KEY=VALUE"),
    ],
)
def test_mistakes_say_what_is_allowed(assignment, message):
    with pytest.raises(UserError, match=message):
        settings(assignment)


def test_only_what_differs_from_the_defaults_is_stored():
    found = settings("cluster.k=12", "categorize.method=auto", "match.fields=title", "providers.a.currency=EUR")
    stored = {"cluster": {"k": 12}, "match": {"fields": ["title"]}, "providers": {"a": {"currency": "EUR"}}}
    assert config_of(found) == stored
    assert build_settings(stored) == found


def test_paths_are_relative_to_the_config(tmp_path):
    paths = {"file": "a.csv", "uri": "s3a://bucket/b.csv", "table": "shop.feeds.c"}
    (tmp_path / "catint.toml").write_text(
        "".join(f'providers.{name}.path = "{path}"\n' for name, path in paths.items())
    )
    providers = read_config(tmp_path / "catint.toml")["providers"]
    assert {name: entry["path"] for name, entry in providers.items()} == paths | {"file": str(tmp_path / "a.csv")}


def test_broken_toml_names_the_file_and_line(tmp_path):
    (tmp_path / "catint.toml").write_text("[match]\nmethod = auto\n")
    with pytest.raises(UserError, match=r"catint.toml.*line 2"):
        read_config(tmp_path / "catint.toml")


def test_the_example_config_shows_the_defaults():
    config = read_config(Path(__file__).parents[2] / "conf" / "catint.toml")
    assert build_settings(config | {"providers": {}}) == Settings()


def test_the_example_config_names_every_setting():
    text = (Path(__file__).parents[2] / "conf" / "catint.toml").read_text()
    sections = [
        ProviderSettings(),
        *(section for section in vars(Settings()).values() if not isinstance(section, dict)),
    ]
    assert [key for section in sections for key in vars(section) if f"{key} = " not in text] == []
