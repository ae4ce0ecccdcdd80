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


class _Sheet:
    def __init__(self, workbook: CalamineWorkbook, name: str, expected: frozenset[str]) -> None:
        self.name, self.sheet = name, workbook.get_sheet_by_name(name, load_merged_cells=False)
        top = [list(map(as_text, row)) for row in self.sheet.to_python(skip_empty_area=False, nrows=HEADER_SEARCH_ROWS)]
        self.header_row = find_header(top, expected) + 1
        self.headers = top[self.header_row - 1] if top else []
        self.names = set(map(field_name, self.headers)) - {""}
        has_title = candidates("title", self.names) or expected & self.names
        self.has_products = bool(has_title) and len(self.names) > 1 and len(top) > self.header_row

    def read(self, label: str, place: str) -> Iterator[Cells]:
        below, row = islice(self.sheet.to_python(skip_empty_area=False), self.header_row, None), self.header_row + 1
        while part := list(islice(below, PART_ROWS)):
            cells = list(zip(*part, strict=True))
            numeric = {header for header, column in zip(self.headers, cells, strict=True) if float in map(type, column)}
            columns = [pa.array(map(as_text, column), pa.string()) for column in cells]
            yield Cells(label, self.headers, columns, np.arange(len(part)) + row, None, frozenset(numeric), place)
            row += len(part)


def _product_sheets(workbook: CalamineWorkbook, expected: frozenset[str]) -> list[_Sheet]:
    """The first visible sheet that looks like products, or else has anything; and all others with its headers."""
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    names = [sheet.name for sheet in workbook.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    sheets = [sheet for name in names if (sheet := _Sheet(workbook, name, expected)).names]
    sheets.sort(key=lambda sheet: not sheet.has_products)
    return [sheet for sheet in sheets if sheet.names == sheets[0].names]


def read_workbook(stream: IO[bytes], name: str | None, expected: frozenset[str]) -> Iterator[Cells]:
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
        names = workbook.sheet_names
        if name is not None and name not in names:
            raise FileError(f"it has no sheet {name!r}. Found: {', '.join(names)}.{suggestion(name, names)}")
        sheets = [_Sheet(workbook, name, expected)] if name else _product_sheets(workbook, expected)
        label = f"workbook, {len(sheets)} of {len(names)} sheets: {', '.join(sheet.name for sheet in sheets)}"
        for sheet in sheets:
            yield from sheet.read(label, f", sheet {sheet.name}" if len(sheets) > 1 else "")
    except CalamineError as error:
        raise FileError(f"the workbook is cut off, broken, locked or too large ({error}). Save it again.") from None
