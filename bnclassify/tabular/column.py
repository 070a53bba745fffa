"""One column of a table, as distinct spellings with a code for each row, and as the nodes ask for it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bnclassify.basics.arrays import Flags, Floats, Integers, narrowest
from bnclassify.tabular.cell_codes import UNOBSERVED, Finder, Reading, WordCounts, code_of
from bnclassify.tabular.decimal_marks import DecimalMarks
from bnclassify.tabular.distinct_values import Dictionary, dictionary_of, native_numbers, native_times
from bnclassify.tabular.spelling.names import (
    Names,
    fits_dtype,
    is_zero_padded,
    joined,
    means_missing,
    missing_numbers,
    plain_number,
    spell,
)
from bnclassify.tabular.spelling.numbers import AMBIGUOUS, LARGEST_NUMBER, NUMBER, as_number, plain_spelling
from bnclassify.tabular.spelling.units import MULTIPLIERS, Notation
from bnclassify.tabular.spelling.words import PADDING, Tokeniser

Marks = dict[str, str | None]

_AMBIGUOUS = re.compile(AMBIGUOUS)
# A categorical with more categories than this is checked for the ones that no row uses.
_MANY_CATEGORIES = 100
_FEW_TO_PARSE = 256  # distinct values, among which it matters whether they are whole numbers


class OddValues(NamedTuple):
    """Some values of a column that may be numbers with a unit, beside a like share of the rest of the column."""

    rows: Counter[str]
    plain_values: float
    plain_rows: float
    all_rows: float


@dataclass(frozen=True, eq=False)
class Column:
    """A column's cells, with the options by which they are read. It provides what `Cells` describes."""

    name: str
    cells: Any  # a pandas Series or an Arrow array
    missing: frozenset[str] = frozenset()  # the spellings that mean "missing", beside a blank
    decimal: str | None = None  # the read option
    marks: DecimalMarks | None = None  # the decimal marks of the column's file
    declared: str | None = None  # "nominal" or "numeric" where an ARFF file says so, and "string" in Parquet
    is_coded: bool = False  # the cells are held as codes only to save memory, and are no categorical
    notation: Notation | None = None  # the notation of the node that reads the cells
    _notated: dict[Notation, "Column"] = field(default_factory=dict, init=False)
    _words: dict[Tokeniser, WordCounts] = field(default_factory=dict, init=False)

    @cached_property
    def dictionary(self) -> Dictionary:
        found = dictionary_of(self.name, self.cells)
        return replace(found, is_categorical=False) if self.is_coded else found

    def in_notation(self, notation: Notation) -> "Column":
        if self.is_numeric_type or notation == self.notation:
            return self
        if notation.unit is None and not any(text[-1] in MULTIPLIERS for text in self.numbers.unknown):
            return self
        if notation not in self._notated:
            self._notated[notation] = replace(self, notation=notation)
            vars(self._notated[notation])["dictionary"] = self.dictionary
        return self._notated[notation]

    def odd_values(self, most: int) -> OddValues:
        """Look at the values that have a digit but are no plain number, or at an even spread of so many of them."""
        is_plain = ~np.isnan(self._plain_numbers)
        others = np.flatnonzero(~is_plain)
        odd = others[_matches(self._texts.take(others), "[0-9０-９]")]
        # They are sorted, so that the order of the rows plays no part in the choice.
        chosen = odd[pc.sort_indices(self._texts.take(odd)).to_numpy()[:: len(odd) // most + 1]]
        rows: Counter[str] = Counter()
        for text, count in zip(
            self._texts.take(chosen).to_pylist(), self.tally[chosen].tolist(), strict=True
        ):
            rows[text.strip(PADDING)] += 0 if self.is_missing(text) else count
        share = len(chosen) / max(len(odd), 1)
        plain = self.tally[is_plain] if len(odd) else np.zeros(0)
        return OddValues(+rows, share * np.count_nonzero(plain), share * plain.sum(), share * len(self.codes))

    @cached_property
    def _plain_numbers(self) -> Floats:
        """The number of each distinct value that is spelled plainly; NaN for the others."""
        return _cast_where(_matches(self._texts, f"^{NUMBER}$"), self._texts)

    @cached_property
    def _texts(self) -> Any:
        """The distinct values as an Arrow array of text."""
        if self.dictionary.is_text and not isinstance(self.dictionary.values, list):
            return self.dictionary.values.fill_null("")
        return pa.array([text.encode(errors="replace") for text in self.spellings], pa.string())

    @property
    def codes(self) -> Integers:
        """For each row, the position of its spelling; -1 for a null."""
        return self.dictionary.codes

    @property
    def identities(self) -> Any:
        """A number for each row, equal where the cells are: the cell's own number if that is at hand, or its code."""
        if self.is_numeric_type:
            return self.codes if self.numbers.unknown else self.numbers.values
        is_few = len(self.dictionary.values) <= _FEW_TO_PARSE and not self.dictionary.is_categorical
        if is_few and self.dictionary.is_text and _matches(self._texts, f"^{NUMBER}$").any():
            numbers = np.append(self._plain_numbers, np.nan)
            is_gap = np.array([*map(self.is_missing, self.spellings), True])
            if len(np.unique(numbers[~is_gap & (numbers == numbers)])) == np.count_nonzero(~is_gap):
                return numbers[self.codes]
        return self.codes

    @cached_property
    def spellings(self) -> list[str]:
        """The distinct values as tidied text, so two may be equal. A categorical may list some that no row has."""
        values = self.dictionary.python_values()
        return ["" if value is None or value != value else spell(value) for value in values]

    @cached_property
    def tally(self) -> Integers:
        """How many rows have each spelling."""
        return np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.dictionary.values) + 1)[1:]

    @property
    def is_numeric_type(self) -> bool:
        """Whether the source holds the cells as numbers."""
        if isinstance(self.cells, pd.Series):
            return self.cells.dtype.kind in "iuf"
        return bool(pa.types.is_integer(self.cells.type) or pa.types.is_floating(self.cells.type))

    @property
    def is_float_type(self) -> bool:
        if isinstance(self.cells, pd.Series):
            return bool(self.cells.dtype.kind == "f")
        return bool(pa.types.is_floating(self.cells.type))

    @property
    def is_categorical_type(self) -> bool:
        if isinstance(self.cells, pd.Series):
            return isinstance(self.cells.dtype, pd.CategoricalDtype)
        return bool(pa.types.is_dictionary(self.cells.type)) and not self.is_coded

    @cached_property
    def has_zero_padded(self) -> bool:
        """Whether a cell is a code such as `010`."""
        values = self.dictionary.values
        if isinstance(values, list) or not self.dictionary.is_text:
            return any(map(is_zero_padded, self.spellings))
        return bool(pc.any(pc.match_substring_regex(values, r"^\s*0[0-9]+\s*$")).as_py())

    @property
    def phrases(self) -> int:
        """How many distinct values have two words in a row, which no number has."""
        values = self.dictionary.values
        if isinstance(values, list) or not self.dictionary.is_text:
            return 0
        return int(pc.match_substring_regex(values, "[A-Za-z] [A-Za-z]").true_count)

    def words(self, tokeniser: Tokeniser) -> WordCounts:
        if tokeniser not in self._words:
            texts = self._texts
            longest = max((len(text.split()) for text in self.missing), default=0)
            found = count_words(
                pa.concat_arrays([texts, pa.nulls(1, texts.type)]), tokeniser, self.is_missing, longest
            )
            self._words[tokeniser] = WordCounts(
                found.vocabulary, found.counts[self.codes], found.present[self.codes]
            )
        return self._words[tokeniser]

    @cached_property
    def gaps(self) -> Flags:
        if (self.is_numeric_type or "numbers" in vars(self)) and not self.numbers.unknown:
            return np.isnan(self.numbers.values)
        return np.array([*map(self.is_missing, self.spellings), True])[self.codes]

    def by_spelling(self, weights: Floats | None) -> dict[str, float]:
        """The rows that have each spelling, or the sum of their weights."""
        sums = self.tally if weights is None else np.bincount(self.codes.astype(np.intp) + 1, weights)[1:]
        found: dict[str, float] = {}
        for text, rows in zip(self.spellings, sums.tolist(), strict=False):
            found[text] = found.get(text, 0.0) + rows
        return found

    @cached_property
    def missing_words(self) -> dict[str, int]:
        """The rows of each spelling of "missing" that the cells have, other than a blank."""
        if not (self.missing and self.dictionary.is_text):
            return {}
        texts, words = pc.utf8_trim_whitespace(self._texts), Counter[str]()
        is_word = pc.is_in(texts, pa.array(self.missing, texts.type)).to_numpy(zero_copy_only=False)
        for text, rows in zip(texts.filter(is_word).to_pylist(), self.tally[is_word].tolist(), strict=True):
            words[text] += rows
        return dict(+words)

    def match(self, states: Names, otherwise: Finder | None = None) -> Reading:
        positions = [code_of(spelling, states, self, otherwise) for spelling in self.spellings]
        unknown: Counter[str] = Counter()
        for at, position in enumerate(positions):
            if position is None and self.tally[at]:
                unknown[self.spellings[at]] += int(self.tally[at])
        return Reading(
            recode(self.codes, [UNOBSERVED if at is None else at for at in positions]), dict(unknown)
        )

    def states_with(self, states: Names, dtype: str | None) -> Sequence[str]:
        spellings, dictionary = self.spellings, self.dictionary
        is_listed = dictionary.is_ordered or self.declared == "nominal"
        if dictionary.is_categorical and len(spellings) > _MANY_CATEGORIES and not is_listed:
            spellings = [text for text, count in zip(spellings, self.tally, strict=True) if count]
        found = [
            text if text in states.exact else self._as_state(states, dtype, text)
            for text in spellings
            if text in states.exact or not self.is_missing(text)
        ]
        if self.declared != "nominal" and (
            fresh := [text for text in dict.fromkeys(found) if text not in states.exact]
        ):
            named = states.as_states(fresh, self._rows_by_spelling)
            found = [named.get(text, text) for text in found]
        if dictionary.is_ordered and set(states.names) <= set(found):
            return list(dict.fromkeys(found))
        return joined(states.names, found)

    def _rows_by_spelling(self) -> Counter[str]:
        rows: Counter[str] = Counter()
        for text, count in zip(self.spellings, self.tally.tolist(), strict=True):
            rows[text] += count
        return rows

    def _as_state(self, states: Names, dtype: str | None, text: str) -> str:
        if text.casefold() in ("true", "false"):
            if dtype == "boolean":
                return text.casefold()
            position = states.find_folded(text)
            return text if position is None else states.names[position]
        if is_zero_padded(text) or not (states.values or dtype == "integer"):
            return text
        number = self.plain_number(text)
        is_whole = number is not None and fits_dtype([number], "integer")
        # As text, 1.1 and 1.10 may be two versions.
        if number and not is_whole and self.dictionary.is_text and plain_spelling(text) == text:
            return text
        if (position := states.find_by_value(text, self.plain_number)) is not None:
            state = states.names[position]
            return text if is_zero_padded(state) and self.dictionary.is_text else state
        return number if number and is_whole and dtype == "integer" else text

    def plain_number(self, text: str) -> str | None:
        """The one spelling of the number in a cell of this column, or None if it holds none."""
        return plain_number(text, self.mark_for(text)) or plain_number(self._without_unit(text) or "")

    def _without_unit(self, text: str) -> str | None:
        return self.notation.plain(text, self.decimal) if self.notation else None

    def mark_for(self, text: str) -> str | None:
        """The decimal mark by which to read a cell of this column; None if the cell's spelling must decide."""
        if not self.dictionary.is_text or text in self.dictionary.numbers:
            return None  # only text obeys a mark
        return self._marks["," if "," in text else "."] if _AMBIGUOUS.fullmatch(text) else self.decimal

    @cached_property
    def _marks(self) -> Marks:
        """The decimal mark of cells such as 1.234 and 1,234, which either mark explains, by the sign in them."""
        if self.decimal or self.marks is None or not self.dictionary.is_text:
            return dict.fromkeys(".,", self.decimal)
        return {sign: self.marks.of(self.name, self.dictionary.values, sign) for sign in ".,"}

    def is_missing(self, spelling: str) -> bool:
        return means_missing(spelling, self.missing)

    @cached_property
    def numbers(self) -> Reading:
        values = native_numbers(self.cells)
        if values is not None and not _has_huge(values):
            return Reading(self._without_missing(values), {})
        return self._read_numbers(self._marks, lambda text: as_number(text, self.mark_for(text)))

    @cached_property
    def distinct_numbers(self) -> Floats:
        """The number that each spelling holds. It is NaN for one that holds none, or that no row has."""
        found = np.full(len(self.dictionary.values) + 1, np.nan)
        found[self.codes] = self.numbers.values
        return found[:-1]

    @cached_property
    def evident_numbers(self) -> Reading:
        """Only the numbers that suggest a numeric column: not `1/2` or `(1)`, nor `1,2` among a frame's strings."""
        is_local = self.marks is not None or self.decimal is not None

        def read(text: str) -> float | None:
            plain = plain_spelling(text, "." if _AMBIGUOUS.fullmatch(text) else self.decimal)
            return as_number(plain) if is_local or plain == text else None

        return self._read_numbers({}, read, commas=is_local)

    def _read_numbers(
        self, marks: Marks, read: Callable[[str], float | None], commas: bool = True
    ) -> Reading:
        """Read the cells as numbers: the commonest spellings in bulk, and each other distinct value with `read`."""
        values = self.dictionary.values
        notation = self.notation or Notation()
        if isinstance(values, list):
            distinct = None
        elif self.dictionary.is_text:
            distinct = _numbers_in_bulk(
                self._texts, self._plain_numbers, marks, commas and self.decimal != "."
            )
            if notation.unit is not None:
                distinct = np.where(
                    np.isnan(distinct), _amounts_in_bulk(values, notation, self.decimal), distinct
                )
        else:
            distinct = native_times(values, notation.seconds) if notation.is_time else None
            distinct = native_numbers(values) if distinct is None else distinct
        distinct = np.full(len(values), np.nan) if distinct is None else distinct.copy()
        others = ~(np.abs(distinct) <= LARGEST_NUMBER)
        unknown: Counter[str] = Counter()
        for position, value in zip(
            np.flatnonzero(others), self.dictionary.python_values(others), strict=True
        ):
            spelling = "" if value is None or value != value else spell(value)
            number = read(spelling) if spelling not in self.missing else None
            if number is None and self.notation and spelling not in self.missing:
                number = as_number(self._without_unit(spelling))
            distinct[position] = np.nan if number is None else number
            if number is None and not self.is_missing(spelling) and self.tally[position]:
                unknown[spelling] += int(self.tally[position])
        return Reading(np.append(self._without_missing(distinct), np.nan)[self.codes], dict(unknown))

    def _without_missing(self, values: Floats) -> Floats:
        if not missing_numbers(self.missing):
            return values
        return np.where(
            np.isin(values, [float(number) for number in missing_numbers(self.missing)]), np.nan, values
        )


def _matches(texts: Any, pattern: str) -> Flags:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def _has_huge(values: Floats) -> bool:
    """Whether any value is past `LARGEST_NUMBER`. A dot product is the quickest look at them all."""
    with np.errstate(over="ignore"):
        return not values @ values <= LARGEST_NUMBER and bool((np.abs(values) > LARGEST_NUMBER).any())


def _numbers_in_bulk(texts: Any, plain: Floats, marks: Marks, commas: bool) -> Floats:
    """What `as_number` gives for `plain` numbers and for those with just a decimal comma; NaN for all else."""
    if marks.get(".") == ",":
        plain = np.where(_matches(texts, r"\."), np.nan, plain)
    if not (commas and np.isnan(plain).any() and pc.match_substring(texts, ",").true_count):
        return plain
    has_comma = _matches(texts, r"^-?\d+,\d+$")
    if marks.get(",") != ",":
        has_comma &= ~_matches(texts, f"^(?:{AMBIGUOUS})$")
    return np.where(has_comma, _cast_where(has_comma, pc.replace_substring(texts, ",", ".")), plain)


def _cast_where(is_number: Flags, texts: Any) -> Any:
    return native_numbers(pc.if_else(pa.array(is_number), texts, None).cast(pa.float64()))


def _amounts_in_bulk(texts: Any, notation: Notation, decimal: str | None) -> Any:
    """What the notation gives for a number with its unit and the usual marks; NaN for all else."""
    mark, unit = decimal or notation.mark or ".", notation.unit_pattern
    group = ".,".replace(mark, "")
    digits = rf"-?(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{mark}]\d+)?"
    is_easy = pc.match_substring_regex(texts, f"^(?:(?:{unit}) ?{digits}|{digits} ?(?:{unit}))$")
    bare = pc.replace_substring_regex(pc.if_else(is_easy, texts, None), f"{unit}|[ {group}]", "")
    return native_numbers(pc.replace_substring(bare, ",", ".").cast(pa.float64()))


def recode(codes: Integers, positions: Sequence[int]) -> Integers:
    """positions[code] for each code, in the narrowest type; -1 stays -1."""
    narrow = narrowest(max(positions, default=0))
    if list(positions) == list(range(len(positions))):
        return codes.astype(narrow, copy=False)
    if len(positions) < 2**7 and narrow is np.int8:
        # bytes.translate looks up single bytes several times as fast as NumPy, which widens each index first.
        table = np.array([*positions, *[UNOBSERVED] * (256 - len(positions))], dtype=np.int8)
        return np.frombuffer(
            codes.astype(np.int8, copy=False).tobytes().translate(table.tobytes()), dtype=np.int8
        )
    return np.array([*positions, UNOBSERVED], dtype=narrow).take(codes)


# A gap has at most so many pieces more than the longest spelling of "missing": a blank at either end is one too.
_LONGEST_GAP = 3


def count_words(
    messages: Any, tokeniser: Tokeniser, is_missing: Callable[[str], bool], longest: int
) -> WordCounts:
    """Count the words of each message in an Arrow array of text.

    `longest` is the most blank-separated pieces in a spelling of "missing".
    """
    from scipy.sparse import csr_array  # slow to import, and only a text needs it

    messages = messages.fill_null("")
    if tokeniser.ngrams == 1:
        split = pc.ascii_split_whitespace(messages)
        pieces, starts = split.flatten().dictionary_encode(), split.offsets.to_numpy()
        distinct, which = pieces.dictionary, pieces.indices.to_numpy()
    else:  # a run of words crosses the blanks
        distinct, which, starts = messages, np.arange(len(messages)), np.arange(len(messages) + 1)
    found = [tokeniser(piece.strip()) for piece in distinct.to_pylist()]
    words = pa.array([word for piece in found for word in piece], pa.large_string()).dictionary_encode()
    in_pieces = _matrix(words.indices.to_numpy(), np.cumsum([0, *map(len, found)]), len(words.dictionary))
    counts = _matrix(which, starts, len(distinct)) @ in_pieces
    is_short = (np.diff(starts) <= longest + _LONGEST_GAP) | (np.diff(counts.indptr) == 0)
    present = np.ones(len(messages), dtype=bool)
    present[is_short] = [not is_missing(text.strip()) for text in messages.filter(is_short).to_pylist()]
    if np.diff(counts.indptr)[~present].any():  # the words of a gap, such as "NA", do not count
        counts = csr_array(counts.multiply(present[:, np.newaxis]))
        counts.eliminate_zeros()
    return WordCounts(words.dictionary.to_pylist(), counts, present)


def _matrix(columns: Any, starts: Any, width: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(columns)), columns, starts), shape=(len(starts) - 1, width))
