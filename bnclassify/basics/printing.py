"""How results are printed: numbers as text, and sections of a heading and a table, as text and as HTML."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from bnclassify.basics.messages import plural, shorten

_UNLIMITED = 10**6  # columns of the screen: a table is never wrapped or cut


def lined_up(rows: Iterable[Sequence[str]], alignment: str) -> list[str]:
    """One indented line for each row. `alignment` has `<` or `>` for each column."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(justify="left" if side == "<" else "right", no_wrap=True) for side in alignment)
    table = Table(*columns, box=None, show_header=False, padding=(0, 0, 0, 2))
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console(file=io.StringIO(), width=_UNLIMITED, force_jupyter=False)
    lines = console.render_lines(table, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]


_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Section:
    """A heading, with the table that stands under it if there is one."""

    heading: str
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    names: int = 1  # how many columns hold names; the rest hold numbers
    most: int = 40  # rows shown
    longest: int = 60  # characters of a cell

    def text(self) -> str:
        alignment = "".join(
            "<" if at < self.names or not name else ">" for at, name in enumerate(self.columns)
        )
        lines = [_CONTROLS.sub(" ", self.heading), *(lined_up(self._cells(), alignment) if self.rows else ())]
        return "\n".join([*lines, f"  {self._rest()}"] if self._rest() else lines)

    def html(self) -> str:
        rows = []
        for number, row in enumerate(self._cells()):
            tag = "td" if number else "th"
            cells = (
                f'<{tag} style="text-align:{"left" if at < self.names else "right"}">{escape(cell)}</{tag}>'
                for at, cell in enumerate(row)
            )
            rows.append(f"<tr>{''.join(cells)}</tr>")
        table = f"<table>{''.join(rows)}</table>" if rows else ""
        return f"<p>{escape(self.heading)}</p>{table}{self._rest()}"

    def _cells(self) -> list[list[str]]:
        rows = [self.columns, *self.rows[: self.most]] if self.rows else []
        return [[_CONTROLS.sub(" ", shorten(str(cell), self.longest)) for cell in row] for row in rows]

    def _rest(self) -> str:
        hidden = len(self.rows) - self.most
        return f"and {plural(hidden, 'more row')}" if hidden > 0 else ""


def html_of(sections: Iterable[Section]) -> str:
    body = "".join(section.html() for section in sections)
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


_FLOAT_DIGITS = 15


class Printable:
    """A result that prints as its sections."""

    def _sections(self) -> Sequence[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(section.text() for section in self._sections())

    def _repr_html_(self) -> str:
        return html_of(self._sections())


def figure(number: float, scale: float = 0.0, digits: int = 4) -> str:
    """A number to so many significant digits, and more where those would mislead.

    A large amount is written out, as 1,250,000. A probability just under 1 is not rounded to it. With a `scale`, such
    as the standard deviation beside a mean, the number is given to a tenth of that.
    """
    if 0.99 < number < 1:
        scale = min(scale or 1.0, 1 - number)
    if scale > 0 and number and math.isfinite(number / scale):
        needed = math.floor(math.log10(abs(number))) - math.floor(math.log10(scale)) + 2
        digits = min(max(digits, needed), _FLOAT_DIGITS)
    text = f"{number:,.{digits}g}"
    return f"{number:,.0f}" if "e+" in text and abs(number) < 10**_FLOAT_DIGITS else text


def row_figures(row: Sequence[float], is_normal: bool, digits: int = 4) -> list[str]:
    """One row of a node's table: its probabilities, or the mean and the standard deviation of a normal."""
    return [figure(number, row[-1] if is_normal else 0.0, digits) for number in row]


def signed(value: float) -> str:
    """Log-odds to three decimals, with their sign."""
    return f"{round(value, 3) + 0.0:+.3f}" if math.isfinite(value) else "+∞" if value > 0 else "-∞"
