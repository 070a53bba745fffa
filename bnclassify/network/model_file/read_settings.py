"""The small settings of a definition: `estimator`, `structure`, `em`, `weight`, `read`, and what a fit records."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any

from bnclassify.basics.messages import shorten
from bnclassify.network.additive import Points
from bnclassify.network.em_settings import Em
from bnclassify.network.entries import Entry, Reader, entry_of
from bnclassify.network.model_file.definition import Structure
from bnclassify.network.row_weights import RowWeights
from bnclassify.network.selection import Selection
from bnclassify.network.tables.smoothing import ESTIMATORS, Default, Estimator, Hierarchical
from bnclassify.tabular.read_options import ReadOptions
from bnclassify.tabular.spelling.names import tidy
from bnclassify.tabular.spelling.numbers import read_number

_STRUCTURE_KEYS: dict[str, tuple[str, ...]] = {
    "scorecard": ("max_bins", "min_bin_share", "max_features"),
    "naive_bayes": (),
    "tan": (),
    "kdb": ("k",),
    "auto": (),
    "search": ("score", "max_parents", "required", "forbidden"),
}
_LARGEST_SCALE = 10**9  # of a score, its odds and its pdo
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


def read_estimator(reader: Reader, entry: Entry | None) -> Estimator | None:
    keys = {name: [field.name for field in fields(kind)] for name, kind in ESTIMATORS.items()}
    name, settings = _named_settings(reader, entry, "estimator", keys)
    if name is None:
        return None
    if "strengths" in settings:
        given = settings["strengths"]
        items = [given] if isinstance(given.value, str) else reader.items(given, "the estimator's strengths")
        strengths = (reader.positive(item, "each of the estimator's strengths") for item in items)
        return (Default if name == Default.name else Hierarchical)(tuple(filter(None, strengths)))
    if any(isinstance(value.value, str) and read_number(value.value) == 0 for value in settings.values()):
        reader.report(
            entry.line if entry else None,
            f"{name} needs a number above 0. For no smoothing write `estimator: mle`.",
        )
        return None
    numbers = {key: reader.positive(value, f"the estimator's {key}") for key, value in settings.items()}
    return ESTIMATORS[name](**{key: number for key, number in numbers.items() if number is not None})


def read_structure(reader: Reader, entry: Entry | None) -> Structure:
    name, settings = _named_settings(reader, entry, "structure", _STRUCTURE_KEYS)
    share = reader.positive(settings.get("min_bin_share"), "the structure's min_bin_share", or_zero=True)
    if share is not None and share > 0.5:
        reader.report(
            settings["min_bin_share"].line,
            "min_bin_share is a share of the rows, at most 0.5. Write 2% as 0.02.",
        )
    return Structure(
        name or "naive_bayes",
        reader.whole(settings.get("k"), "the structure's k", 0),
        reader.choice(settings.get("score"), "the structure's score", ["bic", "bdeu", "k2"]) or "bic",
        reader.whole(settings.get("max_parents"), "the structure's max_parents", 0),
        _read_edge_list(reader, settings.get("required"), "the required edges"),
        _read_edge_list(reader, settings.get("forbidden"), "the forbidden edges"),
        max_bins=reader.whole(settings.get("max_bins"), "the structure's max_bins", 2) or Structure.max_bins,
        min_bin_share=Structure.min_bin_share if share is None else float(share),
        max_features=reader.whole(settings.get("max_features"), "the structure's max_features", 1),
    )


def read_points(reader: Reader, entry: Entry | None) -> Points | None:
    if entry is None:
        return None
    keys = reader.keys(entry, "points", [field.name for field in fields(Points)])
    whole, numbers = reader.switch(keys.pop("whole", None), "`whole` of points"), {}
    for key, value in keys.items():
        number = (reader.number if key == "score" else reader.positive)(value, f"the {key} of points")
        if number is not None and abs(number) > _LARGEST_SCALE:
            fault = (
                f"the {key} of points is over {_LARGEST_SCALE:,}, so scores could not be added up exactly."
            )
            reader.report(value.line, f"{fault} The usual scale is {{score: 600, odds: 50, pdo: 20}}.")
        elif number is not None and key != "score" and number * _LARGEST_SCALE < 1:
            reader.report(
                value.line, f"the {key} of points is too near 0. The usual is {getattr(Points, key)}."
            )
        elif number is not None:
            numbers[key] = number
    return Points(**numbers, whole=whole)


def read_weight(reader: Reader, entry: Entry | None) -> tuple[str | None, bool]:
    """The column of row weights, and whether they are counts of rows."""
    if entry is None or not entry.is_mapping:
        return reader.name(entry, "the weight column"), False
    keys = reader.keys(entry, "weight", ("column", "counts"))
    if "column" not in keys:
        reader.report(entry.line, "the weight needs its column, as in {column: n, counts: true}.")
    counts = reader.switch(keys.get("counts"), "`counts` of the weight")
    return reader.name(keys.get("column"), "the weight column"), bool(counts)


def read_row_weights(reader: Reader, entry: Entry | None) -> RowWeights | None:
    if entry is None:
        return None
    keys = reader.keys(entry, "row_weights", [field.name for field in fields(RowWeights)])
    numbers = {key: reader.positive(value, f"the {key} of row_weights") for key, value in keys.items()}
    return RowWeights(**{key: float(number) for key, number in numbers.items() if number is not None})


def read_column_order(reader: Reader, entry: Entry | None) -> tuple[str, ...]:
    """A column that is no node may have a blank name."""
    return (
        tuple(reader.text(item, "a column") or "" for item in reader.items(entry, "columns")) if entry else ()
    )


def read_left_out(reader: Reader, entry: Entry | None) -> dict[str, str]:
    reasons = reader.mapping(entry, "left_out").items()
    return {name: reader.text(why, f"the reason for leaving out {name}") or "" for name, why in reasons}


def _read_edge_list(reader: Reader, entry: Entry | None, what: str) -> tuple[tuple[str, ...], ...]:
    edges = []
    for item in reader.items(entry, what) if entry else ():
        edges.append(reader.names(item, f"one of {what}") if item.is_list else ())
        if len(edges[-1]) != 2:
            reader.report(item.line, f"{what} are pairs of a parent and its child, as in [[Smoker, Cancer]].")
            return ()
    return tuple(edges)


def read_em(reader: Reader, entry: Entry | None) -> Em | None:
    if entry is None or not entry.is_mapping:
        return Em() if reader.switch(entry, "em") else None
    keys = reader.keys(entry, "em", [field.name for field in fields(Em)])
    least = {"restarts": 1, "seed": 0, "iterations": 1}
    settings: dict[str, Any] = {
        key: reader.whole(keys.get(key), f"the {key} of em", low) for key, low in least.items()
    }
    if (change := reader.positive(keys.get("change"), "the change of em", or_zero=True)) is not None:
        settings["change"] = float(change)
    return Em(**{key: value for key, value in settings.items() if value is not None})


def _named_settings(
    reader: Reader, entry: Entry | None, what: str, keys: Mapping[str, Collection[str]]
) -> tuple[str | None, dict[str, Entry]]:
    """Read a setting that is a bare name, or a mapping with `name` and the keys that go with that name."""
    if entry is None or not entry.is_mapping:
        return reader.choice(entry, f"the {what}", keys), {}
    given = reader.mapping(entry, f"the {what}")
    if "name" not in given:
        reader.report(entry.line, f"the {what} needs a name, as in {{name: {next(iter(keys))}}}.")
    name = reader.choice(given.get("name"), f"the {what}", keys)
    if name is None:
        return None, {}
    strangers = [key for key in given if key not in ("name", *keys[name])]
    if len(keys[name]) == 1 and len(strangers) == len(given) - 1 == 1:
        (wanted,) = keys[name]
        fault = f"unknown key {shorten(strangers[0])} in the {what} {name}. Call it `{wanted}`"
        reader.report(given[strangers[0]].line, f"{fault}. The keys are name, {wanted}.")
        return name, {}
    settings = reader.keys(entry, f"the {what} {name}", ["name", *keys[name]])
    return name, {key: value for key, value in settings.items() if key != "name"}


def read_options(reader: Reader, entry: Entry | None) -> ReadOptions:
    keys = reader.keys(entry, "read", [field.name for field in fields(ReadOptions)])
    return ReadOptions(
        separator=_read_separator(reader, keys.get("separator")),
        decimal=reader.choice(keys.get("decimal"), "the decimal mark", [".", ","]),
        encoding=_read_encoding(reader, keys.get("encoding")),
        sheet=reader.name(keys.get("sheet"), "the sheet"),
        header=reader.switch(keys.get("header"), "header"),
        missing=_read_missing(reader, keys.get("missing")),
    )


def options_from(read: Mapping[str, object] | None) -> ReadOptions:
    """The `read` keyword of a function that takes a table."""
    reader = Reader()
    options = read_options(reader, entry_of(read))
    reader.raise_problems()
    return options


def _read_separator(reader: Reader, entry: Entry | None) -> str | None:
    text = reader.text(entry, "the separator")
    if entry is None or text is None:
        return None
    separator = _SEPARATOR_NAMES.get(text.lower(), text)
    if len(separator) != 1 or separator in '"\r\n\0' or not separator.encode(errors="ignore"):
        reader.report(
            entry.line, f"the separator must be one character, `tab` or `space`, not {shorten(text)!r}."
        )
    return separator


def _read_encoding(reader: Reader, entry: Entry | None) -> str | None:
    name = reader.name(entry, "the encoding")
    if entry is not None and name is not None:
        try:
            "a".encode(name)  # this also refuses the codecs that are not for text, such as "zip"
        except (LookupError, ValueError):
            reader.report(entry.line, f"unknown encoding {shorten(name)}. Try utf-8, utf-16 or windows-1252.")
    return name


def _read_missing(reader: Reader, entry: Entry | None) -> tuple[str, ...] | None:
    if entry is None:
        return None
    items = [entry] if isinstance(entry.value, str) else reader.items(entry, "missing")
    spellings = (tidy(reader.text(item, "each of missing") or "") for item in items)
    return tuple(dict.fromkeys(filter(None, spellings)))


def read_selection(reader: Reader, entry: Entry | None) -> Selection | None:
    if entry is None:
        return None
    keys = reader.keys(entry, "the selection", ("chosen", "reason", "candidates"))
    if entry.is_mapping and "chosen" not in keys:
        reader.report(
            entry.line, "the selection does not say what was `chosen`. Add that, or remove `selection`."
        )
    losses = {}
    for name, candidate in reader.mapping(keys.get("candidates"), "the selection's candidates").items():
        given = reader.keys(candidate, f"the candidate {name}", ["log_loss"]).get("log_loss")
        if (loss := reader.number(given, f"the log loss of {name}")) is not None:
            losses[name] = float(loss)
    return Selection(
        reader.text(keys.get("chosen"), "what the selection chose") or "",
        reader.text(keys.get("reason"), "the selection's reason") or "",
        losses,
    )
