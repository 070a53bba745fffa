"""The bytes of one file, unpacked, and readable any number of times."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from bnclassify.errors import DataError

_PACKINGS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_PACKED_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz)$")


class Source:
    """A file, or a copy of what came down a pipe. "-" is standard input."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        given = os.fspath(path)
        self.name = "standard input" if given == "-" else given
        self.path = Path(os.path.expanduser(given)).absolute()  # noqa: PTH111  (leaves "~x.csv" alone)
        self.suffix = Path(_PACKED_SUFFIX.sub("", given.lower())).suffix
        if "\0" in given:
            raise DataError(f"Cannot read {given!r}: its name holds a NUL character.")
        with self._explained():
            if given == "-":
                self._spool(_standard_input())
            elif not self.path.is_file():
                with self.path.open("rb") as pipe:
                    self._spool(pipe)
            with self.path.open("rb") as stream:
                start = stream.read(10)
        self._unpack = next((unpack for magic, unpack in _PACKINGS.items() if re.match(magic, start)), None)

    @property
    def is_packed(self) -> bool:
        return self._unpack is not None

    def blocks(self, size: int) -> Iterator[bytes]:
        with self._explained(), self.path.open("rb") as raw:
            stream = self._unpack(raw) if self._unpack else raw
            while block := stream.read(size):
                yield block

    def head(self, size: int) -> bytes:
        return next(self.blocks(size), b"")

    def _spool(self, stream: IO[bytes]) -> None:
        with tempfile.NamedTemporaryFile(prefix="bnclassify-", delete=False) as copy:
            self.path = Path(copy.name)
            weakref.finalize(self, self.path.unlink, missing_ok=True)
            shutil.copyfileobj(stream, copy)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise DataError(f"Cannot read {self.name}: there is no such file.") from None
        except IsADirectoryError:
            raise DataError(f"Cannot read {self.name}: it is a folder, not a file.") from None
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
            raise DataError(
                f"{self.name} is a compressed file that is cut short or damaged. Copy or download it again."
            ) from error
        except OSError as error:
            raise DataError(f"Cannot read {self.name}: {error.strerror or error}.") from error


def _standard_input() -> IO[bytes]:
    if sys.stdin is None or sys.stdin.closed:
        raise OSError("it is closed")
    if hasattr(sys.stdin, "buffer"):
        return sys.stdin.buffer
    return io.BytesIO(sys.stdin.read().encode(errors="surrogateescape"))
