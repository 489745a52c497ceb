"""The cells of a spreadsheet."""

import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from voirdire import limits
from voirdire.errors import InputError
from voirdire.files.text import refuse_over

Range = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of its first cell, and of its last."""
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_sheets(path: Path) -> dict[str, list[list[Any]]]:
    """The rows of each visible sheet, from its first line on."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            refuse_over(path, unpacked, limits.WHOLE_FILE_BYTES)
        book = CalamineWorkbook.from_path(path)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        merges = _ods_merges(path) if path.suffix.lower() == ".ods" else None
        return {name: _rows(book, name, merges) for name in visible}
    except (CalamineError, OSError, zipfile.BadZipFile, ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path}: not a readable workbook ({error}).") from None


def _rows(book: CalamineWorkbook, name: str, merges: dict[str, list[Range]] | None) -> list[list[Any]]:
    """A cell that is merged over several rows, such as a task's question, counts for each."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges is None)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges is None else merges[name]:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _ods_merges(path: Path) -> dict[str, list[Range]]:
    """For each sheet. calamine reads the merged cells of every format but this."""
    merges: dict[str, list[Range]] = {}
    own: list[Range] = []
    row = 0
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            if element.tag == f"{_TABLE}table":
                merges[element.get(f"{_TABLE}name", "")], own, row = own, [], 0
            elif element.tag == f"{_TABLE}table-row":
                column = 0
                for cell in element:
                    if (span := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                        own.append(((row, column), (row + span - 1, column)))
                    column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
                element.clear()
    return merges
