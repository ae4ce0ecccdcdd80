"""How a feed is read: which column is which, and what its marks mean. Decided once, for the whole feed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from catint_spark.errors import UserError, suggestion
from catint_spark.feeds.files import Hints
from catint_spark.feeds.headers import INPUT_COLUMNS, candidates, field_name, level_columns, meaning, spelling
from catint_spark.feeds.limits import FeedError
from catint_spark.feeds.rows import Rows
from catint_spark.feeds.shops import with_variants
from catint_spark.feeds.source import NamedBy, Source
from catint_spark.feeds.survey import Survey, survey_rows
from catint_spark.feeds.values.paths import ARROW, path_separator
from catint_spark.feeds.values.prices import decimal_mark
from catint_spark.schema import MASTER
from catint_spark.settings import Settings
from catint_spark.settings.feeds import ProviderSettings

# These take each row's first filled cell among all their spellings: the sale price, or else the regular one.
_WITH_FALLBACKS = ("title", "description", "brand", "price", "gtin", "mpn", "image")
_SHOWN_HEADERS = 40


@dataclass(frozen=True)
class Feed:
    """A source with the settings that apply to it."""

    source: Source
    settings: Settings

    @property
    def name(self) -> str:
        """Its provider, unless a column says otherwise."""
        return self.source.provider or self.source.stem

    @property
    def own(self) -> ProviderSettings:
        return self.settings.providers.get(self.name, ProviderSettings())

    @property
    def configured(self) -> dict[str, str]:
        """Our name -> the header that the settings give for it."""
        columns = {**self.settings.columns, **self.own.columns}
        columns = {"id" if name == "product_id" else name: header for name, header in columns.items()}
        for name in columns.keys() - set(INPUT_COLUMNS):
            raise UserError(f"columns.{name} is not one of our columns.{suggestion(name, INPUT_COLUMNS)}")
        return columns

    @property
    def roles(self) -> dict[str, str]:
        """Each folded header that the settings name -> our name. A path's levels are named as `A > B`."""
        return {
            field_name(part): name for name, header in self.configured.items() for part in header.split(">") if part
        }

    @property
    def hints(self) -> Hints:
        return Hints(self.own, frozenset(self.roles))

    def surveyed(self, parts: Iterable[Rows]) -> Iterator[tuple[Rows, Survey]]:
        """The raw rows of its files made self-contained, each part with its survey."""
        roles = self.roles
        for _, of_file in groupby(parts, lambda rows: rows.file):
            yield from ((rows, survey_rows(rows, roles)) for rows in with_variants(of_file))


@dataclass(frozen=True)
class Layout:
    provider: str | None  # None where a column names it
    named_by: NamedBy
    providers: tuple[str, ...]
    partial: bool
    columns: dict[str, tuple[str, ...]]  # our name -> folded headers, best first
    levels: bool  # the category's columns are the levels of one path
    separators: dict[str, str]  # for `category` and `source_category`
    decimal: str | None
    settings: Mapping[str, ProviderSettings]  # of its providers
    own: ProviderSettings

    @property
    def consumed(self) -> set[str]:
        """The columns that don't go into `fields`. Fallbacks do, since their values would be lost otherwise."""
        firsts = {headers[0] for name, headers in self.columns.items() if name != "deleted"}
        return firsts | set(self.columns["category"] if self.levels else ())


def naming(feed: Feed, survey: Survey) -> tuple[NamedBy, tuple[str, ...]]:
    """How the feed's providers get their names, and the names."""
    if feed.source.provider:
        return "name", (feed.source.provider,)
    if survey.providers and feed.configured.get("provider") != "":
        return "column", tuple(sorted(survey.providers))
    return "stem", (feed.name,)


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
        elif header in feed.own.columns.values() and not (feed.source.partial or feed.own.partial):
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
    named = [name for name in free if survey.columns[name].is_text or spelling(name) == "category"]
    found = sorted(candidates("category", named), key=lambda name: not survey.columns[name].filled)
    levels = level_columns(name for name in named if survey.columns[name].filled)
    # A column of whole paths needs no other.
    if found and 2 * survey.columns[found[0]].separators[ARROW] > survey.columns[found[0]].filled:
        return found[:1]
    if len(levels) > 1 or (levels and not found):
        return levels
    return [] if is_master and found[:1] == ["type"] else found[:1]


def _infer(name: str, survey: Survey, free: list[str], is_master: bool) -> list[str]:
    if name == "id":
        return _id_column(survey, free)
    if name == "category":
        return _category_columns(survey, free, is_master)
    found = sorted(candidates(name, free), key=lambda header: not survey.columns[header].filled)
    if name == "title":  # `Item` may just as well be a number
        found = [header for header in found if header == name or survey.columns[header].is_text] or [
            header for header in found if spelling(header) not in ("item", "product")
        ]
    if name == "price" and found[:1] == ["price"]:
        return found[:1]
    return found if name in _WITH_FALLBACKS else found[:1]


def _map_columns(feed: Feed, survey: Survey, remembered_id: str | None) -> dict[str, tuple[str, ...]]:
    columns = _from_settings(feed, survey)
    if "id" not in columns and remembered_id and field_name(remembered_id) in survey.columns:
        columns["id"] = (field_name(remembered_id),)
    learned = set(map(field_name, feed.settings.attributes.columns)) - set(INPUT_COLUMNS)
    taken = {header for headers in columns.values() for header in headers} | learned
    for name in INPUT_COLUMNS:
        if name not in columns:
            # An id may also be the barcode or the link.
            free = [header for header in survey.columns if header not in taken or (header,) == columns.get("id")]
            columns[name] = tuple(_infer(name, survey, free, feed.source.provider == MASTER))
    if not columns["title"] and "title" not in feed.configured and columns["description"]:
        columns["title"], columns["description"] = columns["description"][:1], columns["description"][1:]
    return {name: headers for name, headers in columns.items() if headers}


def _require_content(feed: Feed, survey: Survey, columns: dict[str, tuple[str, ...]], partial: bool) -> None:
    """Without a title, a feed must be a list of changes, or records that only have codes and numbers."""
    others = [name for name, column in survey.columns.items() if column.filled and not meaning(name)]
    others = [name for name in others if (name,) not in columns.values()]
    texts = [survey.columns[name].header for name in others if survey.columns[name].is_text]
    has_codes = bool(others or columns.keys() & {"gtin", "mpn"})
    is_intended = feed.configured.get("title") == "" or set(map(field_name, feed.settings.match.fields)) & set(others)
    if "title" in columns or is_intended or ("id" in columns and (partial or (has_codes and not texts))):
        return
    missing = "id" if partial else "title"
    fix = f"Name it with --set 'columns.{missing}={texts[0][:60] if texts and not partial else 'HEADER'}'"
    if "id" in columns and not others:
        fix += ", or pass --partial if the feed only lists changes"
    raise FeedError(f"{feed.source.label}: no column holds the {missing}. {_found(survey)}\n{fix}")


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
    columns = _map_columns(feed, survey, remembered)
    if named_by != "column":
        columns.pop("provider", None)
    partial = feed.source.partial or feed.own.partial
    _require_content(feed, survey, columns, partial)
    marks = sum((survey.columns[name].marks for name in columns.get("price", ())), Counter[str]())
    return Layout(
        provider=None if named_by == "column" else providers[0],
        named_by=named_by,
        providers=providers,
        partial=partial,
        columns=columns,
        levels=len(columns.get("category", ())) > 1,
        separators={name: _separator(feed, survey, columns.get(name, ())) for name in ("category", "source_category")},
        decimal=feed.own.decimal or decimal_mark(marks),
        settings={name: feed.settings.providers[name] for name in providers if name in feed.settings.providers},
        own=feed.own,
    )
