"""What kind of node a column makes, when the definition does not say."""

import re
import shlex
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import listing
from bnclassify.learning.columns.shared_units import shared_notation
from bnclassify.tabular.column import Column
from bnclassify.tabular.sources import Batch
from bnclassify.tabular.spelling.dates import are_dates, are_packed_dates
from bnclassify.tabular.spelling.names import Names, fits_dtype, is_zero_padded
from bnclassify.tabular.spelling.numbers import plain_spelling
from bnclassify.tabular.spelling.units import Notation
from bnclassify.tabular.spelling.words import UNSPACED

# Whole numbers with more distinct values than this are measurements, and with no more are codes.
FEW_VALUES = 10
_MOST_STRAYS = 0.2  # of the rows, in a column that still counts as numeric
_MANY_STATES = 50
_FEWEST_TO_JUDGE = 20  # with fewer rows, any column may be all distinct
_LOOKED_AT = 2000
_MOST_PHRASES, _PHRASE_WORDS, _NEW_SHARE = 2000, 7, 0.1

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|no|nr|num|number|index|idx|row|rowid|serial|code|unnamed)\d*($|[\W_]))|[a-z](Id|ID)$"
)
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")


class Useless(Enum):
    """Why a column cannot help, and what its user can do about that."""

    EMPTY = "empty", ""
    IDENTIFIER = "an identifier", " To use it all the same, give it a type (--type {}=categorical)."
    RARE_VALUES = (
        "many rare values, which say nothing of rows left out",
        " To use it all the same, give it a type (--type {}=categorical).",
    )
    IDLE_TEXT = (
        "words that say nothing of rows left out",
        " To use it all the same, give it a type (--type {}=text).",
    )
    WEAKEST = "not among the strongest, as many as `max_features` allows", ""
    MIXED_UNITS = "amounts in several units", ""
    DATE = "a date stamp", " To use a date, make a column of its month, weekday or age in days."

    @property
    def reason(self) -> str:
        return self.value[0]

    def advice(self, column: str) -> str:
        return str(self.value[1]).format(shlex.quote(column))


@dataclass(frozen=True)
class Guess:
    """The type of node that a column makes, and what else its cells showed."""

    type: str
    useless: Useless | None = None
    doubt: str | None = None  # what the user should know about the guess
    # Three or more whole numbers, whose order may mean something. None leaves that to later rows.
    is_count: bool | None = None
    notation: Notation | None = None


def guess_type(batch: Batch, name: str) -> Guess:
    column = batch[name]
    if column.is_numeric_type or column.declared == "numeric":
        return _numeric(batch, column)
    if column.dictionary.is_date:
        return Guess("categorical", Useless.DATE)
    if not column.dictionary.is_categorical and (guess := _guess_with_unit(batch, column)):
        return guess
    if _is_plainly_text(batch, name):
        return Guess("text")
    if not column.dictionary.is_categorical and _is_numeric(column):
        return _numeric(batch, column)
    return _textual(column)


def _guess_with_unit(batch: Batch, column: Column) -> Guess | None:
    """Guess for numbers that have a unit: they make the node that the bare numbers would."""
    if (shared := shared_notation(column)) is None:
        return None
    notation, doubt = shared.notation, shared.doubt(column.name)
    if not _is_numeric(amounts := column.in_notation(notation)):
        is_mixed = (
            doubt and shared.covers >= 1 - _MOST_STRAYS and len(column.dictionary.values) > 2 * FEW_VALUES
        )
        return Guess("categorical", Useless.MIXED_UNITS, doubt) if is_mixed else None
    guess = _numeric(batch, amounts)
    if guess.type == "categorical" and (notation.unit is None or notation.is_time):
        guess = Guess("binned")
    return replace(guess, notation=notation, doubt=doubt)


def guess_dtype(column: Column, *, from_file: bool) -> str | None:
    """Whether the states are booleans or integers. A frame's strings stay strings; in a file, the spelling decides."""
    has_unit = column.notation is not None
    if column.dictionary.is_text and (not from_file or column.declared == "string") and not has_unit:
        return None
    if not (values := column.states_with(Names(()), None)):
        return None
    if fits_dtype(values, "boolean"):
        return "boolean"
    whole = not any(map(is_zero_padded, values)) and fits_dtype(
        (column.plain_number(text) or "" for text in values), "integer"
    )
    return "integer" if whole else None


def _is_plainly_text(batch: Batch, name: str) -> bool:
    """Whether an even spread of the rows shows many distinct values to be messages. The rest then need no look."""
    dictionary = batch[name].dictionary
    if dictionary.is_categorical or len(dictionary.values) <= max(len(batch) / 2, 2 * _LOOKED_AT):
        return False
    few = batch.take(np.arange(_LOOKED_AT) * len(batch) // _LOOKED_AT)[name]
    return few.phrases > _LOOKED_AT / 2 and _textual(few).type == "text"


def _is_numeric(column: Column) -> bool:
    if not column.notation and column.phrases - len(column.missing) > max(
        _MOST_STRAYS * len(column.codes), FEW_VALUES
    ):
        return False
    numbers = column.evident_numbers
    present = numbers.values[~np.isnan(numbers.values)]
    if not len(present) or (column.has_zero_padded and _are_whole(present)):
        return False
    if not numbers.unknown:
        return True
    distinct = np.unique(present)
    few_strays = sum(numbers.unknown.values()) <= _MOST_STRAYS * len(numbers.values)
    if len(distinct) <= FEW_VALUES:
        return few_strays and not _are_whole(distinct)
    return few_strays or len(numbers.unknown) <= min(FEW_VALUES, len(distinct) // 4)


def _are_whole(values: Floats) -> bool:
    return bool((values == np.round(values)).all())


def _numeric(batch: Batch, column: Column) -> Guess:
    values = column.numbers.values
    if (values[:_LOOKED_AT] % 1 > 0).any():
        return Guess("binned")
    distinct = np.unique(values[~np.isnan(values)])
    if not len(distinct):
        return Guess("categorical", Useless.EMPTY)
    if not _are_whole(distinct):
        return Guess("binned")
    if column.declared != "numeric" and not column.notation and are_packed_dates(distinct):  # type: ignore[arg-type]
        return Guess("binned", Useless.DATE)
    if (
        len(distinct) <= FEW_VALUES
        and column.declared != "numeric"
        and not _are_measurements(values, distinct)
    ):
        return Guess("categorical", is_count=len(distinct) > 2 or None)
    is_named_so = _IDENTIFIER_NAME.search(column.name) is not None and len(distinct) >= 0.9 * len(values)
    is_named_so &= len(distinct) > FEW_VALUES // 2
    counts_rows = len(values) >= _FEWEST_TO_JUDGE and np.ptp(values - np.asarray(batch.source_rows)) == 0
    return Guess(
        "binned", Useless.IDENTIFIER if is_named_so or (counts_rows and not column.is_float_type) else None
    )


def _are_measurements(values: Floats, distinct: Floats) -> bool:
    """Whether a small table's whole numbers are measurements. Codes repeat or run 1, 2, 3; these do neither."""
    are_mostly_distinct = len(distinct) > max(np.count_nonzero(~np.isnan(values)) / 2, 2)
    return bool(
        are_mostly_distinct and (len(distinct) > FEW_VALUES // 2 or np.ptp(distinct) >= 2 * len(distinct))
    )


def _textual(column: Column) -> Guess:
    used = [
        (text, count) for text, count in zip(column.spellings, column.tally.tolist(), strict=True) if count
    ]
    counts = {text: count for text, count in used if not column.is_missing(text)}
    rows, looked_at = sum(counts.values()), list(counts)[:_LOOKED_AT]
    if not counts:
        return Guess("categorical", Useless.EMPTY)
    if are_dates(looked_at):
        return Guess("categorical", Useless.DATE)
    if (
        not column.dictionary.is_categorical
        and _are_messages(looked_at, len(counts), rows)
        and not _are_set_phrases(counts)
    ):
        return Guess("text")
    is_named_so = _IDENTIFIER_NAME.search(column.name) is not None and rows > FEW_VALUES // 2
    is_identifier = len(counts) >= 0.9 * rows and (rows >= _FEWEST_TO_JUDGE or is_named_so)
    may_be_numbers = len(counts) > 2 * FEW_VALUES and not column.dictionary.is_categorical
    doubt = _doubt_of_numbers(column, looked_at, len(counts), is_identifier) if may_be_numbers else None
    return Guess("categorical", Useless.IDENTIFIER if is_identifier else None, doubt)


def _are_messages(texts: list[str], distinct: int, rows: int) -> bool:
    """Whether texts are messages. The shorter they are, the less they may repeat: states have two words too."""
    if sum(plain_spelling(text) is not None for text in texts) > len(texts) / 2:  # such as 1 234 567
        return False
    words = [word for text in texts for word in _WORD.findall(text)]
    if len(words) >= 3 * len(texts) and (distinct > 2 * _MANY_STATES or distinct > max(rows / 2, 4)):
        return True
    worded = sum(not any(map(str.isdigit, word)) and any(map(str.isalpha, word)) for word in words)
    is_varied = distinct > rows / 2 if rows >= _FEWEST_TO_JUDGE else distinct == rows > 2
    return worded >= 1.8 * len(texts) and is_varied


def _are_set_phrases(counts: dict[str, int]) -> bool:
    """Whether texts are short and come from a list. The share seen once is the chance of a new one (Good, 1953)."""
    if len(counts) > _MOST_PHRASES or sum(rows == 1 for rows in counts.values()) > _NEW_SHARE * sum(
        counts.values()
    ):
        return False
    return sum(len(_WORD.findall(text)) for text in counts) <= _PHRASE_WORDS * len(counts)


def _doubt_of_numbers(column: Column, texts: list[str], states: int, is_identifier: bool) -> str | None:
    if sum(plain_spelling(text) is not None for text in texts) <= len(texts) / 2:
        return None
    if padded := [text for text in texts if is_zero_padded(text)]:
        return (
            None
            if is_identifier
            else (
                f"{column.name} has zero-padded values such as {listing(padded[:3])}, so its numbers are taken for "
                f"codes: {states:,} states. Set its type to binned if they are amounts, or to categorical."
            )
        )
    if odd := [text for text in texts if plain_spelling(text) != text]:
        return (
            f"{column.name} looks numeric, but values such as {listing(odd[:3])} are not plain numbers, so each value "
            "is a state of its own. Make them plain numbers, or set its type to categorical."
        )
    return None
