"""One file as bytes and as lines of UTF-8, however it was compressed and encoded."""

import codecs
import io
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from xopen import xopen

from bnclassify.basics.messages import shorten
from bnclassify.errors import DataError, LimitError, warn
from bnclassify.tabular.files.safe_writing import protect

BLOCK_BYTES = 4 << 20
LONGEST_ROW = 32 << 20

_PACKED_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz|zst)$")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
# Fixed-width exports pad text with NULs. Anywhere else they are a sign of damage or of another encoding.
_NUL_PADDING = re.compile(rb'(?<=[^\0\n])\0{1,255}+(?=[,;|\t"\n]|\Z)')
_FOREIGN_WORD = re.compile(rb"(?<![^\0-/;])[0-:<-\x7f]*+[\x80-\xff][^\0-/;]*")
_TABLE_FIX = "Name its encoding with the read option `encoding` (--encoding), or save it as UTF-8."
_CAUSES: dict[type, str] = {FileNotFoundError: "there is no such file", IsADirectoryError: "it is a folder"}


class InputFile:
    """A file that can be read any number of times. A pipe is copied first, and "-" is standard input."""

    def __init__(self, path: str | os.PathLike[str], encoding: str | None, fix: str = _TABLE_FIX) -> None:
        given = os.fspath(path)
        self.name = "standard input" if given == "-" else given
        self.path = Path(os.path.expanduser(given)).absolute()  # noqa: PTH111  (leaves "~x.csv" alone)
        self.suffix = Path(_PACKED_SUFFIX.sub("", given.lower())).suffix
        self.is_packed = False
        self._encoding, self._fix = encoding, fix
        if "\0" in given:
            raise DataError(f"Cannot read {given!r}: its name holds a NUL character.")
        try:
            if given == "-":
                self._copy(_standard_input())
            elif not self.path.is_file():
                with self.path.open("rb") as pipe:
                    self._copy(pipe)
            else:
                protect(self.path)
        except OSError as error:
            raise self._unreadable(error) from error

    def blocks(self, size: int) -> Iterator[bytes]:
        """The unpacked bytes. A block runs on to the end of its line, if that is near."""
        try:
            # Without a name to go by, xopen judges by the content: a browser may unpack a file and keep its .gz.
            with self.path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as raw:
                stream = xopen(raw, "rb", threads=0)
                self.is_packed = stream is not raw
                while block := stream.read(size):
                    yield block + stream.readline(min(size, 4096))
        except Exception as error:  # each decompressor has errors of its own
            raise self._unreadable(error) from error

    def lines(self, size: int | None = None, longest: int | None = None) -> Iterator[tuple[int, bytes]]:
        """Runs of whole lines in UTF-8, each with the number of its first line. Every line ends in LF."""
        line, rest, longest = 1, b"", longest or LONGEST_ROW
        try:
            for block in self._recoded(size or BLOCK_BYTES):
                rest += block
                end = max(rest.rfind(b"\n"), rest.rfind(b"\r", 0, -1)) + 1  # a last CR may be half of CRLF
                if end:
                    piece, rest = self._cleaned(rest[:end], line), rest[end:]
                    yield line, piece
                    line += line_ends_in(piece)
                if len(rest) > longest:
                    raise LimitError(f"{self.name} has a line longer than the limit of {longest >> 20} MB.")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise DataError(
                f"{self.name}:{line}: this is binary data, or not all of it is text in {self._encoding}. {self._fix}"
            ) from error
        if rest := rest.rstrip(b"\x1a"):  # DOS marks the end of a file with Ctrl-Z
            yield line, self._cleaned(rest + b"\n", line)

    def lines_from(self, first: int) -> Iterator[tuple[int, bytes]]:
        """The runs of lines that `lines` gives, starting at the line `first`."""
        for line, block in self.lines():
            if text := block.split(b"\n", first - line)[-1] if first > line else block:
                yield max(line, first), text

    def _recoded(self, size: int) -> Iterator[bytes]:
        decoder = None
        for block in self.blocks(size):
            # Plain ASCII tells nothing about the encoding, and needs no decoding.
            if self._encoding is None and block.isascii() and b"\0" not in block:
                yield block
                continue
            if decoder is None:
                # "utf-16" leaves the byte order open, and a UTF-8 mark outranks a model file's `encoding`.
                is_open = self._encoding is None or codecs.lookup(self._encoding).name == "utf-16"
                if is_open or block.startswith(codecs.BOM_UTF8):
                    self._encoding = self._guess_encoding(block)
                decoder = codecs.getincrementaldecoder(str(self._encoding))()
            yield decoder.decode(block).encode()
        yield decoder.decode(b"", final=True).encode() if decoder else b""

    def _guess_encoding(self, block: bytes) -> str:
        import chardet

        is_declared = re.match(rb"\s*<\?xml[^>]*encoding", block)  # XML may name any encoding
        guess = chardet.detect(
            block,
            encoding_era=chardet.EncodingEra.ALL if is_declared else chardet.EncodingEra.MODERN_WEB,
            max_bytes=len(block),
            prefer_superset=True,
            compat_names=False,
            exclude_encodings=None if is_declared else ["cp1257"],  # Baltic would win on naïve and Århus
        )
        encoding = guess["encoding"] or "utf-8"  # binary data, which `_cleaned` refuses with its line
        is_guess = not encoding.startswith("utf") and not (is_declared and guess["confidence"] > 0.9)
        if is_guess and (word := _FOREIGN_WORD.search(block)):
            warn(
                f"{self.name} is not UTF-8, so it is read as {encoding}, which gives words such as "
                f"{shorten(word[0].decode(encoding, 'replace'))!r}. If that is wrong: {self._fix}"
            )
        return encoding

    def _cleaned(self, piece: bytes, line: int) -> bytes:
        if b"\r" in piece:
            piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b"\0" in piece:
            piece = _NUL_PADDING.sub(b"", piece)
        if b"\0" in piece or (line == 1 and len(_CONTROL.findall(piece[:4096])) > len(piece[:4096]) / 20):
            line += piece.count(b"\n", 0, max(piece.find(b"\0"), 0))
            raise DataError(f"{self.name}:{line}: this is binary data. If the file is text: {self._fix}")
        if self._encoding:  # files that were joined end to end have a byte-order mark at the start of each
            piece = re.sub(b"\n(?:\xef\xbb\xbf)+", b"\n", b"\n" + piece)[1:]
        return piece

    def _copy(self, stream: IO[bytes]) -> None:
        with tempfile.NamedTemporaryFile(prefix="bnclassify-", delete=False) as copy:
            self.path = Path(copy.name)
            weakref.finalize(self, self.path.unlink, missing_ok=True)
            shutil.copyfileobj(stream, copy)

    def _unreadable(self, error: Exception) -> DataError:
        if self.is_packed:
            return DataError(f"{self.name} is a compressed file that is cut short or damaged. Copy it again.")
        cause = _CAUSES.get(type(error)) or getattr(error, "strerror", None) or error
        return DataError(f"Cannot read {self.name}: {cause}.")


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    """The whole of a text file that is at most `limit` bytes long once unpacked."""
    file = InputFile(path, None, "Save it as UTF-8.")
    if len(next(file.blocks(limit + 1), b"")) > limit:
        size = f"{limit / 2**20:.3g} MB" if limit >= 2**20 else f"{limit:,} bytes"
        unpacked = " once unpacked" if file.is_packed else ""
        raise LimitError(f"{file.name} is larger than the limit of {size}{unpacked}.")
    return b"".join(piece for _, piece in file.lines(limit, 3 * limit)).decode()


def _standard_input() -> IO[bytes]:
    if sys.stdin is None or sys.stdin.closed:
        raise OSError("it is closed")
    if hasattr(sys.stdin, "buffer"):
        return sys.stdin.buffer
    return io.BytesIO(sys.stdin.read().encode(errors="surrogateescape"))


def line_ends_in(text: bytes) -> int:
    """Count the LFs. NumPy is several times as quick as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
