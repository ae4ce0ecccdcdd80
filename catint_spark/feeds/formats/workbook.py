"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from catint_spark.errors import suggestion
from catint_spark.feeds.formats.records import as_text
from catint_spark.feeds.headers import candidates, field_name
from catint_spark.feeds.limits import FileError
from catint_spark.feeds.rows import HEADER_SEARCH_ROWS, PART_ROWS, Cells, find_header


def _header(rows: list[list[object]], expected: frozenset[str]) -> tuple[int, list[str]]:
    texts = [list(map(as_text, row)) for row in rows[:HEADER_SEARCH_ROWS]]
    at = find_header(texts, expected)
    return at, texts[at]


def _choose(workbook: CalamineWorkbook, expected: frozenset[str]) -> str | None:
    """The first visible sheet with a header that names a title; else the first with anything on it."""
    filled = None
    for sheet in workbook.sheets_metadata:
        if sheet.typ != SheetTypeEnum.WorkSheet or sheet.visible != SheetVisibleEnum.Visible:
            continue
        rows = workbook.get_sheet_by_name(sheet.name).to_python(nrows=HEADER_SEARCH_ROWS)
        if rows:
            filled = filled or sheet.name
            at, headers = _header(rows, expected)
            has_title = candidates("title", headers) or expected & set(map(field_name, headers))
            if has_title and sum(map(bool, headers)) > 1 and at + 1 < len(rows):
                return sheet.name
    return filled


def _sheet(workbook: CalamineWorkbook, name: str, expected: frozenset[str]) -> Iterator[Cells]:
    rows: list = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
    if not rows:
        return
    at, headers = _header(rows, expected)
    label = f"workbook, sheet {name!r} of {len(workbook.sheet_names)}"
    below, row = islice(rows, at + 1, None), at + 2
    while part := list(islice(below, PART_ROWS)):
        cells = list(zip(*part, strict=True))
        numeric = frozenset(header for header, column in zip(headers, cells, strict=True) if float in map(type, column))
        columns = [pa.array(map(as_text, column), pa.string()) for column in cells]
        yield Cells(label, headers, columns, np.arange(len(part)) + row, numeric=numeric)
        row += len(part)


def read_workbook(stream: IO[bytes], sheet: str | None, expected: frozenset[str]) -> Iterator[Cells]:
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
        if sheet is not None and sheet not in workbook.sheet_names:
            names = workbook.sheet_names
            raise FileError(f"it has no sheet {sheet!r}. Found: {', '.join(names)}.{suggestion(sheet, names)}")
        if name := sheet or _choose(workbook, expected):
            yield from _sheet(workbook, name, expected)
    except CalamineError as error:
        raise FileError(f"the workbook is cut off, broken or locked ({error}). Save it again.") from None
