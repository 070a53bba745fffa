"""The formulas of an .xlsx sheet. Calamine gives a blank or a 0 for one that failed or was never calculated."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import IO, Any
from xml.etree import ElementTree

from bnclassify.errors import DataError, warn

_WORKBOOK = "xl/workbook.xml"
_FORMULAS_TO_JUDGE_BY = 1000


def check_formulas(archive: zipfile.ZipFile, stream: IO[bytes], title: str, name: str) -> None:
    """openpyxl is ten times as slow as Calamine, so it reads only a workbook that may have something to find."""
    if _WORKBOOK not in archive.namelist():
        return
    marks = _marks_in_sheets(archive, (b"<f", b":f>", b'="e"'))
    if marks - {b'="e"'} and (place := _uncalculated(archive, stream, title)):
        raise DataError(
            f"{name}: the formula in {place} has no stored result. "
            "Open the workbook in a spreadsheet program and save it again."
        )
    if b'="e"' in marks:
        errors = (cell.value for cell in _cells(stream, title, results=True) if cell.data_type == "e")
        if error := next((error for error in errors if error != "#N/A"), None):
            warn(f"{name} has cells with errors such as {error}, which count as missing.")


def _uncalculated(archive: zipfile.ZipFile, stream: IO[bytes], title: str) -> str | None:
    """openpyxl stores no result. XlsxWriter stores 0 for every one, and asks for a calculation on opening."""
    cells = zip(_cells(stream, title, results=False), _cells(stream, title, results=True), strict=True)
    results = list(islice((result for cell, result in cells if cell.data_type == "f"), _FORMULAS_TO_JUDGE_BY))
    if absent := [cell for cell in results if cell.value is None and cell.data_type == "n"]:
        return absent[0].coordinate
    # openpyxl's own view of this setting is true where a file leaves it out.
    setting = ElementTree.fromstring(archive.read(_WORKBOOK)).find("{*}calcPr")
    is_pending = setting is not None and setting.get("fullCalcOnLoad") in ("1", "true")
    are_zero = all(cell.value == 0 or (cell.is_date and str(cell.value) == "00:00:00") for cell in results)
    return results[0].coordinate if results and is_pending and are_zero else None


def _cells(stream: IO[bytes], title: str, *, results: bool) -> Iterator[Any]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # of the styles and extensions that it skips
        book = load_workbook(stream, read_only=True, data_only=results, keep_links=False)
    with closing(book):
        book[title].reset_dimensions()  # some writers give every sheet the size A1
        yield from chain.from_iterable(book[title].iter_rows())


def _marks_in_sheets(archive: zipfile.ZipFile, marks: tuple[bytes, ...]) -> set[bytes]:
    found: set[bytes] = set()
    for part in filter(lambda part: part.startswith("xl/worksheets/"), archive.namelist()):
        with archive.open(part) as xml:
            text = b""
            while block := xml.read(1 << 22):
                text = text[-8:] + block
                found |= {mark for mark in marks if mark in text}
    return found
