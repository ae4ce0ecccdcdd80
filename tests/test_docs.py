"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from catint_spark.cli import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python_examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_python_examples(spark, demo, demo_pipeline, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo.master.parent, tmp_path / "shop"))
    names = {"spark": spark, "warehouse": demo_pipeline.warehouse}
    for example in python_examples("using.md") + python_examples("nightly.md"):
        exec(example, names)
    assert names["golden"].num_rows == demo_pipeline.table("golden").count()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_exist(page):
    text = page.read_text()
    for command in re.findall(
        r"^(?:\$ )?catint (.*)", "".join(text.split("```")[1::2]).replace("\\\n", ""), re.MULTILINE
    ):
        assert build_parser().parse_args(shlex.split(re.split(r" [|>] ", command)[0], comments=True)).command
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
