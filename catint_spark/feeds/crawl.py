"""Save a shop's pages with Scrapy, for a retailer that sends no feed."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from scrapy import Request, signals
from scrapy.crawler import Crawler, CrawlerProcess
from scrapy.exceptions import CloseSpider, DontCloseSpider, IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import SitemapSpider

from catint_spark.errors import UserError
from catint_spark.feeds.limits import MIB
from catint_spark.source import without_secrets

AGENT = "catint"
_SETTINGS = {
    "USER_AGENT": AGENT,
    "ROBOTSTXT_OBEY": True,
    "CONCURRENT_REQUESTS": 1,
    "DOWNLOAD_DELAY_JITTER": 0,
    "DOWNLOAD_MAXSIZE": 50 * MIB,  # the most that a sitemap may hold
    "DOWNLOAD_TIMEOUT": 30,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "DOWNLOADER_MIDDLEWARES": {f"{__name__}.OneHost": 1},
    "COOKIES_ENABLED": False,
    # Both would listen on a port.
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}


@dataclass
class Crawl:
    """What to fetch, and what came of it."""

    url: str
    folder: Path
    delay: float  # seconds between requests, unless robots.txt asks for more
    max_pages: int
    saved: int = 0
    failures: list[str] = field(default_factory=list)


def _is_same_site(url: str, start: str) -> bool:
    """The same host and port. A shop may move from http to https, on their usual ports."""
    there, here = urlsplit(url), urlsplit(start)
    return there.scheme in (here.scheme, "https") and (there.hostname, there.port) == (here.hostname, here.port)


class OneHost:
    """Sees every request, redirects included. Scrapy's own filter would let subdomains and other ports through."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "OneHost":
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        spider: Any = self.crawler.spider
        if not _is_same_site(request.url, spider.crawl.url):
            raise IgnoreRequest(f"it leads to another host, {without_secrets(request.url)}")
        if spider.refusal:
            raise IgnoreRequest(spider.refusal)


def _file_name(url: str) -> str:
    words = re.sub(r"[^A-Za-z0-9]+", "-", urlsplit(url).path).strip("-")[-80:] or "home"
    return f"{words}-{hashlib.blake2b(url.encode(), digest_size=5).hexdigest()}.html"


class ShopSpider(SitemapSpider):
    """Saves what the sitemaps list. Only where they give no page does it follow links from the start."""

    name = AGENT

    def __init__(self, crawl: Crawl) -> None:
        super().__init__()
        self.crawl, self.follows_links, self.refusal = crawl, False, ""
        self.files: set[Path] = set()
        is_sitemap = urlsplit(crawl.url).path.endswith((".xml", ".xml.gz"))
        usual = [urljoin(crawl.url, path) for path in ("/robots.txt", "/sitemap.xml")]
        self.sitemap_urls = [crawl.url] if is_sitemap else usual

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> "ShopSpider":
        spider = super().from_crawler(crawler, *args, **kwargs)
        crawler.signals.connect(spider.heed_robots, signals.robots_parsed)
        crawler.signals.connect(spider.follow_links, signals.spider_idle)
        return spider

    def heed_robots(self, robotparser: Any, response: Response) -> None:
        if response.status >= 500:  # by RFC 9309, that forbids everything
            self.refusal = f"its robots.txt answers with the error {response.status}"
        for slot in self.crawler.engine.downloader.slots.values():
            slot.delay = max(slot.delay, robotparser.crawl_delay(AGENT) or 0)

    def follow_links(self) -> None:
        if not self.crawl.saved and not self.follows_links:
            self.follows_links = True
            self.crawler.engine.crawl(self._request(self.crawl.url).replace(dont_filter=True))
            raise DontCloseSpider

    def sitemap_request(self, loc: str, callback: Any, entry: dict[str, Any], **context: Any) -> Request:
        return Request(loc, callback, errback=self.note_failure)

    def _request(self, url: str) -> Request:
        return Request(url, self.parse, errback=self.note_failure)

    def note_failure(self, failure: Any) -> None:
        response = getattr(failure.value, "response", None)
        cause = f"it answers with the error {response.status}" if response else failure.getErrorMessage()
        self.crawl.failures.append(without_secrets(f"{failure.request.url}: {cause}"))

    def parse(self, response: Response) -> Iterator[Request]:
        if not isinstance(response, HtmlResponse):
            return
        if self.crawl.saved < self.crawl.max_pages:
            self._save(response)
        if self.crawl.saved >= self.crawl.max_pages:
            raise CloseSpider("enough pages")
        if self.follows_links:
            links = (link.url for link in LinkExtractor().extract_links(response) if not link.nofollow)
            yield from (self._request(url) for url in links if _is_same_site(url, self.crawl.url))

    def _save(self, response: HtmlResponse) -> None:
        """With the note that browsers put on a saved page, so that the reader knows its address."""
        url = response.url.replace("--", "-%2D")
        page = f"<!-- saved from url=({len(url):04}){url} -->\n{response.text}"
        file = self.crawl.folder / _file_name(response.url)
        if file not in self.files:
            file.write_text(page, encoding="utf-8-sig")
            self.files.add(file)
            self.crawl.saved += 1


def save_pages(crawl: Crawl) -> None:
    """Runs Twisted's reactor, which can start only once in a process."""
    address = urlsplit(crawl.url)
    if address.scheme not in ("http", "https") or not address.hostname or address.username:
        raise UserError(f"{without_secrets(crawl.url)} is no shop's address. Write it like https://shop.example/.")
    try:
        crawl.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"{crawl.folder} can't be made a folder ({error.strerror}). Pass another to --to.") from None
    process = CrawlerProcess(_SETTINGS | {"DOWNLOAD_DELAY": crawl.delay, "LOG_ENABLED": False})
    process.crawl(ShopSpider, crawl=crawl)
    process.start()
    if not crawl.saved:
        raise UserError(f"No page was saved. {crawl.failures[-1] if crawl.failures else 'The address gives no HTML.'}")
