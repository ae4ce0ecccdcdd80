import os
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def page(title, body=""):
    return f"<!doctype html><html><head><title>{title}</title></head><body>{body}</body></html>"


@pytest.fixture
def serve():
    """Start servers on loopback. `pages` maps a path to its text, to (status, header), or to a list of turns.

    The header is the Location and the Retry-After. With the status 0, the server hangs up.
    """
    servers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            answer = self.server.pages.get(self.path, (404, ""))
            self.server.times.append(time.monotonic())
            answer = answer.pop(0) if isinstance(answer, list) else answer
            status, location = answer if isinstance(answer, tuple) else (200, "")
            if not status:
                return
            self.send_response(status)
            kind = {"txt": "text/plain", "xml": "application/xml"}.get(self.path[-3:], "text/html; charset=utf-8")
            self.send_header("Content-Type", kind)
            self.send_header("Location", location)
            self.send_header("Retry-After", location)
            self.end_headers()
            self.wfile.write(answer.encode() if status == 200 else b"")

        def log_message(self, *_):
            pass

    def serve():
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.pages, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        server.times = []
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


def crawl(url, folder, *more):
    """In a process of its own, since Twisted's reactor starts only once."""
    pytest.importorskip("scrapy")  # an extra, which the oldest environment lacks
    command = [sys.executable, "-c", "from catint_spark.cli import main; main()", "crawl", url, "--to", str(folder)]
    environment = os.environ | {"no_proxy": "*"}
    return subprocess.run(
        [*command, "--delay", "0", *more], capture_output=True, text=True, env=environment, timeout=90
    )


def test_the_crawl_follows_the_sitemap_obeys_robots_and_stays_on_its_host(serve, read, tmp_path):
    shop, other = serve(), serve()
    listed = [f"{shop.url}/{path}" for path in ("tea", "old", "private/a", "away", "sneak")] + [f"{other.url}/a"]
    shop.pages = {
        "/robots.txt": f"User-agent: *\nDisallow: /private\nSitemap: {shop.url}/all.xml\nSitemap: {other.url}/all.xml",
        "/all.xml": "<urlset>" + "".join(f"<url><loc>{url}</loc></url>" for url in listed) + "</urlset>",
        "/tea": page("Thé", '<a href="/unlisted">more</a>'),
        "/old": (301, "/jam"),
        "/jam": page("Jam"),
        "/away": (302, f"{other.url}/b"),
        "/sneak": (302, "/private/b"),
    }
    done = crawl(shop.url, tmp_path / "pages")
    assert (done.returncode, other.asked) == (0, []), done.stderr
    assert not [path for path in shop.asked if path.startswith(("/private", "/unlisted"))]
    feed = read(tmp_path / "pages")
    assert (feed["title"], feed["url"]) == (["Jam", "Thé"], [f"{shop.url}/jam", f"{shop.url}/tea"])


def test_without_a_sitemap_it_follows_links_up_to_the_limit(serve, tmp_path):
    shop = serve()
    shop.pages = {f"/{n}": page(n, f'<a href="/{n + 1}">next</a>') for n in range(9)}
    done = crawl(f"{shop.url}/0", tmp_path, "--max-pages", "3")
    assert len(list(tmp_path.glob("*.html"))) == 3
    assert "limit of --max-pages" in done.stdout


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((503, ""), "answers with the error 503"),
        ((0, ""), "can't be fetched"),
        ((302, "/robots.txt"), "redirects more than 5 times"),
    ],
)
def test_an_unreachable_robots_txt_forbids_everything(serve, tmp_path, answer, cause):
    shop = serve()
    shop.pages = {"/robots.txt": answer, "/": page("Home")}
    done = crawl(shop.url, tmp_path)
    assert (done.returncode, set(shop.asked)) == (2, {"/robots.txt"})
    assert f"robots.txt {cause}" in done.stderr


def test_a_robots_txt_that_redirects_elsewhere_still_rules_the_shop(serve, tmp_path):
    shop, other = serve(), serve()
    other.pages = {"/rules.txt": "User-agent: *\nDisallow: /private"}
    links = '<a href="/private">a</a> <a href="/tea">b</a> <a href="/gone">c</a>'
    shop.pages = {"/robots.txt": (301, f"{other.url}/rules.txt"), "/": page("Home", links), "/tea": page("Tea")}
    done = crawl(shop.url, tmp_path)
    assert (done.returncode, other.asked, len(list(tmp_path.glob("*.html")))) == (0, ["/rules.txt"], 2)
    assert "/private" not in shop.asked


def test_robots_txt_may_not_lead_into_a_private_network(monkeypatch):
    rules = pytest.importorskip("catint_spark.feeds.crawl_rules")
    hosts = {"shop.example": "8.0.0.1", "cdn.example": "8.0.0.2", "intranet.example": "10.0.0.1"}
    monkeypatch.setattr(rules.socket, "getaddrinfo", lambda host, _: [(0, 0, 0, "", (hosts[host], 0))])
    targets = ("https://cdn.example/r.txt", "http://intranet.example/r.txt", "file:///r.txt")
    assert [rules.may_hold_robots(url, "https://shop.example/") for url in targets] == [True, False, False]


def test_it_waits_as_long_as_the_shop_asks_and_says_when_pages_are_missing(serve, tmp_path):
    shop = serve()
    listed = "".join(f"<url><loc>{shop.url}/{path}</loc></url>" for path in ("tea", "jam"))
    shop.pages = {"/sitemap.xml": f"<urlset>{listed}</urlset>", "/tea": [(429, "1"), page("Tea")], "/jam": (500, "")}
    done = crawl(shop.url, tmp_path)
    refused = shop.asked.index("/tea")
    assert shop.times[refused + 1] - shop.times[refused] >= 1
    assert (done.returncode, len(list(tmp_path.glob("tea*.html")))) == (3, 1)
    assert "/jam: it answers with the error 500" in done.stderr


def test_retry_after_is_seconds_or_a_date():
    rules, now = pytest.importorskip("catint_spark.feeds.crawl_rules"), datetime(2030, 1, 1, tzinfo=UTC)
    waits = [rules.seconds_to_wait(text, now) for text in ("120", "Tue, 01 Jan 2030 00:00:30 GMT", "soon", "")]
    assert waits == [120, 30, None, None]
