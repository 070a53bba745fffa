"""The files of one table, given as a file, a folder or a glob."""

import glob
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from bnclassify.errors import DataError

_WILDCARD = re.compile(r"[*?[]")
# Spark's markers and checksums, hidden files, Excel's lock files and notes.
_NOT_DATA = re.compile(r"[._]|~\$|(?i:readme|licen[sc]e)(\.\w+)?$|(?i:thumbs\.db|desktop\.ini)$")
# These formats keep overwritten and deleted rows in their files, and only a log tells which.
_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "an Apache Hudi"}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Member:
    path: str
    partition: dict[str, str | None] = field(default_factory=dict)  # from folders named key=value


def table_files(given: str) -> list[Member]:
    if not given:
        raise DataError("The path of the table is empty.")
    if re.match(r"[a-z][a-z0-9+]+://", given):
        raise DataError(f"Cannot read {given}: only local files are read. Download it first.")
    path = os.path.expanduser(given)  # noqa: PTH111  (leaves "~x.csv" alone)
    if given != "-" and os.path.isdir(path):  # noqa: PTH112  (never raises)
        root, files = Path(path), _files_in(Path(path))
        if not files:
            raise DataError(f"The folder {given} has no table files in it.")
    elif _WILDCARD.search(path) and "\0" not in path and not os.path.lexists(path):
        root, files = _matches(path)
        if not files:
            raise DataError(f"Cannot read {given}: no file has that name or matches that pattern.")
    else:
        return [Member(given)]
    _refuse_logged(files)
    # Spark leaves a file of no bytes for a partition with no rows.
    files = [file for file in files if not file.is_file() or file.stat().st_size] or files
    return [Member(str(file), _partition(file.relative_to(root))) for file in sorted(set(files))]


def _refuse_logged(files: list[Path]) -> None:
    for folder in sorted({parent for file in files for parent in file.absolute().parents}):
        for log, kind in _LOGS.items():
            if os.path.isdir(folder / log):  # noqa: PTH112
                raise DataError(
                    f"{folder} has a {log}, so it is {kind} table, whose files also hold overwritten and deleted "
                    "rows. Read it with a library for that format, and give the result as a frame."
                )


def _matches(pattern: str) -> tuple[Path, list[Path]]:
    parts = Path(pattern).parts
    fixed = next(at for at, part in enumerate(parts) if _WILDCARD.search(part))
    # A folder may have brackets in its name too.
    while fixed < len(parts) - 1 and os.path.isdir(Path(*parts[: fixed + 1])):  # noqa: PTH112
        fixed += 1
    root, rest = Path(*parts[:fixed]), parts[fixed:]
    asks_for_hidden = any(_is_not_data(part) for part in rest)
    files = []
    for match in glob.glob(str(Path(*rest)), root_dir=root, recursive=True):  # noqa: PTH207
        if asks_for_hidden or not any(map(_is_not_data, Path(match).parts)):
            files += _files_in(root / match) if (root / match).is_dir() else [root / match]
    return root, files


def _files_in(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}.")

    files, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _is_not_data(name))
        files += [Path(parent, name) for name in names if not _NOT_DATA.match(name)]
    return files


def _is_not_data(name: str) -> bool:
    return bool(_NOT_DATA.match(name)) and not (name.startswith("_") and "=" in name)


def _partition(relative: Path) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in relative.parts[:-1] if "=" in folder[1:])
    return {unquote(key): None if value == _NO_VALUE else unquote(value) for key, value in pairs}
