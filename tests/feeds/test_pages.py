import json
import os
import subprocess
import sys
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def page(title, body=""):
    return f"<!doctype html><html><head><title>{title}</title></head><body>{body}</body></html>"


def marked(*things):
    return page("Shop", f'<script type="application/ld+json">{json.dumps({"@graph": things})}</script>')


def test_a_folder_of_pages_is_a_feed(read, write, tmp_path):
    offer = {"@type": "Offer", "price": 19.99, "priceCurrency": "EUR", "availability": "https://schema.org/InStock"}
    kettle = {"@type": "Product", "name": "Kettle", "sku": "k1", "brand": {"name": "Acme"}, "offers": [offer]}
    steps = [{"position": at, "name": name} for at, name in enumerate(["Home", "Kitchen", "Small", "Kettle"])]
    write(marked(kettle, {"@type": "BreadcrumbList", "itemListElement": steps}), "shop/a.html")
    mug = (
        '<div itemscope itemtype="https://schema.org/Product"><h1 itemprop="name">Mug</h1>'
        '<p itemprop="brand" itemscope><span itemprop="name">Bolt</span></p>'
        '<p itemprop="offers" itemscope><meta itemprop="price" content="5.00"></p></div>'
    )
    write(page("Shop", mug), "shop/b.html")
    broken = '<script type="application/ld+json">{broken</script>'
    write(page("Oak table", f"<nav>Menu</nav><p>Seats six.</p>{broken}<footer>Legal</footer>"), "shop/c.html")
    write(page("Advert"), "shop/c_files/frame.html")
    feed = read(tmp_path / "shop")
    assert (feed["product_id"], feed["title"]) == (["k1", "b.html", "c.html"], ["Kettle", "Mug", "Oak table"])
    assert (feed["brand"], feed["price"]) == (["Acme", "Bolt", None], [Decimal("19.99"), 5, None])
    assert (feed["category"][0], feed["availability"][0]) == ("Kitchen > Small", "in_stock")
    assert feed["description"][2] == "Seats six."


def test_a_product_group_gives_its_variants(read):
    variants = [{"sku": "s", "size": "S"}, {"sku": "l", "size": "L"}]
    feed = read(
        marked({"@type": "ProductGroup", "name": "Tee", "productGroupID": "t", "hasVariant": variants}), "a.htm"
    )
    assert [feed[name] for name in ("product_id", "parent_id", "title")] == [["s", "l"], ["t", "t"], ["Tee", "Tee"]]


@pytest.fixture
def serve():
    """Start servers on loopback. `pages` maps a path to its text, or to (status, location)."""
    servers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            answer = self.server.pages.get(self.path, (404, ""))
            status, location = answer if isinstance(answer, tuple) else (200, "")
            self.send_response(status)
            kind = {"txt": "text/plain", "xml": "application/xml"}.get(self.path[-3:], "text/html; charset=utf-8")
            self.send_header("Content-Type", kind)
            self.send_header("Location", location)
            self.end_headers()
            self.wfile.write(answer.encode() if status == 200 else b"")

        def log_message(self, *_):
            pass

    def serve():
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.pages, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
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


def test_a_failing_robots_txt_forbids_everything(serve, tmp_path):
    shop = serve()
    shop.pages = {"/robots.txt": (503, ""), "/": page("Home")}
    done = crawl(shop.url, tmp_path)
    assert (done.returncode, "/" in shop.asked) == (2, False)
    assert "robots.txt answers with the error 503" in done.stderr


def test_a_malformed_canonical_link_stays_as_it_is(read):
    saved = '<!-- saved from url=(0009)http://a/ --><link rel="canonical" href="//[b"><title>Tea</title>'
    assert read(saved, "a.html")["url"] == ["//[b"]
