"""The currency, unit or clock that a column's numbers share."""

from collections import Counter
from dataclasses import dataclass

from bnclassify.basics.messages import listing
from bnclassify.tabular.column import Column
from bnclassify.tabular.spelling.units import (
    HOURS,
    Notation,
    WrittenAmount,
    hours_in,
    is_currency,
    mark_shown,
    unit_stem,
)

_LOOKED_AT = 2000  # distinct values
_LEAST_SHARE = 0.2  # of the numbers. A rarer word may be another unit than theirs: `6 months` among years.


@dataclass(frozen=True)
class Shared:
    """The notation of most of a column's numbers, and the other units among them."""

    notation: Notation
    units: tuple[str, ...] = ()  # all that the cells have, the commonest first
    covers: float = 1.0  # the share of the rows that hold a number, with whichever unit

    def doubt(self, column: str) -> str | None:
        kind = "currencies" if all(map(is_currency, self.units)) else "units"
        mixes = f"{column} mixes the {kind} {listing(self.units, 4)}. Convert its numbers to one."
        return mixes if len(self.units) > 1 else None


def shared_notation(column: Column) -> Shared | None:
    """Find the unit that a column's numbers share. None if the cells are bare numbers, or no numbers."""
    if column.is_numeric_type or column.dictionary.is_date:
        return None
    odd, bare = column.count_odd_and_plain_numbers(_LOOKED_AT)
    amounts: Counter[WrittenAmount] = Counter()
    timed = 0
    for text, rows in odd.items():
        if amount := WrittenAmount.of(text):
            amounts[amount] += rows
        timed += rows * (hours_in(text) is not None and not (amount and amount.multiplier))
    looked_at = int(column.tally[:_LOOKED_AT].sum())
    units = _units(amounts, bare)
    unit, rows = units.most_common(1)[0] if units else (None, 0)
    least = _LEAST_SHARE * (bare + odd.total())
    if timed > rows and timed >= least:
        return Shared(Notation(HOURS))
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
            return Shared(notation, tuple(dict(units.most_common())), (bare + amounts.total()) / looked_at)
    return Shared(Notation()) if any(amount.multiplier for amount in amounts) else None


def _units(amounts: Counter[WrittenAmount], bare: int) -> Counter[str]:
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
