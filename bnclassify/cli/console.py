"""Results to standard output, as text or JSON; warnings and errors to standard error."""

import io
import json
import math
import re
import signal
import sys
import threading
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from bnclassify.tabular.files.safe_writing import descriptor_of

# A name from a file must not be able to move the cursor or retitle the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def prepare_streams() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    if threading.current_thread() is threading.main_thread():
        # Unwinding removes a half-written temporary file, which the default action would leave.
        for stop in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):  # Windows has no SIGHUP
            if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
                signal.signal(stop, lambda number, _: sys.exit(128 + number))


def is_standard_output(path: str) -> bool:
    """Whether a file goes where results go, so that nothing may be printed after it."""
    return descriptor_of(path) == 1


def say(result: object) -> None:
    print(_harmless(str(result)), flush=True)


def say_exactly(text: str) -> None:
    """Print text that a program will read: into a pipe it goes as UTF-8, with nothing escaped or replaced."""
    if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
        say(text)
    else:
        sys.stdout.buffer.write(text.encode() + b"\n")
        sys.stdout.buffer.flush()


def complain(message: str) -> None:
    print(_harmless(message), file=sys.stderr, flush=True)


def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    complain(f"warning: {message}")


def show(result: object, as_json: bool) -> None:
    """Print a result as text, or as JSON whose keys are its field names."""
    say(json.dumps(plain(result), indent=2, allow_nan=False) if as_json else result)


def public_fields(result: Any) -> dict[str, Any]:
    return {field.name: getattr(result, field.name) for field in fields(result) if field.name[0] != "_"}


def plain(value: Any) -> Any:
    """A value in the types that JSON has. NaN and infinity become null."""
    if is_dataclass(value):
        return plain(public_fields(value))
    if hasattr(value, "columns"):
        table = value.reset_index(allow_duplicates=True) if any(value.index.names) else value
        return [plain(dict(zip(table.columns, row, strict=True))) for row in table.itertuples(index=False)]
    if isinstance(value, Mapping) or hasattr(value, "to_dict"):
        return {_key(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int) and value.bit_length() > 4000:
        from bnclassify.network.size import write_count

        return write_count(value)  # too long for JSON readers
    return value if isinstance(value, str | int | None) else str(value)


def _key(key: object) -> str:
    return str(key).lower() if isinstance(key, bool) else str(key)


def _harmless(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
