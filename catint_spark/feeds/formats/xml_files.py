"""XML: Google Merchant's RSS and Atom, and any other list of product elements."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from lxml import etree

from catint_spark.feeds.formats.records import Record, read_records, too_deep
from catint_spark.feeds.headers import field_name, known_columns
from catint_spark.feeds.limits import MAX_NESTING, FileError
from catint_spark.feeds.rows import Cells

_USUAL_ITEMS = frozenset({"item", "entry", "product", "offer", "shopitem", "article", "record", "row"})
_INLINE_HTML = frozenset({"p", "br", "b", "i", "em", "strong", "div", "span", "ul", "ol"})
_GOOGLE = "base.google.com"
_SAMPLE_ELEMENTS = 200_000


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]


def _events(stream: IO[bytes], **options: Any) -> Iterator[tuple[str, Any]]:
    """Entities are never expanded, and nothing is fetched."""
    stream.seek(0)
    safe = {"resolve_entities": False, "load_dtd": False, "no_network": True}
    return etree.iterparse(stream, remove_comments=True, remove_pis=True, **safe, **options)


def _item_name(stream: IO[bytes]) -> str | None:
    """The outermost element with a usual name; else the commonest one whose children look like our columns."""
    others: Counter[str] = Counter()
    for event, element in islice(_events(stream, events=("start", "end")), _SAMPLE_ELEMENTS):
        name = _name(element.tag)
        if event == "start" and name.lower() in _USUAL_ITEMS and element.getparent() is not None:
            return name
        if event == "end" and name not in ("channel", "feed"):
            keys = [*element.attrib, *(child.tag for child in element.iterchildren("*"))]
            others[name] += known_columns(map(_name, keys)) if len(keys) > 1 else 0
    return max(others, key=lambda name: others[name]) if others.total() else None


def _text(element: Any) -> str:
    return " ".join(element.itertext())


def _value(element: Any, depth: int, row: int) -> Any:
    if depth > MAX_NESTING:
        raise too_deep(row)
    children = list(element.iterchildren("*"))
    if children and not any(_name(child.tag) in _INLINE_HTML for child in children):
        return _record(element, depth + 1, row)
    text = _text(element) if len(element) else element.text
    if not element.attrib:
        return text
    if currency := element.get("currency"):
        return f"{text} {currency}"
    return text or element.get("href") or {_name(key): value for key, value in element.attrib.items()}


def _record(element: Any, depth: int, row: int) -> Record:
    values: dict[str, list[Any]] = {}
    google: dict[str, list[Any]] = {}
    for child in element.iterchildren("*"):
        # <param name="Colour">red</param> names its own column.
        name = (child.text and not len(child) and child.get("name")) or _name(child.tag)
        (google if _GOOGLE in child.tag else values).setdefault(name, []).append(_value(child, depth, row))
    record: dict[str, Any] = {_name(key): value for key, value in element.attrib.items()}
    for name, found in (values | google).items():
        # <images><image>…</image></images> is a plain list.
        if depth and len(values) == 1 and field_name(_name(element.tag)).startswith(field_name(name)[:-1]):
            return found  # type: ignore[return-value]
        if name == "product_type":  # each is a path of its own, where a plain list would be the levels of one
            found = [[path] for path in found]
        record[name] = found[0] if len(found) == 1 else found
    return record


def _items(stream: IO[bytes]) -> Iterator[tuple[int, Record]]:
    row = 0
    try:
        name = _item_name(stream)
        for _, element in _events(stream, tag=f"{{*}}{name}") if name else ():
            if next(element.iterancestors(element.tag), None) is not None:
                continue
            row += 1
            yield row, _record(element, 0, row)
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]
    except etree.XMLSyntaxError as error:
        raise FileError(f"the XML is cut off or broken ({error.msg}). Fetch the file again.", row + 1) from None


def read_xml(stream: IO[bytes]) -> Iterator[Cells]:
    return read_records("XML", _items(stream))
