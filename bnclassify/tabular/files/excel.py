"""One sheet of a workbook: .xlsx, .xlsb, .xls or .ods."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import IO, Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bnclassify.basics.messages import listing
from bnclassify.errors import DataError, LimitError, warn
from bnclassify.tabular.files.cell_text import Expected, cell_text
from bnclassify.tabular.files.csv_rows import TextRow
from bnclassify.tabular.files.header import HEADER_WITHIN, names_found
from bnclassify.tabular.files.input_file import InputFile
from bnclassify.tabular.files.table_layout import SAMPLE_ROWS, find_layout
from bnclassify.tabular.files.table_part import Block, SheetPart, text_block, text_schema
from bnclassify.tabular.read_options import ReadOptions
from bnclassify.tabular.spelling.names import folded

_LARGEST_PART = 4 << 30
_MOST_PACKED = 200  # real sheets shrink about ten times
_CELLS_AT_ONCE = 100_000


class Worksheet(SheetPart):
    def __init__(self, file: InputFile, options: ReadOptions, expected: Expected) -> None:
        self.name, self.expected, self._decimal = file.name, expected, options.decimal
        try:
            with file.path.open("rb") as stream:
                archive = zipfile.ZipFile(stream) if stream.read(2) == b"PK" else None
                if archive:
                    self._check_archive(archive)
                stream.seek(0)
                book = CalamineWorkbook.from_filelike(stream)
                title = self._likeliest(book) if options.sheet is None else self._named(book, options.sheet)
                self.name += f"[{title}]" if len(book.sheet_names) > 1 else ""
                self._sheet = book.get_sheet_by_name(title)
                if archive:
                    check_formulas(archive, stream, title, self.name)
        except (DataError, LimitError, Warning):
            raise
        except Exception as error:  # the zip and XML readers have many errors of their own
            what = "has a password, " if isinstance(error, CalamineError) and not archive else ""
            raise DataError(
                f"{file.name} is a workbook that {what}is cut short or is damaged. Save it again. ({error})"
            ) from error
        sample = list(islice(self._rows(self._sheet), SAMPLE_ROWS))
        self._layout = find_layout(self.name, sample, options.header, expected)
        self.schema, self.has_header = text_schema(self._layout.names), self._layout.has_header

    def blocks_with_totals(self) -> Iterator[Block]:
        layout = self._layout
        rows = (row for row in self._rows(self._sheet) if row.line >= layout.first_line)
        while some := list(islice(rows, max(1, _CELLS_AT_ONCE // layout.width))):
            data = {row.line: values for row in some if (values := layout.values(row)) is not None}
            yield text_block(layout.names, list(data.values()), list(data))

    def _rows(self, sheet: CalamineSheet) -> Iterator[TextRow]:
        """The rows that hold something. Calamine leaves out the empty columns to the left of them."""
        for line, values in enumerate(sheet.iter_rows() if sheet.start else (), 1):
            if any(cells := [cell_text(value, self._decimal).replace("\r\n", "\n") for value in values]):
                yield TextRow(line, cells)

    def _named(self, book: CalamineWorkbook, wanted: object) -> str:
        titles, wanted = book.sheet_names, str(wanted)
        found = [title for title in titles if title == wanted]
        found += [title for title in titles if folded(title) == folded(wanted)]
        found += [title for number, title in enumerate(titles, 1) if str(number) == wanted.strip()]
        if not found:
            raise DataError(
                f"{self.name} has no sheet {wanted!r}. Set the read option `sheet` (--sheet) to one of "
                f"{listing(map(repr, titles), 50)}, or to a number counted from 1."
            )
        return found[0]

    def _likeliest(self, book: CalamineWorkbook) -> str:
        """The visible sheet with the most expected names; among equals, the first that holds a table."""
        if len(book.sheet_names) == 1:
            return book.sheet_names[0]
        scores = {}
        for sheet in book.sheets_metadata:
            is_worksheet = sheet.typ == SheetTypeEnum.WorkSheet
            rows = self._rows(book.get_sheet_by_name(sheet.name)) if is_worksheet else ()
            if top := list(islice(rows, HEADER_WITHIN)):
                found = max(names_found(row.cells, self.expected.names) for row in top)
                is_table = sum(row.filled > 1 for row in top) > 1
                scores[sheet.name] = (sheet.visible == SheetVisibleEnum.Visible, is_table, found)
        tied = [title for title, score in scores.items() if score == max(scores.values())]
        if len(tied) > 1:
            warn(
                f"{self.name}: the sheet {tied[0]!r} is read, and not {listing(map(repr, tied[1:]))}. "
                "The read option `sheet` (--sheet) chooses."
            )
        return (tied or book.sheet_names)[0]

    def _check_archive(self, archive: zipfile.ZipFile) -> None:
        if not any(re.search(r"workbook\d*\.(xml|bin)$|^content\.xml$", name) for name in archive.namelist()):
            raise DataError(f"{self.name} is a zip archive but not a workbook. Unpack it.")
        for member in archive.infolist():
            limit = min(_LARGEST_PART, max(16 << 20, member.compress_size * _MOST_PACKED))
            if member.file_size > limit:
                raise LimitError(
                    f"{self.name}: its part {member.filename} unpacks to {member.file_size >> 20:,} MB, past "
                    f"the limit of {limit >> 20:,} MB. If the workbook is genuine, save the sheet as CSV."
                )


_WORKBOOK = "xl/workbook.xml"
_FORMULAS_TO_JUDGE_BY = 1000


def check_formulas(archive: zipfile.ZipFile, stream: IO[bytes], title: str, name: str) -> None:
    """Refuse a sheet whose formulas have no stored results, and warn of cells with errors.

    openpyxl is ten times as slow as Calamine, so it reads only a workbook that may have something to find.
    """
    if _WORKBOOK not in archive.namelist():
        return
    marks = _marks_in_sheets(archive, (b"<f", b":f>", b'="e"'))
    if marks - {b'="e"'} and (place := _uncalculated(archive, stream, title)):
        raise DataError(
            f"{name}: the formula in {place} has no stored result. "
            "Open the workbook in a spreadsheet program and save it again."
        )
    if b'="e"' in marks:
        errors = (
            cell.value for cell in _openpyxl_cells(stream, title, results=True) if cell.data_type == "e"
        )
        if error := next((error for error in errors if error != "#N/A"), None):
            warn(f"{name} has cells with errors such as {error}, which count as missing.")


def _uncalculated(archive: zipfile.ZipFile, stream: IO[bytes], title: str) -> str | None:
    """The address of a formula that was never calculated, if there is one.

    openpyxl stores no result. XlsxWriter stores 0 for every one, and asks for a calculation on opening.
    """
    cells = zip(
        _openpyxl_cells(stream, title, results=False),
        _openpyxl_cells(stream, title, results=True),
        strict=True,
    )
    results = list(islice((result for cell, result in cells if cell.data_type == "f"), _FORMULAS_TO_JUDGE_BY))
    if absent := [cell for cell in results if cell.value is None and cell.data_type == "n"]:
        return absent[0].coordinate
    # openpyxl's own view of this setting is true where a file leaves it out.
    setting = ElementTree.fromstring(archive.read(_WORKBOOK)).find("{*}calcPr")
    is_pending = setting is not None and setting.get("fullCalcOnLoad") in ("1", "true")
    are_zero = all(cell.value == 0 or (cell.is_date and str(cell.value) == "00:00:00") for cell in results)
    return results[0].coordinate if results and is_pending and are_zero else None


def _openpyxl_cells(stream: IO[bytes], title: str, *, results: bool) -> Iterator[Any]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # it warns of styles and extensions that it skips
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
