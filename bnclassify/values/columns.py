"""Rows of text, lined up for a terminal."""

import io
from collections.abc import Iterable, Sequence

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
