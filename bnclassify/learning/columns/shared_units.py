"""The currency, unit or clock that a column's numbers share."""

import re
from collections import Counter
from dataclasses import dataclass

from bnclassify.basics.messages import listing
from bnclassify.tabular.column import Column, OddValues
from bnclassify.tabular.spelling.units import (
    HOURS,
    MINUTES_AND_SECONDS,
    Notation,
    WrittenAmount,
    is_currency,
    mark_shown,
    seconds_in,
    unit_stem,
)

_LOOKED_AT = 2000  # distinct values
_LEAST_SHARE = 0.2  # of the numbers. A rarer word may be another unit than theirs: `6 months` among years.
_HOURS_IN_A_DAY = 24
_TWO_PARTS, _THREE_PARTS = re.compile(r"(\d+):\d\d"), re.compile(r"(\d+):\d\d:\d\d(?:\.\d+)?")
_BARE_M, _HOURS_OR_SECONDS = re.compile(r"\d ?m(?![a-z])"), re.compile(r"\d ?[hs]")


@dataclass(frozen=True)
class Shared:
    """The notation that most of a column's numbers could share, and how well it fits them."""

    notation: Notation
    units: tuple[str, ...] = ()  # all that the cells have, the commonest first
    covers: float = 1.0  # the share of the rows that hold a number, with whichever unit
    is_on_most: bool = True  # of the distinct values
    is_on_most_as_spelled: bool = True  # in one case

    @property
    def is_evident(self) -> bool:
        """Whether the unit can be nothing else, as a currency or `%` cannot, unlike the b of 2b."""
        return self.notation.unit is not None and (
            is_currency(self.notation.unit) or self.notation.unit == "%"
        )

    def doubt(self, column: str) -> str | None:
        kind = "currencies" if all(map(is_currency, self.units)) else "units"
        mixes = f"{column} mixes the {kind} {listing(self.units, 4)}. Convert its numbers to one."
        return mixes if len(self.units) > 1 else None


def shared_notation(column: Column) -> Shared | None:
    """Find the unit that a column's numbers could share. None if the cells are bare numbers, or no numbers."""
    if column.is_numeric_type or column.dictionary.is_date or not (odd := column.odd_values(_LOOKED_AT)).rows:
        return None
    written = {text: amount for text in odd.rows if (amount := WrittenAmount.of(text))}
    amounts: Counter[WrittenAmount] = Counter()
    for text, amount in written.items():
        amounts[amount] += odd.rows[text]
    units, distinct = _units(amounts, odd.plain_rows), len(odd.rows) + odd.plain_values
    unit, rows = units.most_common(1)[0] if units else (None, 0)
    least = _LEAST_SHARE * (odd.plain_rows + odd.rows.total())
    times = _times(odd, {text for text, amount in written.items() if amount.multiplier})
    if (timed := sum(odd.rows[text] for text in times)) > rows and timed >= least:
        is_on_most = 2 * len(times) > distinct
        return Shared(_clock_of(times), is_on_most=is_on_most, is_on_most_as_spelled=is_on_most)
    if unit is not None and (rows >= least or is_currency(unit)):
        mark = column.decimal or mark_shown(
            {one: n for one, n in amounts.items() if one.unit or one.multiplier}, unit
        )
        notation = Notation(unit, "," if mark == "," else None)
        if (
            notation.multiplies
            or unit in "kKM"
            or not any(one.multiplier and not one.unit for one in amounts)
        ):
            suffixes = [one.unit or one.multiplier for one in written.values()]
            in_any_case = sum(unit_stem(suffix) == unit_stem(unit) for suffix in suffixes)
            as_spelled = sum(suffix.removesuffix("s") == unit.removesuffix("s") for suffix in suffixes)
            covers, listed = (
                (odd.plain_rows + amounts.total()) / odd.all_rows,
                tuple(dict(units.most_common())),
            )
            return Shared(notation, listed, covers, 2 * in_any_case > distinct, 2 * as_spelled > distinct)
    return Shared(Notation()) if any(amount.multiplier for amount in amounts) else None


def _units(amounts: Counter[WrittenAmount], bare: float) -> Counter[str]:
    """The rows of each unit, under its commonest spelling. A `k` or an `M` on every number is their unit."""
    if not bare and {(one.multiplier.upper(), one.unit) for one in amounts} in ({("K", "")}, {("M", "")}):
        letters = {one.multiplier for one in amounts}
        return Counter({letters.pop(): amounts.total()} if len(letters) == 1 else {})
    spelled: Counter[str] = Counter()
    for amount, rows in amounts.items():
        spelled[amount.unit] += rows
    names: dict[str, str] = {}
    units: Counter[str] = Counter()
    for unit, rows in sorted(spelled.items(), key=lambda pair: (-pair[1], pair[0])):
        if unit:
            units[names.setdefault(unit_stem(unit), unit)] += rows
    return units


def _times(odd: OddValues, multiplied: set[str]) -> list[str]:
    """The values that are times or durations. There are none if an `m` among them could be months or metres."""
    times = [text for text in odd.rows if text not in multiplied and seconds_in(text) is not None]
    has_m, has_others = (any(map(one.search, map(str.lower, times))) for one in (_BARE_M, _HOURS_OR_SECONDS))
    return [] if has_m and not has_others else times


def _clock_of(times: list[str]) -> Notation:
    """Read `59:00` as minutes where such times give way to `1:01:00` at the hour, and else as hours."""
    short, long = (
        [int(found[1]) for text in times if (found := pattern.fullmatch(text))]
        for pattern in (_TWO_PARTS, _THREE_PARTS)
    )
    are_minutes = long and min(long) > 0 and max(short, default=0) > _HOURS_IN_A_DAY
    return Notation(MINUTES_AND_SECONDS if are_minutes else HOURS)
