"""Lines of a calculation → plain text and LaTeX."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_WIDTH = 100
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
    **{character: f"\\{character}" for character in "{}$&#%_"},
}
_SYMBOL = re.compile(rf"( ?[×≈|=+] ?|[{re.escape(''.join(_SYMBOLS))}])")


@dataclass(frozen=True)
class Line:
    indent: int
    start: str
    factors: Sequence[str] = ()
    end: str = ""

    def wrapped(self) -> Iterator[tuple[int, str]]:
        """A long product breaks before a multiplication sign."""
        indent, text = self.indent, self.start
        for position, factor in enumerate(self.factors):
            if position and 2 * indent + len(text) + len(factor) + 3 > _WIDTH:
                yield indent, text
                indent, text = self.indent + 1, f"× {factor}"
            else:
                text += f" × {factor}" if position else factor
        yield indent, text + self.end


class Work(str):
    """A calculation as text. A notebook shows it as LaTeX."""

    latex: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_latex_(self) -> str:
        return f"$$\n{self.latex}\n$$"


def work_of(lines: Sequence[Line]) -> Work:
    rows = [row for line in lines for row in line.wrapped()]
    work = Work("\n".join("  " * indent + text for indent, text in rows))
    body = " \\\\\n".join("&" + r"\quad " * indent + _latex(text) for indent, text in rows)
    work.latex = f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"
    return work


def _latex(text: str) -> str:
    pieces = _SYMBOL.split(" ".join(text.splitlines()))
    return "".join(_SYMBOLS.get(piece.strip()) or rf"\text{{{piece}}}" for piece in pieces if piece)
