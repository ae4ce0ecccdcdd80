"""How a feed is read: which column is which, and what its marks mean. Decided once, for the whole feed."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from catint_spark.feeds.feed import Feed
from catint_spark.feeds.limits import FeedError
from catint_spark.feeds.mapping import map_columns
from catint_spark.feeds.survey import Survey
from catint_spark.feeds.values.paths import ARROW, path_separator
from catint_spark.feeds.values.prices import decimal_mark
from catint_spark.schema import MASTER
from catint_spark.settings.feeds import ProviderSettings
from catint_spark.source import NamedBy


@dataclass(frozen=True)
class Layout:
    provider: str | None  # None where a column names it
    named_by: NamedBy
    providers: tuple[str, ...]
    partial: bool
    columns: dict[str, tuple[str, ...]]  # our name -> folded headers, best first; for `category`, its levels
    consumed: set[str]  # the columns that don't go into `fields`
    separators: dict[str, str]  # for `category` and `source_category`
    decimal: str | None
    settings: Mapping[str, ProviderSettings]  # of its providers
    own: ProviderSettings


def naming(feed: Feed, survey: Survey) -> tuple[NamedBy, tuple[str, ...]]:
    """How the feed's providers get their names, and the names."""
    if feed.source.provider:
        return "name", (feed.source.provider,)
    if survey.providers and feed.configured.get("provider") != "":
        return "column", tuple(sorted(survey.providers))
    return "stem", (feed.name,)


def _consumed(columns: dict[str, tuple[str, ...]]) -> set[str]:
    """Fallbacks stay in `fields`, since their values would be lost otherwise."""
    return {headers[0] for name, headers in columns.items() if name != "deleted"} | set(columns.get("category", ()))


def _separator(feed: Feed, survey: Survey, headers: tuple[str, ...]) -> str:
    if feed.own.path_separator is not None:
        return feed.own.path_separator
    return ARROW if len(headers) != 1 else path_separator(survey.columns[headers[0]].separators)


def lay_out(feed: Feed, survey: Survey, id_columns: Mapping[str, str]) -> Layout:
    """Raises FeedError if the feed can't be used."""
    label, (named_by, providers) = feed.source.label, naming(feed, survey)
    if survey.error:
        raise FeedError(survey.error)
    if not survey.rows:
        raise FeedError(f"{label}: it has no rows{' below its header' if survey.columns else ''}. Fetch it again.")
    if named_by != "name" and MASTER in map(str.lower, providers):
        raise FeedError(f"{label}: its {named_by} says {MASTER}, which only --master writes. Pass it as NAME={label}")
    remembered = next((id_columns[name] for name in providers if id_columns.get(name)), None)
    columns = map_columns(feed, survey, remembered)
    if named_by != "column":
        columns.pop("provider", None)
    marks = sum((survey.columns[name].marks for name in columns.get("price", ())), Counter[str]())
    return Layout(
        provider=None if named_by == "column" else providers[0],
        named_by=named_by,
        providers=providers,
        partial=feed.partial,
        consumed=_consumed(columns) - feed.compared,
        columns=columns,
        separators={name: _separator(feed, survey, columns.get(name, ())) for name in ("category", "source_category")},
        decimal=feed.own.decimal or decimal_mark(marks),
        settings={name: feed.settings.providers[name] for name in providers if name in feed.settings.providers},
        own=feed.own,
    )
