"""The exceptions and the warning that a user can meet."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType

_PACKAGE = str(Path(__file__).parent)
_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


class Error(ValueError):
    """Any error that a user's input can cause."""


class DefinitionError(Error):
    """A model file, or the keywords that stand for one, is wrong."""


class DataError(Error):
    """A table cannot be read, written or used."""


class EvidenceError(Error):
    """Evidence names a node or a value that the model does not have."""


class ImpossibleEvidenceError(EvidenceError):
    """The model gives the evidence probability zero."""


class LimitError(Error):
    """The work would pass one of the documented limits on size."""


class DataWarning(UserWarning):
    """Something in the input was left out or read in a way that you should know about."""


def warn(message: str) -> None:
    """Issue a `DataWarning` that points at the caller's own line, outside this package."""
    if (held := _held.get()) is not None:
        held.append(message)
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


@contextmanager
def holding_warnings() -> Iterator[list[str]]:
    """Collect this thread's messages instead of issuing them."""
    messages: list[str] = []
    token = _held.set(messages)
    try:
        yield messages
    finally:
        _held.reset(token)


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Give each warning of the block once, at its end. Several steps that read one input would each warn of it."""
    messages: list[str] = []
    try:
        with holding_warnings() as messages:
            yield
    finally:
        for message in dict.fromkeys(messages):
            warn(message)
