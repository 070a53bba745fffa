"""What kind of node a column makes, when the definition does not say. The order of the rows plays no part."""

import re
import shlex
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.messages import listing
from bnclassify.learning.columns.bins import quantile_edges
from bnclassify.learning.columns.label_rates import LabelRates, told_apart
from bnclassify.learning.columns.left_out import Useless
from bnclassify.learning.columns.shared_units import Shared, shared_notation
from bnclassify.learning.columns.special_values import SPECIAL_ROWS, observations_of_words, special_numbers
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.tabular.column import Column, recode
from bnclassify.tabular.spelling.dates import are_dates, are_packed_dates
from bnclassify.tabular.spelling.names import Names, fits_dtype, is_zero_padded
from bnclassify.tabular.spelling.numbers import any_number, as_number, plain_spelling
from bnclassify.tabular.spelling.units import ORDINAL, Notation
from bnclassify.tabular.spelling.words import UNSPACED

# Whole numbers with more distinct values than this are measurements, and with no more are codes.
FEW_VALUES = 10
NEARLY_ALL = 0.9  # of the rows: an identifier has so many distinct values
_MOST_STRAYS = 0.2  # of the rows, in a column that still counts as numeric
_MOST_UNREADABLE = 0.01  # of the rows, under a unit that might be none
_MANY_STATES, _MOST_VERSIONS = 50, 1000
_BANDS = 20  # of amounts, within which the suffixes are compared
_FEWEST_TO_JUDGE = 20  # with fewer rows, any column may be all distinct
# A count of the rows may run so much higher than there are rows, since some get deleted.
_SKIPPED_NUMBERS = 1.25
_LOOKED_AT, _GLANCE = 2000, 500  # distinct values
_MOST_PHRASES, _PHRASE_WORDS, _NEW_SHARE = 2000, 7, 0.1
_ENDS_IN_ID = re.compile(r"(?:(?i:(?:^|[\W_])id)|[a-z](?:Id|ID))$")
_PLAIN_WORD = re.compile(r"[^\W\d]\w+")
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")


@dataclass(frozen=True)
class Guess:
    """The type of node that a column makes, and what else its cells showed."""

    type: str
    useless: Useless | None = None
    doubt: str | None = None  # what the user should know about the guess
    # Three or more whole numbers, whose order may mean something. None leaves that to later rows.
    is_count: bool | None = None
    notation: Notation | None = None


def guess_type(column: Column, rates: LabelRates) -> Guess:
    """Guess from a column of the sample. Its cells are numbers only if that merges none that the rows tell apart."""
    if column.is_numeric_type or column.declared == "numeric":
        return _numeric(column, rates)
    if column.dictionary.is_date:
        return Guess("categorical", Useless.DATE)
    if column.dictionary.is_categorical:
        return _textual(column, rates.rows)
    if _is_plainly_text(column):
        return Guess("text")
    if (shared := shared_notation(column)) and (guess := _guess_with_unit(column, shared, rates)):
        return guess
    if _is_numeric(column) and not _are_versions(column, rates):
        return _numeric(column, rates)
    return _textual(column, rates.rows)


def _guess_with_unit(column: Column, shared: Shared, rates: LabelRates) -> Guess | None:
    """Guess for numbers that have a unit: they make the node that the bare numbers would. None: they have none."""
    notation, doubt, amounts = shared.notation, shared.doubt(column.name), column.in_notation(shared.notation)
    if _is_numeric(amounts) and (shared.is_evident or _loses_nothing(amounts, shared, rates)):
        guess = _numeric(amounts, rates)
        if guess.type == "categorical" and (notation.unit is None or notation.is_time):
            guess = Guess("binned")
        if fractions := _doubt_of_percentages(amounts):
            return replace(guess, notation=notation, useless=Useless.MIXED_UNITS, doubt=fractions)
        return replace(guess, notation=notation, doubt=doubt)
    if not shared.units or shared.covers < 1 - _MOST_STRAYS or _is_numeric(column):
        return None
    counts = _rows_by_spelling_of(column, rates.rows)
    if len(counts) <= 2 * FEW_VALUES:
        return None
    if _come_from_a_list(counts) and not shared.is_evident:
        doubt = _doubt_of_suffixes(column.name, shared.units, len(counts))
        return replace(_textual(column, rates.rows), doubt=doubt) if doubt else None
    if doubt:
        return Guess("categorical", Useless.MIXED_UNITS, doubt)
    doubt = (
        f"The numbers of {column.name} do not all have the unit {notation.unit}, and may not be alike. Put the suffix "
        f"in a column of its own, or if they are alike give it a type (--type {shlex.quote(column.name)}=binned)."
    )
    return Guess("categorical", Useless.MIXED_UNITS, doubt)


def _doubt_of_suffixes(column: str, suffixes: tuple[str, ...], values: int) -> str | None:
    """Remark on many values that stay names, though their suffixes may be units. Those of the day's hours are none."""
    if len(suffixes) < 2 or {suffix.lower() for suffix in suffixes} == {"am", "pm"}:
        return None
    return (
        f"{column} mixes the suffixes {listing(suffixes, 4)}, so its {values:,} values are read as names. "
        "If those are units, convert its numbers to one."
    )


def _doubt_of_percentages(amounts: Column) -> str | None:
    """Remark on `0.52` beside `52%`, as a spreadsheet saves a column of which only some cells have that format."""
    if amounts.notation is None or amounts.notation.unit != "%":
        return None
    numbers, has_sign = amounts.distinct_numbers, np.array(["%" in text for text in amounts.spellings])
    bare, signed = (numbers[side & (numbers > 0)] for side in (~has_sign, has_sign))
    if not (len(bare) and len(signed) and bare.min() < 1 and bare.max() <= 1 < np.median(signed)):
        return None
    return (
        f"{amounts.name} has percentages, and bare numbers that may be fractions. If {bare.max():g} means "
        f"{100 * bare.max():g}%, write them all one way. A type (--type {shlex.quote(amounts.name)}=binned) reads it "
        f"as {bare.max():g}%."
    )


def _loses_nothing(amounts: Column, shared: Shared, rates: LabelRates) -> bool:
    """Whether most values have the unit, and reading by it leaves next to none unread and makes no two into one."""
    is_few = np.count_nonzero(amounts.tally) <= 2 * FEW_VALUES
    unread = {text: rows for text, rows in amounts.numbers.unknown.items() if any(map(str.isdigit, text))}
    if not is_few:  # a common one becomes a special value, so it is not lost
        common = observations_of_words(amounts, unread, rates)
        unread = {text: rows for text, rows in unread.items() if common[text] < SPECIAL_ROWS}
    is_read = sum(unread.values()) < _MOST_UNREADABLE * len(amounts.codes)
    if amounts.notation is None or amounts.notation.unit is None:  # every numeric node reads `k` and `M`
        return is_read or not is_few
    if not (is_read and (shared.is_on_most_as_spelled if is_few else shared.is_on_most)):
        return False
    if shared.notation.is_time or shared.notation.unit == ORDINAL:
        return not _merges_unlike(amounts, rates)
    numbers, suffixes = amounts.distinct_numbers, _suffixes(amounts)
    pairs = {pair for pair in zip(numbers.tolist(), suffixes.tolist(), strict=True) if pair[0] == pair[0]}
    # So few values do as well as states. Among many, a number without its unit may be a slip.
    if is_few and len(pairs) > len({number for number, _ in pairs}):
        return False
    return not (_merges_unlike(amounts, rates) or _do_suffixes_tell(amounts, suffixes, rates))


def _suffixes(column: Column) -> Integers:
    """Number what each spelling has beside its digits. A plural's is that of its singular."""
    return pd.factorize(pd.Series(column.spellings).str.replace(r"[-+()\d.,' ]|s$", "", regex=True))[0]


def _do_suffixes_tell(amounts: Column, suffixes: Integers, rates: LabelRates) -> bool:
    """Whether the label's rate goes with the suffix among amounts of a like size, as with the CR of `812 CR`."""
    numbers, kinds = amounts.numbers.values, int(suffixes.max()) + 1
    is_amount = ~np.isnan(numbers) & (numbers != 0)  # nothing needs no unit
    if kinds == 1 or not is_amount.any():
        return False
    bands = np.searchsorted(quantile_edges(numbers[is_amount], _BANDS), numbers)
    counts = rates.counts(np.where(is_amount, bands * kinds + suffixes[amounts.codes], -1), _BANDS * kinds)
    return bool(told_apart(counts, np.arange(len(counts)) // kinds).any())


def _are_versions(column: Column, rates: LabelRates) -> bool:
    """Whether the rows tell two spellings of a number apart, as they do 3.1 and 3.10, among few enough for states."""
    values = len(column.dictionary.values)
    if values > _MOST_VERSIONS or not column.dictionary.is_text:
        return False
    if values > 2 * FEW_VALUES and not (column.distinct_numbers % 1 > 0).any():
        return False
    return _merges_unlike(column, rates) and _come_from_a_list(_rows_by_spelling_of(column, rates.rows))


def _merges_unlike(column: Column, rates: LabelRates) -> bool:
    """Whether some spellings that give one number have rates of the label that differ beyond chance."""
    numbers = column.distinct_numbers
    if len(np.unique(numbers[numbers == numbers])) == np.count_nonzero(numbers == numbers):
        return False
    # Values that differ only in their padding are one spelling.
    texts, firsts, spelled = np.unique(column.spellings, return_index=True, return_inverse=True)
    counts = rates.counts(recode(column.codes, spelled.tolist()), len(texts))
    is_number = ~np.isnan(numbers[firsts])
    groups = np.unique(numbers[firsts][is_number], return_inverse=True)[1]
    return bool(told_apart(counts[is_number], groups).any())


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


def _is_plainly_text(column: Column) -> bool:
    """Whether very many distinct values are messages, so clearly that any spread of them shows it."""
    values = len(column.dictionary.values)
    if values <= max(len(column.codes) / 2, 2 * _LOOKED_AT) or not column.dictionary.is_text:
        return False
    texts = list(map(str, column.dictionary.python_values(np.arange(values) % (values // _GLANCE) == 0)))
    wordy = sum(len(_PLAIN_WORD.findall(text)) > 3 for text in texts)
    return wordy > 0.8 * len(texts) and not are_dates(texts)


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


def _numeric(column: Column, rates: LabelRates) -> Guess:
    values = column.numbers.values
    if (values[:_LOOKED_AT] % 1 > 0).any():
        return Guess("binned")
    distinct = np.unique(values[~np.isnan(values)])
    if not len(distinct):
        return Guess("categorical", Useless.TOO_LARGE if column.numbers.unknown else Useless.EMPTY)
    if not _are_whole(distinct):
        return Guess("binned")
    if column.declared != "numeric" and not column.notation and are_packed_dates(distinct):  # type: ignore[arg-type]
        return Guess("binned", Useless.DATE)
    rows = float(rates.rows.observations.separate_rows @ ~np.isnan(values))
    is_few = len(distinct) <= FEW_VALUES and column.declared != "numeric"
    if is_few and not _are_measurements(distinct, rows) and not special_numbers(values, rates):
        return Guess("categorical", is_count=len(distinct) > 2 or None)
    is_named_so = _ENDS_IN_ID.search(column.name) and len(distinct) >= max(
        NEARLY_ALL * rows, FEW_VALUES // 2 + 1
    )
    counts_rows = (
        len(distinct) == rows >= _FEWEST_TO_JUDGE
        and np.ptp(distinct) < _SKIPPED_NUMBERS * rates.rows.table_length * rows / len(values)
        and not (column.is_float_type or column.notation)
    )
    is_identifier = (is_named_so or counts_rows) and not _repeats_after_all(column, rates.rows)
    return Guess("binned", Useless.IDENTIFIER if is_identifier else None)


def _repeats_after_all(column: Column, rows: TrainingRows) -> bool:
    """Whether a column's values do repeat, in rows that pass for copies only because no other column varies."""
    distinct = int(np.count_nonzero(rows.observations.weights))
    if distinct >= NEARLY_ALL * len(rows.sample):
        return False
    others = rows.observations_by(other for other in rows.columns.values() if other != column.name)
    return 2 * len(np.unique(others.firsts)) < distinct


def _are_measurements(distinct: Floats, rows: float) -> bool:
    """Whether a small table's whole numbers are measurements. Codes repeat or run 1, 2, 3; these do neither."""
    are_mostly_distinct = len(distinct) > max(rows / 2, 2)
    return bool(
        are_mostly_distinct and (len(distinct) > FEW_VALUES // 2 or np.ptp(distinct) >= 2 * len(distinct))
    )


def _rows_by_spelling_of(column: Column, rows: TrainingRows) -> dict[str, float]:
    """The separate rows that have each spelling, other than a gap's."""
    worth = rows.observations
    counts = column.by_spelling(None if worth.weights_unless_even is None else worth.separate_rows)
    return {text: count for text, count in counts.items() if count and not column.is_missing(text)}


def _textual(column: Column, training: TrainingRows) -> Guess:
    if not (counts := _rows_by_spelling_of(column, training)):
        return Guess("categorical", Useless.EMPTY)
    rows, looked_at = sum(counts.values()), sorted(counts)[:: len(counts) // _LOOKED_AT + 1]
    if are_dates(looked_at):
        return Guess("categorical", Useless.DATE)
    if len(counts) > FEW_VALUES and all(_is_too_large(text) for text in looked_at):
        return Guess("categorical", Useless.TOO_LARGE)
    if (
        not column.dictionary.is_categorical
        and _are_messages(looked_at, len(counts), rows)
        and not _are_set_phrases(counts)
    ):
        return Guess("text")
    is_named_so = _ENDS_IN_ID.search(column.name) is not None and rows > FEW_VALUES // 2
    is_identifier = len(counts) >= NEARLY_ALL * rows and (rows >= _FEWEST_TO_JUDGE or is_named_so)
    is_identifier = is_identifier and not _repeats_after_all(column, training)
    may_be_numbers = len(counts) > 2 * FEW_VALUES and not column.dictionary.is_categorical
    doubt = _doubt_of_numbers(column, looked_at, len(counts), is_identifier) if may_be_numbers else None
    return Guess("categorical", Useless.IDENTIFIER if is_identifier else None, doubt)


def _is_too_large(text: str) -> bool:
    return any_number(text) is not None and as_number(text) is None


def _are_messages(texts: list[str], distinct: int, rows: float) -> bool:
    """Whether texts are messages. The shorter they are, the less they may repeat: states have two words too."""
    if sum(plain_spelling(text) is not None for text in texts) > len(texts) / 2:  # such as 1 234 567
        return False
    words = [word for text in texts for word in _WORD.findall(text)]
    if len(words) >= 3 * len(texts) and (distinct > 2 * _MANY_STATES or distinct > max(rows / 2, 4)):
        return True
    worded = sum(not any(map(str.isdigit, word)) and any(map(str.isalpha, word)) for word in words)
    is_varied = distinct > rows / 2 if rows >= _FEWEST_TO_JUDGE else distinct == rows > 2
    return worded >= 1.8 * len(texts) and is_varied


def _come_from_a_list(counts: dict[str, float]) -> bool:
    """Whether a new value is seldom to be expected. The share seen once is the chance of one (Good, 1953)."""
    return sum(rows <= 1 for rows in counts.values()) <= _NEW_SHARE * sum(counts.values())


def _are_set_phrases(counts: dict[str, float]) -> bool:
    if len(counts) > _MOST_PHRASES or not _come_from_a_list(counts):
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
