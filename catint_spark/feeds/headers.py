"""Headers: their folded form, and which of our columns each stands for."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from catint_spark.feeds.spellings import LEVELS, NEVER_PREFIXED, PREFIXES, SPELLINGS


@lru_cache(maxsize=16_384)
def field_name(header: str) -> str:
    """A header as a key of `fields`: `Weight (kg)` is `weight_kg`, and `g:color` is `color`."""
    text = unicodedata.normalize("NFKC", header).strip().lower().removeprefix("g:")
    return "_".join("".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in text).split())


@lru_cache(maxsize=16_384)
def spelling(header: str) -> str:
    """What is left of a header without case, accents and spacing, so that `productName` is `Product name`."""
    return re.sub(r"[_\u0300-\u036f]", "", unicodedata.normalize("NFKD", field_name(header)))


_NUMBERED_LEVEL = re.compile(
    r"(?:product)?(?:category|cat|kategorie|categorie|categoria)(?:name)?(?:level|lvl|l)?(\d)(?:name)?"
    r"|(?:level|l)(\d)(?:category)?(?:name)?"
)


def _ranks() -> dict[str, tuple[str, int]]:
    ranks = {
        spelling(word): (name, rank) for name, words in SPELLINGS.items() for rank, word in enumerate(words.split())
    }
    prefixed = {
        prefix + word: (name, rank)
        for word, (name, rank) in ranks.items()
        for prefix in PREFIXES
        if name not in NEVER_PREFIXED
    }
    return prefixed | ranks


_RANKS = _ranks()
_LEVEL_OF = {spelling(word): level for level, words in enumerate(LEVELS) for word in words.split()}
_CURRENCY_SUFFIX = re.compile(r"_(?:in_)?(usd|eur|gbp|inr|chf|cad|aud|nzd|sgd|jpy|cny|sek|nok|dkk|pln|czk|brl|mxn)$")
_QUALIFIER = re.compile(r"_(?:en|de|fr|es|it|nl|pt|pl|sv|en_us|en_gb|x_y_z|required|optional|text|0_1)$")


def currency_in(header: str) -> str | None:
    """The currency that a header like `Price (EUR)` states."""
    found = _CURRENCY_SUFFIX.search(field_name(header))
    return found[1].upper() if found else None


@lru_cache(maxsize=16_384)
def meaning(header: str) -> tuple[str, int] | None:
    """Which of our columns a header stands for, and its rank among that column's spellings."""
    bare = _QUALIFIER.sub("", _CURRENCY_SUFFIX.sub("", field_name(header)))
    return _RANKS.get(spelling(header)) or _RANKS.get(spelling(bare))


# Where no header has a usual spelling, one like `Book title` or `Shelf price` will do.
_LOOSE = {"title": re.compile(r"(?:^|_)(?:name|title)(?:_|$)"), "price": re.compile(r"(?:^|_)prices?(?:_|$)")}
_OF_SOMETHING_ELSE = re.compile(
    r"brand|categ|shop|store|seller|merchant|supplier|vendor|author|user|customer|first|last|file|image|option|"
    r"attribute|colou?r|size|seo|meta|compare|cost|purchase|shipping|delivery|old|was|unit|per_|date|type|range|curr"
)


def loose_meaning(header: str) -> str | None:
    name = field_name(header)
    if meaning(header) or _OF_SOMETHING_ELSE.search(name):
        return None
    return next((ours for ours, pattern in _LOOSE.items() if pattern.search(name)), None)


def candidates(name: str, headers: Iterable[str]) -> list[str]:
    """The headers that stand for one of our columns, best first."""
    ranked = [
        (found[1], header != name, header) for header in headers if (found := meaning(header)) and found[0] == name
    ]
    return [header for *_, header in sorted(ranked)]


def level_of(header: str) -> int | None:
    """How deep in a category path a header like `Subcategory` or `Category 2` stands."""
    if numbered := _NUMBERED_LEVEL.fullmatch(spelling(header)):
        return _LEVEL_OF.get(spelling(header), len(LEVELS) + int(numbered[1] or numbered[2]))
    return _LEVEL_OF.get(spelling(header))


def level_columns(headers: Iterable[str]) -> list[str]:
    """The headers that each hold one level of a path, from the top."""
    levels: dict[int, str] = {}
    for header in sorted(headers):
        if (level := level_of(header)) is not None:
            levels.setdefault(level, header)
    if 2 not in levels:  # a type is the last level only below a subcategory
        levels.pop(3, None)
    return [levels[level] for level in sorted(levels)]


def known_columns(cells: Iterable[str]) -> int:
    """How many of our columns these cells would name, as a header."""
    return len({found[0] for cell in cells if len(cell) < 100 and (found := meaning(cell))})


_OPTION = re.compile(
    r"(?:product|item|variant)?(?:colou?r|size|material|pattern|style|flavou?r|scent|capacity|volume|weight|packsize"
    r"|gender|condition|variant|option\d?|farbe|gro(?:ss|ß)e|couleur|taille|talla)(?:name|value)?"
)


def is_option(header: str) -> bool:
    """Whether a column tells the variants of a product apart."""
    return bool(_OPTION.fullmatch(spelling(header)))
