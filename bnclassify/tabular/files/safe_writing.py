"""Writing a file so that a failure never damages the one that was there."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO

from bnclassify.errors import DataError

FilePath = str | os.PathLike[str]

_inputs: ContextVar[set[str] | None] = ContextVar("inputs", default=None)


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Refuse, within this block, to write over a file that has been read."""
    token = _inputs.set(set())
    try:
        yield
    finally:
        _inputs.reset(token)


def protect(path: FilePath) -> None:
    """Record that a file has been read, so that `protecting_inputs` keeps it from being written over."""
    if (inputs := _inputs.get()) is not None:
        inputs.add(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def unprotect(path: FilePath) -> None:
    """Allow a file that has been read to be written over."""
    (_inputs.get() or set()).discard(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def descriptor_of(path: FilePath) -> int | None:
    """The descriptor that the shell has opened for this path, as for /dev/stdout. It may be appending to a log."""
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]{1,4})", os.fspath(path)):
        return int(numbered[1])
    for descriptor in (1, 2):
        with suppress(OSError, ValueError):
            if os.path.samestat(Path(path).stat(), os.fstat(descriptor)):
                return descriptor
    return None


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path with the suffix of `path`; it becomes `path` if the block succeeds."""
    given = Path(path).expanduser()
    try:
        if "\0" in str(given):
            raise OSError("its name holds a NUL character")
        if given.is_dir():
            raise OSError("it is a folder. Give the name of a file")
        if given.is_file() and any(map(given.samefile, _inputs.get() or ())):
            raise OSError("this command reads it, and what it holds would be lost. Name another file")
        special = descriptor_of(given) is not None or (given.exists() and not given.is_file())
        with (_copied_into if special else _renamed_over)(given) as temporary:
            yield temporary
    except BrokenPipeError:
        raise  # the reader has had enough, as with `| head`; that is no fault in the input
    except OSError as error:
        raise DataError(f"Cannot write {os.fspath(path)}: {error.strerror or error}.") from error


def write_text(path: FilePath, text: str) -> None:
    """Write UTF-8 text, compressed if its name says so."""
    try:
        content = text.encode()
    except UnicodeEncodeError as error:
        raise DataError(
            f"Cannot write {os.fspath(path)}: {text[error.start]!r} is not a character."
        ) from None
    with replacing(path) as temporary, opened(temporary) as file:
        file.write(content)


def opened(temporary: Path) -> IO[bytes]:
    """The file for writing, compressed as its suffix says. Equal content gives equal bytes."""
    from xopen import xopen

    return xopen(temporary, "wb", compresslevel=6, threads=0)


@contextmanager
def _renamed_over(given: Path) -> Iterator[Path]:
    target = Path(os.path.realpath(given))
    if not target.parent.is_dir():
        raise OSError(f"the folder {target.parent} does not exist")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError("it is read-only")  # a rename would get past the protection
    # The leading dot keeps a half-written file out of a folder that is being read as a table.
    temporary = target.with_name(f".tmp-{secrets.token_hex(6)}{_last_suffixes(given)}")
    try:
        temporary.touch(mode=0o600 if target.exists() else 0o666, exist_ok=False)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())  # some file systems report a full disk only now
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def _copied_into(device: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        temporary = Path(folder, f"output{_last_suffixes(device)}")
        temporary.touch()
        yield temporary
        descriptor = descriptor_of(device)
        target = device if descriptor is None else os.dup(descriptor)
        with temporary.open("rb") as written, open(target, "wb") as sink:  # noqa: PTH123
            shutil.copyfileobj(written, sink)


def _last_suffixes(path: Path) -> str:
    return "".join(path.suffixes[-2:]).lower()
