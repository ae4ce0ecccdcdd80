"""Which of a feed's columns is which of ours: by the settings, else by header and content."""

import shlex

from catint_spark.feeds.feed import Feed
from catint_spark.feeds.headers import (
    candidates,
    field_name,
    level_columns,
    loose_meaning,
    meaning,
    spelling,
)
from catint_spark.feeds.limits import FeedError
from catint_spark.feeds.spellings import INPUT_COLUMNS
from catint_spark.feeds.survey import Survey
from catint_spark.feeds.values.paths import ARROW
from catint_spark.schema import MASTER

# These take each row's first filled cell among all their spellings: the sale price, or else the regular one.
_WITH_FALLBACKS = ("title", "description", "brand", "price", "gtin", "mpn", "image")
_SHOWN_HEADERS = 40


def _found(survey: Survey) -> str:
    headers = [column.header[:60] for column in survey.columns.values()]
    return "Found: " + ", ".join(headers[:_SHOWN_HEADERS]) + (", …" if len(headers) > _SHOWN_HEADERS else ".")


def _from_settings(feed: Feed, survey: Survey) -> dict[str, tuple[str, ...]]:
    """`[columns]` speaks of all feeds, so a feed may lack its headers. It may not lack its provider's own."""
    columns = {}
    for name, header in feed.configured.items():
        parts = [header] if field_name(header) in survey.columns else header.split(">")
        folded = tuple(field_name(part) for part in parts if part)
        if all(part in survey.columns for part in folded):
            columns[name] = folded
        elif header in feed.own.columns.values() and not feed.partial:
            setting = f"providers.{feed.name}.columns.{name}"
            raise FeedError(f"{feed.source.label}: it has no column {header}, which {setting} names. {_found(survey)}")
    return columns


def _id_column(survey: Survey, free: list[str]) -> list[str]:
    """The best spelling, unless another one tells far more rows apart, as a SKU does beside a product's id."""
    distinct = {name: survey.columns[name].distinct for name in free}
    found = candidates("id", free)
    if not found:  # only a first column with a name like `Sample number` has been counted
        return [name for name in free if distinct[name] >= 0.8 * survey.rows]
    most = max(distinct[name] for name in found)
    exact = ("id", "handle_and_options")
    return [next(name for name in found if distinct[name] >= (0.9 * most if name not in exact else min(most, 1)))]


def _category_columns(survey: Survey, free: list[str], is_master: bool) -> list[str]:
    named = [name for name in free if survey.columns[name].is_text or name in ("category", "categories")]
    found = sorted(candidates("category", named), key=lambda name: not survey.columns[name].filled)
    levels = level_columns(name for name in named if survey.columns[name].filled)
    # A column of whole paths needs no other.
    if found and 2 * survey.columns[found[0]].separators[ARROW] > survey.columns[found[0]].filled:
        return found[:1]
    if len(levels) > 1 or (levels and not found):
        return levels
    return [] if is_master and found[:1] == ["type"] else found[:1]


def _title_columns(survey: Survey, free: list[str], found: list[str], partial: bool) -> list[str]:
    texts = [name for name in free if survey.columns[name].is_text]
    # `Item` may just as well be a number.
    found = [name for name in found if name in texts or spelling(name) not in ("item", "product")]
    if found or partial:
        return sorted(found, key=lambda name: name != "title" and name not in texts)
    # Stock lists call the title a description.
    described = [name for name in candidates("description", texts) if survey.columns[name].is_short]
    return ([name for name in texts if loose_meaning(name) == "title"] + described)[:1]


def _infer(name: str, feed: Feed, survey: Survey, free: list[str]) -> list[str]:
    if name == "id":
        return _id_column(survey, free)
    if name == "category":
        return _category_columns(survey, free, feed.source.provider == MASTER)
    found = sorted(candidates(name, free), key=lambda header: not survey.columns[header].filled)
    if name == "title":
        return _title_columns(survey, free, found, feed.partial)
    if name == "price" and found[:1] in ([], ["price"]):
        return found[:1] or [header for header in free if loose_meaning(header) == name][:1]
    return found if name in _WITH_FALLBACKS else found[:1]


def map_columns(feed: Feed, survey: Survey, remembered_id: str | None) -> dict[str, tuple[str, ...]]:
    """Our name -> the folded headers that fill it. Raises FeedError if they are too few to make products of."""
    columns = _from_settings(feed, survey)
    if "id" not in columns and remembered_id and field_name(remembered_id) in survey.columns:
        columns["id"] = (field_name(remembered_id),)
    learned = set(map(field_name, feed.settings.attributes.columns)) - set(INPUT_COLUMNS)
    # An id may also be the barcode or the link.
    taken = {header for name, headers in columns.items() if name != "id" for header in headers} | learned
    free = [header for header in survey.columns if header not in taken]
    columns = {name: columns.get(name, tuple(_infer(name, feed, survey, free))) for name in INPUT_COLUMNS}
    columns = {name: headers for name, headers in columns.items() if headers}
    _require_content(feed, survey, columns)
    return columns


def _require_content(feed: Feed, survey: Survey, columns: dict[str, tuple[str, ...]]) -> None:
    """Without any text, a feed must be a list of changes, or records that only have codes and numbers."""
    others = [name for name, column in survey.columns.items() if column.filled and not meaning(name)]
    others = [name for name in others if (name,) not in columns.values()]
    texts = [survey.columns[name].header for name in others if survey.columns[name].is_text]
    has_codes = bool(others or columns.keys() & {"gtin", "mpn"})
    is_intended = feed.configured.get("title") == "" or feed.compared & set(others)
    if columns.keys() & {"title", "description"} or is_intended:
        return
    if "id" in columns and (feed.partial or (has_codes and not texts)):
        return
    missing = "id" if feed.partial else "title"
    fix = f"Name it with --set {shlex.quote(f'columns.{missing}=' + (texts[0][:60] if texts else 'HEADER'))}"
    if "id" in columns:
        fix += ", or pass --partial if the feed only lists changes"
    raise FeedError(f"{feed.source.label}: no column holds the {missing}. {_found(survey)}\n{fix}")
