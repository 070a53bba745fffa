"""The words, strings and brackets of a BIF or NET file, one at a time."""

import re

from bnclassify.basics.messages import shorten
from bnclassify.errors import DefinitionError

_ESCAPES = {"n": "\n", "t": "\t", '"': '"', "\\": "\\"}


class Scanner:
    """`token` is the next one as written, and empty at the end of the file. `line` is where it starts."""

    def __init__(self, text: str, source: str, *, comment: str, word: str, marks: str) -> None:
        self._text, self._source, self._marks = text, source, marks
        self._pattern = re.compile(rf'(?:\s++|{comment})*+("(?:[^"\\]|\\.)*+"|{word}|.|\Z)', re.DOTALL)
        self._start = self._end = 0
        self.token, self.line = "", 1
        self.take()

    def take(self) -> str:
        taken, match = self.token, self._pattern.match(self._text, self._end)
        assert match is not None
        if match[1]:
            self.line += self._text.count("\n", self._start, match.start(1))
        self.token, (self._start, self._end) = match[1], match.span(1)
        return taken

    def accept(self, token: str) -> bool:
        """Take the next token if it is this keyword or mark."""
        found = self.token.lower() == token
        if found:
            self.take()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(f"`{token}`")

    def value(self, what: str) -> str:
        """A word, or a string without its quotes."""
        if self.token in self._marks or self.token == '"':
            raise self.unexpected(what)
        token = self.take()
        if not token.startswith('"'):
            return token
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[0]), token[1:-1])

    def name_with_brackets(self, what: str, ends: re.Pattern[str]) -> str:
        """A value, joined with the brackets and words that touch it, up to where `ends` matches."""
        name = ""
        while True:
            end, is_quoted = self._end, self.token.startswith('"')
            name += self.take() if self.token in ("(", ")", "[", "]") else self.value(what)
            if is_quoted or self._start > end or self.token == "," or self.is_at(ends):
                return name

    def is_at(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self._text, self._start) is not None

    def take_whole(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Take all that the pattern matches from here in one step, if it does."""
        if match := pattern.match(self._text, self._start):
            self._end = match.end()
            self.take()
        return match

    def free_text(self) -> str:
        """What follows the present token up to a semicolon. It may hold anything else, `//` included."""
        match = re.compile(r'((?:"[^"\n]*+"|[^;])*+);').match(self._text, self._end)
        self._end = match.end() if match else len(self._text)
        self.take()
        if match is None:
            raise self.unexpected("`;`")
        return match[1]

    def unexpected(self, wanted: str) -> DefinitionError:
        if not self.token:
            fault = f"the file ends where {wanted} should come, so it seems to be cut short."
        elif self.token == '"':
            fault = "this quote is never closed. Is the file cut short?"
        else:
            fault = f"expected {wanted}, but found {shorten(self.token)!r}."
        return DefinitionError(f"{self._source}:{self.line}: {fault}")
