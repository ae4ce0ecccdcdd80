"""A version's files from a local Delta log. Delta would run a Spark job to find them, for every query."""

import json
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote


class Version(NamedTuple):
    schema: dict[str, Any]  # as `StructType.fromJson` takes it
    files: list[Path]


def plain_version(table: Path, version: int) -> Version | None:
    """None unless the version is no more than its Parquet files, and has Delta's optional checksum file."""
    try:
        summary = json.loads((table / "_delta_log" / f"{version:020}.crc").read_bytes())
        # Column mapping and deletion vectors, which somebody may have turned on, raise the reader version.
        if summary["protocol"]["minReaderVersion"] > 1 or summary["metadata"]["partitionColumns"]:
            return None
        files = [table / unquote(name) for name in _live_files(table, version, summary["numFiles"])]
        found = (len(files), sum(file.stat().st_size for file in files))
        if found != (summary["numFiles"], summary["tableSizeBytes"]):
            return None
        return Version(json.loads(summary["metadata"]["schemaString"]), files)
    except (OSError, ValueError, KeyError, TypeError):  # Delta reads a table whose checksum file is missing or damaged
        return None


def _live_files(table: Path, version: int, count: int) -> list[str]:
    """The newest action on a file holds, so the commits are read backwards until all files are found."""
    live: list[str] = []
    seen: set[str] = set()
    while len(live) < count and version >= 0:
        actions = list(map(json.loads, (table / "_delta_log" / f"{version:020}.json").read_bytes().splitlines()))
        added, removed = ({action[kind]["path"] for action in actions if kind in action} for kind in ("add", "remove"))
        live += sorted(added - seen)
        seen |= added | removed
        version -= 1
    return live
