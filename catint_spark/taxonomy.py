"""Taxonomy files, and category paths in one spelling."""

import re

import pyarrow as pa

from catint_spark.errors import UserError
from catint_spark.schema import PATH_SEPARATOR

TAXONOMY = pa.schema([("category_id", pa.string()), ("path", pa.string())])

# Google writes "3237 - Animals > Live Animals", and Shopify "gid://shopify/TaxonomyCategory/ap-1 : Animals > ...".
_PUBLISHED = re.compile(r"(?:(\d+) - |(gid://\S+)\s+: )(.*)")
_ARROW = re.compile(r"[-=]{0,2}>+|[›»→]")
# These also occur within names, such as "Upper Body Wear/Tops".
_OTHER_SEPARATOR = re.compile(r"[|/\\]|::")


def tidy_path(path: str) -> str:
    """The path with the standard separator and single spaces."""
    levels = (" ".join(level.split()) for level in _ARROW.split(path))
    return PATH_SEPARATOR.join(filter(None, levels))


def path_key(path: str) -> str:
    """Equal for paths that differ only in case, spacing or separator."""
    return "".join(tidy_path(_OTHER_SEPARATOR.sub(">", path)).casefold().split())


def lineage(path: str) -> list[str]:
    """The path's ancestors from the top down, and then the path."""
    levels = path.split(PATH_SEPARATOR)
    return [PATH_SEPARATOR.join(levels[:depth]) for depth in range(1, len(levels) + 1)]


def parse_taxonomy(text: str, name: str) -> pa.Table:
    """Read Google's or Shopify's file, or one path a line. Ids are null where the file gives none."""
    lines = enumerate(map(str.strip, text.removeprefix("\ufeff").splitlines()), 1)
    entries = {number: line for number, line in lines if line and not line.startswith("#")}
    if not entries:
        raise UserError(f"{name} holds no categories. Write one path a line, such as Home > Kitchen > Kettles.")
    published = {number: found for number, line in entries.items() if (found := _PUBLISHED.fullmatch(line))}
    # Among plain paths, "0 - 3 Months" is a name and not an id.
    has_ids = 2 * len(published) > len(entries)
    parsed = {
        number: (found[1] or found[2], found[3]) if has_ids and (found := published.get(number)) else (None, line)
        for number, line in entries.items()
    }
    split = _has_other_separator([path for _, path in parsed.values()])
    rows: dict[str, dict[str, str | None]] = {}
    owners: dict[str, int] = {}
    for number, (category_id, written) in parsed.items():
        if not (path := tidy_path(_OTHER_SEPARATOR.sub(">", written) if split else written)):
            raise UserError(f"{name}, line {number}: {entries[number]!r} names no category.")
        if path_key(path) in rows:
            continue
        if category_id and owners.setdefault(category_id, number) != number:
            raise UserError(f"{name}, line {number}: the id {category_id} is also on line {owners[category_id]}.")
        rows[path_key(path)] = {"category_id": category_id, "path": path}
    return pa.Table.from_pylist(list(rows.values()), TAXONOMY)


def _has_other_separator(paths: list[str]) -> bool:
    marked = sum(bool(_OTHER_SEPARATOR.search(path)) for path in paths)
    return 2 * marked > len(paths) and not any(map(_ARROW.search, paths))
