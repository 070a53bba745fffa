"""The lines of a calculation, as plain text and as LaTeX."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_WIDTH = 100
_BEFORE_SIGNS = re.compile(r"(?<! )(?= [×+=≈] |   \()")
# Inside \text{}, MathJax and KaTeX disagree about escapes, so these are set as symbols between pieces of text.
_SYMBOLS = {
    "\\": r"\backslash ",
    "^": r"\wedge ",
    "~": r"\sim ",
    "<": r"\lt ",
    ">": r"\gt ",
    "×": r"\times ",
    "Σ": r"\sum ",
    "≈": r"\approx ",
    "|": r"\mid ",
    "=": "=",
    "+": "+",
    "²": "^2",
    "√": r"\surd ",
    "π": r"\pi ",
    **{character: f"\\{character}" for character in "{}$&#%_"},
}
_SYMBOL = re.compile(rf"( ?[×≈|=+] ?|[{re.escape(''.join(_SYMBOLS))}])")


@dataclass(frozen=True)
class WorkLine:
    indent: int
    start: str
    factors: Sequence[str] = ()
    end: str = ""

    @classmethod
    def indented(cls, text: str) -> "WorkLine":
        """A line whose indent is written as pairs of spaces before it."""
        return cls((len(text) - len(text.lstrip())) // 2, text.lstrip())

    def wrapped(self) -> Iterator[tuple[int, str]]:
        """A long line breaks before a sign if it can, and otherwise at a space."""
        whole = self.start + " × ".join(self.factors) + self.end
        indent, text = self.indent, ""
        for piece in _BEFORE_SIGNS.split(whole):
            if text and 2 * indent + len(text + piece) > _WIDTH:
                yield indent, text
                indent, text, piece = self.indent + 1, "", piece.lstrip()
            text += piece
            if 2 * indent + len(text) > _WIDTH:
                room = _WIDTH - 2 * (self.indent + 1)
                *full, text = textwrap.wrap(text, room, break_on_hyphens=False) or [""]
                for part in full:
                    yield indent, part
                    indent = self.indent + 1
        yield indent, text


class Work(str):
    """A calculation as text. A notebook shows it as LaTeX."""

    latex: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_latex_(self) -> str:
        return f"$$\n{self.latex}\n$$"


def work_of(lines: Sequence[WorkLine]) -> Work:
    rows = [row for line in lines for row in line.wrapped()]
    work = Work("\n".join("  " * indent + text for indent, text in rows))
    body = " \\\\\n".join("&" + r"\quad " * indent + _latex(text) for indent, text in rows)
    work.latex = f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"
    return work


def _latex(text: str) -> str:
    pieces = _SYMBOL.split(" ".join(text.splitlines()))
    return "".join(_SYMBOLS.get(piece.strip()) or rf"\text{{{piece}}}" for piece in pieces if piece)
