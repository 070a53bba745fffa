"""Bytes in any common encoding → UTF-8 with plain line ends."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from bnclassify.data.files.source import Source
from bnclassify.errors import DataError, LimitError

BLOCK_BYTES = 4 << 20
LONGEST_ROW = 32 << 20

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
# Fixed-width exports pad text with NULs. Anywhere else they are a sign of damage or of another encoding.
_NUL_PADDING = re.compile(rb'(?<=[^\0\n])\0{1,255}+(?=[,;|\t"\n]|\Z)')
_XML_ENCODING = re.compile(rb"""\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.-]+)""")
_TABLE_FIX = "Name its encoding with the read option `encoding` (--encoding), or save it as UTF-8."


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    """The whole of a text file that is at most `limit` bytes long once unpacked."""
    source = Source(path)
    content = bytearray()
    for block in source.blocks(min(limit + 1, BLOCK_BYTES)):
        content += block
        if len(content) > limit:
            size = f"{limit / 2**20:.3g} MB" if limit >= 2**20 else f"{limit:,} bytes"
            unpacked = " once unpacked" if source.is_packed else ""
            raise LimitError(f"{source.name} is larger than the limit of {size}{unpacked}.")
    whole = bytes(content)
    pieces = _pieces([whole], source.name, _declared_encoding(whole), "Save it as UTF-8.", limit * 3)
    return b"".join(piece for _, piece in pieces).decode()


def _declared_encoding(content: bytes) -> str | None:
    """What an XML declaration names, unless the bytes are UTF-8: editors convert a file and leave that line."""
    match = _XML_ENCODING.match(content)
    if match is None or len(content.decode(errors="ignore").encode()) == len(content):
        return None
    try:
        name = codecs.lookup(match[1].decode()).name
        is_usable = "<?xml".encode(name) == b"<?xml"
    except (LookupError, ValueError):
        return None
    if name == "iso8859-1" and not re.search(rb"[\x81\x8d\x8f\x90\x9d]", content):
        return "cp1252"  # what Windows programs mean by it
    return name if is_usable and name not in ("utf-8", "ascii") else None


def line_blocks(source: Source, encoding: str | None, size: int | None = None) -> Iterator[tuple[int, bytes]]:
    """Runs of whole lines, each with the number of its first line. Every line ends in LF."""
    for line, piece in text_pieces(source, encoding, size, LONGEST_ROW):
        yield line, piece if piece.endswith(b"\n") else piece + b"\n"


def text_pieces(
    source: Source, encoding: str | None, size: int | None, longest: int
) -> Iterator[tuple[int, bytes]]:
    """Like `line_blocks`, for lines of up to `longest` bytes, and with nothing added to the last."""
    return _pieces(source.blocks(size or BLOCK_BYTES), source.name, encoding, _TABLE_FIX, longest)


def _pieces(
    blocks: Iterable[bytes], name: str, encoding: str | None, fix: str, longest: int
) -> Iterator[tuple[int, bytes]]:
    blocks = iter(blocks)
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    encoding = _checked(encoding, first) if encoding else _evident_encoding(first)
    if encoding not in (None, "utf-8"):
        blocks, encoding = _transcoded(blocks, str(encoding), name, fix), "utf-8"
    line = 1
    for piece in _whole_lines(blocks, name, longest):
        if b"\0" in piece:
            piece = _NUL_PADDING.sub(b"", piece)
        if b"\0" in piece or (line == 1 and len(_CONTROL.findall(piece[:4096])) > len(piece[:4096]) / 20):
            at = line + piece.count(b"\n", 0, max(piece.find(b"\0"), 0))
            raise DataError(f"{name}:{at}: this is binary data, not text. If the file is text: {fix}")
        if not piece.isascii():
            # ASCII suits both candidates, so the choice can wait for the first other byte.
            encoding = encoding or _narrow_encoding(piece)
            piece = _as_utf8(piece, encoding, name, line, fix)
        yield line, piece
        line += piece.count(b"\n")


def _checked(encoding: str, start: bytes) -> str:
    try:
        "a".encode(encoding)  # also refuses codecs that are not for text, such as "zip"
        name = codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise DataError(
            f"The read option `encoding` (--encoding) is {encoding!r}, which is not a known encoding. "
            "Try utf-8, utf-16 or windows-1252."
        ) from None
    if name == "utf-16":
        return _evident_encoding(start) or "utf-16-le"
    return "utf-8" if start.startswith(codecs.BOM_UTF8) else name


def _evident_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    # In UTF-16 every digit, separator and line end has a zero byte, always on the same side.
    even, odd = start[0:4096:2].count(0), start[1:4096:2].count(0)
    if max(even, odd) > max(4 * min(even, odd), len(start[:4096]) / 40, 1):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _narrow_encoding(piece: bytes) -> str:
    """Windows-1252 if the bytes look like it; otherwise UTF-8, even if that will then fail."""
    text = piece.decode(errors="surrogateescape")
    if len(text.encode(errors="ignore")) == len(piece):
        return "utf-8"
    start = re.search("[^\0-\x7f]", text)
    text = text[start.start() if start else 0 :][: 1 << 20]
    invalid = len(re.findall("[\udc80-\udcff]", text))
    valid = len(re.findall("[^\0-\x7f\udc80-\udcff]", text))
    # Western words have an accent here and there. Long runs are Cyrillic, Greek or an Asian script.
    in_runs = sum(map(len, re.findall("[^\0-\x7f]{4,}", text)))
    return "cp1252" if valid * 20 < invalid and in_runs * 2 < invalid else "utf-8"


def _as_utf8(piece: bytes, encoding: str, name: str, line: int, fix: str) -> bytes:
    try:
        text = piece.decode(encoding)
    except UnicodeDecodeError as error:
        at = line + piece.count(b"\n", 0, error.start)
        raise DataError(
            f"{name}:{at}: the byte 0x{piece[error.start]:02X} is not UTF-8, "
            f"and the file does not read as Windows-1252 either. {fix}"
        ) from None
    if encoding != "utf-8":
        return text.encode()
    # Files that were joined end to end carry a mark at the start of each.
    return (
        piece.replace(b"\n" + codecs.BOM_UTF8, b"\n")
        .removeprefix(codecs.BOM_UTF8)
        .removeprefix(codecs.BOM_UTF8)
    )


def _transcoded(blocks: Iterable[bytes], encoding: str, name: str, fix: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        for block in blocks:
            yield decoder.decode(block).encode()
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        raise DataError(f"{name} is not text in {encoding}, or it is cut short. {fix}") from error


def _whole_lines(blocks: Iterable[bytes], name: str, longest: int) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        rest += block
        # A final CR may be the first half of CRLF.
        end = max(rest.rfind(b"\n"), rest.rfind(b"\r", 0, -1)) + 1
        if end:
            yield _with_plain_line_ends(rest[:end])
            rest = rest[end:]
        if len(rest) > longest:
            raise LimitError(f"{name} has a line longer than the limit of {longest >> 20} MB.")
    if rest := rest.rstrip(b"\x1a"):  # DOS marks the end of a file with Ctrl-Z
        yield _with_plain_line_ends(rest)


def _with_plain_line_ends(piece: bytes) -> bytes:
    return piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in piece else piece
