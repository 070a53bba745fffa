"""Which separator and which quote a text file uses."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import islice

from bnclassify.tabular.files.csv_rows import BLANKS, CsvDialect, TextRow
from bnclassify.tabular.files.header import HEADER_WITHIN, names_found
from bnclassify.tabular.files.table_layout import table_width

# Among equals the first wins: commas turn up inside cells far more often than the others do.
_SEPARATORS = ("\t", ";", "|", ",")
_DECIMAL_COMMA = re.compile(r"(?<!\S)[+−-]?\d[\d.]*,\d+(?!\S)")
_ROWS = 200


@dataclass(frozen=True)
class _Trial:
    """How a sample reads under one separator."""

    separator: str | None
    rows: list[TextRow]
    fits: list[bool]  # for each row: it has the table's width
    found: int  # the most expected names in one row

    @property
    def rank(self) -> tuple[int, float, int]:
        quotes_left = sum('"' in "".join(row.cells) for row in self.rows)
        return self.found, sum(self.fits) / len(self.fits), -quotes_left

    @property
    def is_regular(self) -> bool:
        """Nearly all rows below the titles have the same width."""
        body = self.fits[self.fits.index(True) :] if any(self.fits[:HEADER_WITHIN]) else []
        return sum(body) >= max(2, 0.75 * len(body))

    @property
    def is_plausible(self) -> bool:
        # A first row that splits is enough: a ragged file must get an error, not become one column.
        splits = any(self.fits) and (len(self.rows[0].cells) > 1 or self.found > 1)
        return self.is_regular or splits


def sniff(text: str, separator: str | None, decimal: str | None, expected: Collection[str]) -> CsvDialect:
    separator = separator or _separator(text, decimal, expected)
    dialect = CsvDialect(separator, _quote(text, separator))
    if separator == "\t" and _has_stray_quotes(dialect, text):
        return replace(dialect, quote=None)  # many programs write tabs with no quoting at all
    return dialect


def _separator(text: str, decimal: str | None, expected: Collection[str]) -> str | None:
    whole, blanks = _trial(text, None, expected), _trial(text, BLANKS, expected)
    if not whole.rows or not text.strip(",; \n"):
        return ";" if ";" in text else ","
    trials = [_trial(text, separator, expected) for separator in _SEPARATORS if separator in text]
    if _commas_are_decimal(whole.rows, blanks, decimal):
        trials = [trial for trial in trials if trial.separator != ","]
    best = max((trial for trial in trials if trial.is_plausible), key=lambda trial: trial.rank, default=None)
    if names_found(whole.rows[0].cells, expected) and not (best and best.found) and blanks.found < 2:
        return None
    if best and (best.found or best.is_regular or not blanks.is_regular) and blanks.found <= best.found + 1:
        return best.separator
    if _is_blank_separated(blanks) and (best is None or blanks.rank > best.rank):
        return BLANKS
    return best.separator if best else None


def _trial(text: str, separator: str | None, expected: Collection[str]) -> _Trial:
    # A line break inside quotes is rare enough that an open quote can be taken for a stray one here.
    found = CsvDialect(separator, _quote(text, separator)).rows(text, 1, final=True)
    rows = list(islice((row for row in found if row.filled), _ROWS))
    split = [row for row in rows[:HEADER_WITHIN] if len(row.cells) > 1]
    named = max((names_found(row.cells, expected) for row in split), default=0)
    rows = [row for row in rows if not row.may_be_comment] or rows
    width = table_width([row for row in rows if len(row.cells) > 1])
    fits = [len(row.cells) > 1 and row.reach <= width <= len(row.cells) for row in rows]
    return _Trial(separator, rows, fits, named)


def _commas_are_decimal(lines: list[TextRow], blanks: _Trial, decimal: str | None) -> bool:
    """Whether "1,5" is one number, in a file of one column or of columns set apart by blanks."""
    if any("," in _DECIMAL_COMMA.sub("", row.text) for row in lines):
        return False
    return decimal == "," or "," not in lines[0].text or all(blanks.fits)


def _is_blank_separated(trial: _Trial) -> bool:
    if trial.found > 1 or any(re.match('"[^"]+" +"', row.text) for row in trial.rows[:1]):
        return True
    if not any(trial.fits):
        return False
    first = trial.fits.index(True)
    digits = [bool(re.search(r"(?<!\S)[+-]?\d", row.text)) for row in trial.rows[first:]]
    if first:  # titles, or the name of one column whose values have spaces
        return trial.is_regular and not digits[0] and all(digits[1:])
    numbers_only = not any(re.search(r"[^\W\d]", row.text) for row in trial.rows[1:])
    return trial.is_regular or numbers_only


def _quote(text: str, separator: str | None) -> str:
    """A single quote only if it encloses cells on nearly every line and double quotes enclose none."""
    if "'" not in text:
        return '"'
    edge = re.escape(separator or "\n")
    lines = [line for line in text.split("\n", _ROWS)[:_ROWS] if line]
    enclosing = {
        quote: sum(
            bool(re.search(f"(^|{edge}) ?{quote}[^{quote}]*{quote}($|{edge})", line)) for line in lines
        )
        for quote in "'\""
    }
    return "'" if not enclosing['"'] and enclosing["'"] >= max(2, 0.9 * (len(lines) - 1)) else '"'


def _has_stray_quotes(dialect: CsvDialect, text: str) -> bool:
    if '"' not in text:
        return False
    rows = list(dialect.rows(text, 1, final=False))
    width = table_width(rows)
    return any(row.bad_quote or any(dialect.may_hide_rows(cell, width) for cell in row.cells) for row in rows)
