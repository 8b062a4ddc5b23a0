"""A spreadsheet's cells as CSV, so that every table takes one path from there on."""

import csv
from io import BytesIO, StringIO
from typing import Any
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from distsrc.files.input_file import MIB, InputFile, unpacking_limit

MAX_SHEET_BYTES = 1024 * MIB


def workbook_as_csv(file: InputFile) -> bytes:
    """The first visible sheet with several rows, a line for each row."""
    try:
        rows = _first_sheet(file)
    except Exception as error:  # each layer of a workbook has its own kinds
        raise file.error(
            f"cannot be read as a workbook ({error}); unpack it if it is a zip archive"
        ) from None
    text = StringIO()
    csv.writer(text).writerows(map(_spelled, row) for row in rows)
    return text.getvalue().encode()


def _first_sheet(file: InputFile) -> list[list[Any]]:
    archive = BytesIO(file.raw)
    limit = unpacking_limit(len(file.raw), MAX_SHEET_BYTES)
    if is_zipfile(archive) and sum(part.file_size for part in ZipFile(archive).infolist()) > limit:
        raise ValueError(f"it unpacks to more than the limit of {limit // MIB:,} MiB")
    workbook = CalamineWorkbook.from_filelike(BytesIO(file.raw))
    sheets = [
        workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        return []
    chosen = max(sheets, key=lambda sheet: sheet.height > 1)  # not a cover with just a title
    if len(sheets) > 1:
        file.remark(f"only the sheet {chosen.name!r} was read")
        file.advice = f" (in the sheet {chosen.name!r}, the only one that was read)"
    return chosen.to_python(skip_empty_area=False, preserve_errors=True)


def _spelled(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float) and value.is_integer():  # a sheet holds 7 as 7.0
        return str(int(value))
    return str(value).strip()
