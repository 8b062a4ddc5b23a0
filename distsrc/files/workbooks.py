"""A spreadsheet's cells as CSV, so that every table takes one path from there on."""

import csv
import re
from io import BytesIO, StringIO
from typing import Any
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from distsrc.errors import InputError

MAX_SHEET_CELLS = 20_000_000

_ODS_TAG = re.compile(rb"<table:(?:covered-)?table-(row|cell)[ />][^<>]*")
_XLSX_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)[^>]*(?<!/)>""")


def workbook_as_csv(raw: bytes, limit: int) -> tuple[bytes, str | None]:
    """The first visible sheet with several rows, and its name if there are others."""
    try:
        rows, name = _first_sheet(raw, limit)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each layer of a workbook has its own kinds
        raise InputError(
            f"cannot be read as a workbook ({error}); unpack it if it is a zip archive"
        ) from None
    text = StringIO()
    csv.writer(text).writerows(map(_spelled, row) for row in rows)
    return text.getvalue().encode(), name


def _first_sheet(raw: bytes, limit: int) -> tuple[list[list[Any]], str | None]:
    if is_zipfile(BytesIO(raw)):
        _check_size(ZipFile(BytesIO(raw)), limit)
    workbook = CalamineWorkbook.from_filelike(BytesIO(raw))
    sheets = [
        workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        return [], None
    chosen = max(sheets, key=lambda sheet: sheet.height > 1)  # not a cover with just a title
    last_row, last_column = chosen.end or (0, 0)
    _check_span(last_row + 1, last_column + 1)
    rows = chosen.to_python(skip_empty_area=False, preserve_errors=True)
    return rows, chosen.name if len(sheets) > 1 else None


def _check_size(archive: ZipFile, limit: int) -> None:
    """Calamine allocates a sheet's whole rectangle, and aborts the process if it cannot."""
    if sum(part.file_size for part in archive.infolist()) > limit:
        raise InputError(f"it unpacks to more than the limit of {limit >> 20:,} MiB")
    for name in archive.namelist():
        if "worksheets/" in name:
            _check_span(*_xlsx_span(archive.read(name)))
        elif name == "content.xml":
            for sheet in re.split(rb"<table:table[ >]", archive.read(name)):
                _check_span(*_ods_span(sheet))


def _xlsx_span(sheet: bytes) -> tuple[int, int]:
    rows, letters = 0, {b"A"}
    for cell in _XLSX_CELL.finditer(sheet):
        letters.add(cell[1])
        rows = max(rows, int(cell[2]))
    last = max(letters, key=lambda column: (len(column), column))
    return rows, sum((code - 64) * 26**at for at, code in enumerate(last[::-1]))


def _ods_span(sheet: bytes) -> tuple[int, int]:
    rows = columns = row = column = 0
    for tag in _ODS_TAG.finditer(sheet):
        repeated = re.search(rb'-repeated="(\d+)', tag[0])
        step = int(repeated[1]) if repeated else 1
        row, column = (row + step, 0) if tag[1] == b"row" else (row, column + step)
        if b"value-type" in tag[0]:
            rows, columns = row, max(columns, column)
    return rows, columns


def _check_span(rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(
            f"a sheet spans {rows:,} rows and {columns:,} columns, more than the limit of "
            f"{MAX_SHEET_CELLS:,} cells; delete any stray cell, or save the table as CSV"
        )


def _spelled(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float) and value.is_integer():  # a sheet holds 7 as 7.0
        return str(int(value))
    return str(value).strip()
