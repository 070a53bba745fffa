"""One sheet of a workbook: .xlsx, .xlsb, .xls or .ods."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bnclassify.data.files.cells import Expected, cell_text
from bnclassify.data.files.formulas import check_formulas
from bnclassify.data.files.header import HEADER_WITHIN, names_found
from bnclassify.data.files.layout import SAMPLE_ROWS, find_layout
from bnclassify.data.files.part import Block, SheetPart, text_block, text_schema
from bnclassify.data.files.records import Row
from bnclassify.data.files.text import InputFile
from bnclassify.definition.reading import ReadOptions
from bnclassify.errors import DataError, LimitError, warn
from bnclassify.values.names import folded, listing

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

    def _rows(self, sheet: CalamineSheet) -> Iterator[Row]:
        """The rows that hold something. Calamine leaves out the empty columns to the left of them."""
        for line, values in enumerate(sheet.iter_rows() if sheet.start else (), 1):
            if any(cells := [cell_text(value, self._decimal).replace("\r\n", "\n") for value in values]):
                yield Row(line, cells)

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
