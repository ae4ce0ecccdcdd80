"""Workbooks in which text stays text: no formula, no link, and no id turned into a number."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import pyarrow as pa
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

MAX_ROWS = 1_048_575  # below the header
MAX_CELL = 32_767
EXACT_BELOW = 10**15  # Excel keeps 15 digits of a number
TEXT = {"num_format": "@"}  # so that what is typed over a cell stays text too
HEADER = {"bold": True, "font_color": "white", "bg_color": "#1f3a5f", "valign": "vcenter"}


@contextmanager
def open_workbook(path: Path) -> Iterator[Workbook]:
    """Rows go to disk as they are written, so they must be written in order."""
    # A workbook is a zip file, written back and forth. Volumes on Databricks take a file only from start to end.
    with TemporaryFile() as local:
        with Workbook(local, {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}) as workbook:
            yield workbook
        local.seek(0)
        with path.open("wb") as file:
            shutil.copyfileobj(local, file)


def add_table(workbook: Workbook, name: str, headers: Sequence[str], rows: int) -> Worksheet:
    sheet = workbook.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, rows, len(headers) - 1)
    write_row(sheet, 0, headers, [workbook.add_format(HEADER)] * len(headers))
    return sheet


def write_row(sheet: Worksheet, row: int, cells: Iterable[Any], formats: Sequence[Format | None]) -> None:
    for place, cell in enumerate(cells):
        if isinstance(cell, str):
            sheet.write_string(row, place, cell, formats[place])
        elif isinstance(cell, bool):
            sheet.write_boolean(row, place, cell)
        elif isinstance(cell, int) and abs(cell) >= EXACT_BELOW:
            sheet.write_string(row, place, str(cell))
        elif cell is not None:
            sheet.write_number(row, place, cell, formats[place])


def write_workbook(path: Path, name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch], rows: int) -> None:
    with open_workbook(path) as workbook:
        sheet, text = add_table(workbook, name[:31], schema.names, rows), workbook.add_format(TEXT)
        formats = [text if field.type == pa.string() else None for field in schema]
        for place, header in enumerate(schema.names):
            sheet.set_column(place, place, 50 if header in ("title", "description", "category") else 18, formats[place])
        written = (cells for batch in batches for cells in zip(*(c.to_pylist() for c in batch.columns), strict=True))
        for row, cells in enumerate(written, 1):
            write_row(sheet, row, cells, formats)
