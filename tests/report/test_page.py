import os
import shutil

import pytest

from catint_spark.report.facts import tree_of
from catint_spark.report.page import report
from tests.shop import Shop, rows_of

playwright_api = pytest.importorskip("playwright.sync_api")  # the oldest environment has no browser
expect, sync_playwright = playwright_api.expect, playwright_api.sync_playwright

MARKUP = "</script><script>console.error(1)</script><img src=x.png>"
# Chromium's own traffic is off, so that any request is the page's.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and os.environ.get("CI") != "true":
        pytest.skip("there is no chromium on PATH")
    assert chromium, "CI needs chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """A page that must end the test without an error or a request."""
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.endswith("/report.html") or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    return page.locator("section:visible")


def test_the_demos_report_and_its_controls(page, demo_pipeline, tmp_path):
    page.goto(report(demo_pipeline).save(tmp_path / "report.html").as_uri())
    expect(page.locator("#overview .figure").first).to_contain_text(
        f"{len(rows_of(demo_pipeline.warehouse, 'products')):,}"
    )

    providers = open_tab(page, "Providers")
    providers.get_by_role("searchbox").fill("DEAL")
    expect(providers.locator("[data-kind]:visible")).to_have_count(1)

    tree = open_tab(page, "Taxonomy")
    tree.locator(".slice text", has_text="Clothing").first.click(force=True)
    expect(tree.locator(".pathbar text")).to_have_text("All categories")

    open_tab(page, "Confidence").get_by_role("slider").fill("90")
    sure = [row["confidence"] for row in rows_of(demo_pipeline.warehouse, "categories")]
    expect(page.locator("#left-over")).to_have_text(str(sum(confidence < 0.9 for confidence in sure)))

    queue = open_tab(page, "Review")
    queue.get_by_role("combobox").select_option("proposal")
    expect(queue.locator("[data-kind]:visible")).to_have_count(len(rows_of(demo_pipeline.warehouse, "proposals")))

    expect(open_tab(page, "Matches").locator("dd").first).to_contain_text("title")
    expect(open_tab(page, "Proposals").locator("li").first).to_be_visible()

    comparison = open_tab(page, "Comparison")
    first = comparison.locator(".xtick").first.text_content()
    comparison.get_by_role("combobox").select_option(index=1)
    expect(comparison.locator(".xtick").first).not_to_have_text(first)


def test_text_stays_text_in_a_notebook_with_no_stage_run(page, spark, tmp_path):
    shop, linked = Shop(spark, tmp_path), '<a href="x.html">Mugs'
    products = [{"id": MARKUP, "title": "Mug", "category": "Cups", "cost": "3.33"}, {"id": "2", "cost": "3.33"}]
    shop.night({"master": products})
    shown = report(shop.pipeline)
    assert "3.33" not in shown.html.split('<script id="charts"')[0]
    (tmp_path / "report.html").write_text(
        shown._repr_html_().replace("Cups", linked.replace('"', "")), encoding="utf-8"
    )
    page.goto((tmp_path / "report.html").as_uri())
    frame = page.frame_locator("iframe")
    expect(frame.locator("#overview")).to_contain_text(MARKUP)
    for name in ("Providers", "Confidence", "Review", "Matches", "Proposals", "Comparison", "Taxonomy"):
        open_tab(frame, name)
    expect(frame.locator("#tree")).to_contain_text("<a href=x.html>Mugs")
    expect(frame.locator("a, img")).to_have_count(0)


def test_a_large_taxonomy_keeps_its_largest_nodes_with_their_parents():
    tree = tree_of([("A > B > C", 5, 1), ("A > D", 1, 1), ("A", 2, 0), ("E", 3, 0)], most=4)
    assert tree == {
        "names": list("ABCE"),
        "parents": [-1, 0, 1, -1],
        "products": [8, 5, 5, 3],
        "doubtful": [2, 1, 1, 0],
    }
