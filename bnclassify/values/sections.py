"""A heading and a table, as text and as HTML."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from bnclassify.values.columns import lined_up
from bnclassify.values.names import plural, shorten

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
